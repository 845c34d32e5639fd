"""Why a log says that the Vulkan backend lacks an operator or a shader."""

from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.parts import Part, kind_in_words
from opdeps.runtimes.executorch.backends.vulkan import table
from opdeps.runtimes.executorch.backends.vulkan.names import OPERATOR
from opdeps.support import versions

_REMEDIES = {
    True: "Use a later version of ExecuTorch, or export the program with the version that the app "
    "has. If the operator is your own, link its library whole.",
    False: "The exporter gave an operator a dtype or a storage for which there is no shader. "
    "Export again with another dtype, or with that operator in VulkanPartitioner's "
    "`operator_blocklist`. If the shader is your own, link its library whole.",
}


def of(part: Part, crash: Crash, *, if_dropped: Diagnosis) -> Diagnosis:
    """The backend says the same whether a selection dropped the part, or it never existed."""
    tables, is_operator = table.tables_of(crash.graph).tables, part.kind == OPERATOR
    lacking = [t for t in tables if part.name not in (t.operators if is_operator else t.shaders)]
    name, remedy = f"{kind_in_words(part.kind).split()[-1]} {part.name}", _REMEDIES[is_operator]
    if lacking and len(lacking) == len(tables) and not crash.graph.runtime.is_stand_in:
        is_one = crash.graph.runtime.torch_version != versions.ANY
        which = f"ExecuTorch {crash.graph.runtime_version}" if is_one else "any bundled version"
        cause = f"The Vulkan backend has no {name} in {which}, so no selection brings it."
        return Diagnosis([cause], [remedy])
    if crash.build and part in crash.build.kept:
        cause = f"The Vulkan backend lacks the {name}, though {crash.build.path} has it."
        fix = "The app was built from another selection or version. Build it again from this one."
        return Diagnosis([cause], [fix])
    if tables and not lacking and not crash.graph.runtime.is_stand_in:
        return if_dropped
    doubt = "Either a selection dropped it, or the app's version of ExecuTorch does not have it."
    otherwise = f"If the version lacks it, which --runtime would tell: {remedy}"
    return Diagnosis([*if_dropped.cause, doubt], [*if_dropped.fix, otherwise])
