"""Reads the upgraders in a checkout: bytecode that runs in place of an operator in old models."""

import re
from typing import NamedTuple

FILE = "torch/csrc/jit/mobile/upgrader_mobile.cpp"


class Upgrader(NamedTuple):
    """It stands in for `operator` in models whose operator version is at most `last_version`.

    `calls` and the number of `arguments` are None if its code was not found.
    """

    name: str
    operator: str
    last_version: int
    calls: set[str] | None
    arguments: int | None


def in_source(text: str) -> list[Upgrader]:
    """`text` is that of `FILE`."""
    calls, arguments = {}, {}
    for function in text.split("registerFunc(")[1:]:
        name = function.split('"')[1]
        parts = re.findall(r'OperatorString\(\{"([^"]+)", "(\w*)"', function)
        calls[name] = {".".join(filter(None, each)) for each in parts}
        # The first instruction stores the arguments. STORE, which is for one, has no count.
        if store := re.search(r"OpCode::STOREN?, 1, (\d+)", function):
            arguments[name] = int(store[1]) or 1
    entries = re.split(r'\{std::string\("([^"]+)"\)', text)[1:]
    return [
        Upgrader(name, operator, int(version), calls.get(name), arguments.get(name))
        for operator, upgraders in zip(entries[::2], entries[1::2], strict=True)
        for version, name in re.findall(r'Upgrader\(\{\d+, (\d+), "(\w+)"', upgraders)
    ]
