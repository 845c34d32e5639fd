"""Makes the records by which `check` and `diff` tell what each model has changed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from opdeps.core.diagnostics import Reporter
from opdeps.core.fingerprint import Fingerprint
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Model, SelectionFile
from opdeps.core.model_records import WHOLE_KIND, ModelRecord, ModelRecords
from opdeps.core.parts import Part
from opdeps.core.selection import Kept, Selection, is_other_kind
from opdeps.core.selection_options import SelectionOptions
from opdeps.runtimes import input_freshness, reader
from opdeps.runtimes.component import Request
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import OpdepsError
from opdeps.support.text import printable

_DIGEST_LENGTH = 16


@dataclass
class ModelRecorder:
    """Records the models behind one selection, which was made with these `options`.

    `inputs` are the files that this run has read, with their names resolved. If it has read none,
    the models are those in the selection's fingerprint, `saved`, which has to be up to date.
    """

    runtime: Runtime
    graph: OperatorGraph
    options: SelectionOptions
    inputs: Sequence[Input] | None = None
    saved: Fingerprint = field(default_factory=Fingerprint)

    def records(self, reusable: ModelRecords | None = None) -> ModelRecords | None:
        """None if the models are not all at hand. A `reusable` record saves selecting for one."""
        if self._models is None:
            return None
        known = {each.digest: each.needs for each in (reusable or {}).values()}
        return {
            printable(Path(os.path.relpath(model.path)).as_posix()): ModelRecord(
                model.shipped_bytes(),
                digest,
                model.workload(),
                known[digest] if digest in known else self._needs_of(model),
            )
            for model, digest in self._models
        }

    @cached_property
    def _models(self) -> list[tuple[Model, str]] | None:
        """Each with its digest."""
        inputs = self._read_saved() if self.inputs is None else self.inputs
        models = [each for each in inputs or () if isinstance(each, Model)]
        if inputs is None or not all(each.path.is_file() for each in models):
            return None
        digests = (input_freshness.fingerprint_of(models) if self.inputs else self.saved).models
        return [(each, digests[os.path.abspath(each.path)][:_DIGEST_LENGTH]) for each in models]

    def _read_saved(self) -> list[Input] | None:
        if not self.saved.files:  # Another tool's selection does not say what it was made from.
            return None
        try:
            inputs = [reader.read(Path(path)) for path in self.saved.models]
            self.runtime.resolve_names(self.graph, inputs, Reporter())
        except OpdepsError:  # A selection can be checked without its models.
            return None
        return inputs

    @cached_property
    def _without_models(self) -> Selection:
        return self._selection_for(SelectionFile(Path("no model"), is_list=True))

    def _selection_for(self, source: Input) -> Selection:
        return self.runtime.needs(self.graph, Request([source], self.options, allow_unknown=True))

    def _needs_of(self, model: Model) -> Kept:
        own, common = self._selection_for(model), self._without_models
        whole = sorted(filter(is_other_kind, common.pruned - own.pruned))
        needs = {part: why for part, why in own.kept.items() if part not in common.kept}
        return needs | {Part(WHOLE_KIND, kind): () for kind in whole}
