"""Loads YAML, within limits.

libyaml's loader overflows the stack on deep nesting, and a few aliases of aliases can stand for
billions of values. So the events are counted before anything is built from them.
"""

from pathlib import Path
from typing import Any

import yaml

from opdeps.support.errors import OpdepsError

MAX_DEPTH = 50  # A selection has 4.
MAX_ALIASED_VALUES = 1_000_000  # PyTorch's tools write an alias for each repeated list.
_SECTIONS = ("operators", "custom_classes", "kernel_metadata")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def load(path: Path, text: str) -> Any:
    try:
        _check_limits(path, text)
        loader = _LOADER(text)
        root = loader.get_single_node()
        _check_sections(path, root)
        return loader.construct_document(root) if root else None
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        reason = " ".join(filter(None, (error.problem, error.context)))
        raise OpdepsError(f"{path}{line} is not valid YAML or JSON: {reason}") from error
    # PyYAML lets through what its converters raise, as on the date 2025-13-01 or on `!!bool x`.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        reason = " ".join(str(error).split())
        raise OpdepsError(f"{path} is not valid YAML or JSON: {reason}") from error


def _check_sections(path: Path, root: yaml.Node | None) -> None:
    """Refuse a repeated section, as `cat` makes of two selections. YAML keeps only the last."""
    seen = set()
    for key, _ in root.value if isinstance(root, yaml.MappingNode) else ():
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen and key.value in _SECTIONS:
                raise OpdepsError(
                    f"{path}:{key.start_mark.line + 1} has a second `{key.value}`; to join "
                    "selections, give each as a file of its own"
                )
            seen.add(key.value)


def _check_limits(path: Path, text: str) -> None:
    sizes: dict[str | None, tuple[int, int]] = {}  # Each anchor's values, and its levels.
    starts: list[tuple[str | None, int]] = []
    deepest, values, aliased = [0], 0, 0
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            starts.append((event.anchor, values))
            deepest.append(len(starts))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start), reached = starts.pop(), deepest.pop()
            sizes[anchor] = values - start, reached - len(starts)
            deepest[-1] = max(deepest[-1], reached)
        elif isinstance(event, yaml.AliasEvent):
            size, levels = sizes.get(event.anchor, (1, 0))
            values, aliased = values + size, aliased + size
            deepest[-1] = max(deepest[-1], len(starts) + levels)
        else:
            values += 1
        if deepest[-1] > MAX_DEPTH:
            raise OpdepsError(
                f"{path} is nested deeper than the limit of {MAX_DEPTH} levels; give a flat list"
            )
        if aliased > MAX_ALIASED_VALUES:
            raise OpdepsError(
                f"the aliases in {path} stand for more than the limit of {MAX_ALIASED_VALUES:,} "
                "values; write it without aliases"
            )
