"""The names in the backend that the analysis has a rule for."""

import re
from collections.abc import Iterable

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Type
from opdeps.cxx.tree.kinds import T
from opdeps.runtimes.executorch.backends.vulkan.analysis import types
from opdeps.runtimes.executorch.backends.vulkan.names import OPERATOR, SHADER

REGISTER_OPERATOR, GET_OPERATOR = "OperatorRegistry::register_op", "OperatorRegistry::get_op_fn"
# For each: the kind of part, and whether it throws if there is none.
LOOKUPS = {
    GET_OPERATOR: (OPERATOR, True),
    "OperatorRegistry::has_op": (OPERATOR, False),
    "ShaderRegistry::get_shader_info": (SHADER, True),
    "ShaderRegistry::has_shader": (SHADER, False),
}
REGISTRY_FIELDS = frozenset({"OperatorRegistry::table_", "ShaderRegistry::listings_"})
REGISTERING = frozenset({REGISTER_OPERATOR, "ShaderRegistry::register_shader"})
GRAPH, VALUE, VALUES = "ComputeGraph", "Value", "ComputeGraph::values_"
# The methods whose answer is a fact about the GPU.
ABOUT_THE_DEVICE = re.compile(
    r"Adapter::(has|is|supports|max|min|subgroup|device)_\w+"
    r"|ComputeGraph::(can_use_int8_dot_product|device_is_\w+)"
)
PICKING_NODE, PICKER = "DynamicDispatchNode", "pick_shader_fn"
NAME_OF_CALL, TEXT_IN_FLATBUFFER = "OperatorCall::name", "String::str"
# The functions of the standard library that may make an object of a class that they were given.
MAY_CONSTRUCT = re.compile(r"emplace|try_emplace|make_|allocate|construct|resize|operator\[\]")

_INT32, _DOUBLE = 17, 22  # libclang's numbers for those types.
_SCALARS = {T.BOOL: "Bool", _DOUBLE: "Double", **dict.fromkeys(T.LONGS, "Int")}
_CLASSES = {"vTensor": "Tensor", "StagingBuffer": "Staging", "basic_string": "String"}
_CLASSES |= {"TensorRef": "TensorRef", "SymInt": "SymInt"}


def kind_of_value(type_: Type) -> str:
    """The kind of `Value` that is made from a type, as in `isIntList`. Nothing if it is new."""
    if item := types.item_type(type_):
        kind = "Value" if item.kind == _INT32 else _SCALARS.get(item.kind)
        return f"{kind}List" if kind else ""
    return _SCALARS.get(type_.kind) or _CLASSES.get(types.class_name(type_), "")


def is_given_the_graph(parameters: Iterable[Type]) -> bool:
    return any(types.class_name(clang.without_pointers(each)) == GRAPH for each in parameters)
