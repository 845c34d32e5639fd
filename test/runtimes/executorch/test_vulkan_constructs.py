"""Ways to build a shader's name in C++. The compiled code says which names the analysis must keep.

Each is an operator in vulkan_constructs/, which is added to the miniature of the backend.
"""

import itertools
import re
import shutil
import subprocess
from collections import defaultdict
from functools import partial
from pathlib import Path

import msgspec
import pytest
import small_vulkan_checkout

from opdeps.cxx.parsing import parse
from opdeps.cxx.project import plan
from opdeps.cxx.project.flags import Flags
from opdeps.cxx.project.layout import Layout
from opdeps.runtimes.executorch.backends.vulkan import delegate, loading, sources
from opdeps.runtimes.executorch.backends.vulkan.analysis import derive, extraction
from opdeps.runtimes.executorch.backends.vulkan.names import SHADER
from opdeps.runtimes.executorch.backends.vulkan.table import Table
from opdeps.support import recursion

CONSTRUCTS = Path(__file__).with_name("vulkan_constructs")
EXPECTED = {
    name: precision
    for file in sorted(CONSTRUCTS.glob("*.h"))
    for precision, name in re.findall(r"^(EXACT|WIDE|WHOLE)\((\w+)\)", file.read_text(), re.M)
}
SHADERS = [
    *("".join(word) for length in range(1, 5) for word in itertools.product("ab", repeat=length)),
    *("a2", "a3", "a_half", "a_float", "stage_half", "stage_float", "anywhere", "decoy"),
]
OPERATORS_FOLDER = f"{sources.RUNTIME}/graph/ops/impl"


def analyse(checkout, flags):
    layout = Layout(str(checkout))
    files = [
        checkout / sources.RUNTIME / "VulkanBackend.cpp",
        checkout / sources.RUNTIME / "api/containers/Tensor.cpp",
        checkout / OPERATORS_FOLDER / "all.cpp",
    ]
    command = plan.command("all.cpp", Flags(), [], None, None, "gnu++17", extraction.__name__)
    flags = [*command.arguments(), *flags]
    readings = [parse.read_unit(str(f), flags, f.name, layout, command.extractor) for f in files]
    assert not [failure for each in readings for failure in each.failures]
    derived = derive.from_units(checkout, [each.details for each in readings])
    fields = msgspec.structs.asdict(derived)
    return Table(version="0", code_digest="", shaders_digest="", shaders=SHADERS, **fields)


def lookups_of(programs):
    """For each operator, the shaders that it looked up with each datatype and storage."""
    lookups = defaultdict(partial(defaultdict, set))
    for program in programs:
        output = subprocess.check_output([program, " ".join(SHADERS), *EXPECTED], text=True)
        for call in output.split("> ")[1:]:
            operator, datatype, storage, _staging_shader, *shaders = call.split()
            lookups[operator][int(datatype), int(storage)].update(shaders)
    return lookups


@pytest.fixture(scope="module")
def table_and_lookups(tmp_path_factory):
    root = tmp_path_factory.mktemp("constructs").resolve()
    checkout = root / "executorch"
    with pytest.MonkeyPatch.context() as monkeypatch, recursion.up_to(20_000):
        backend = small_vulkan_checkout.add_backend(checkout, monkeypatch)
        shutil.copytree(CONSTRUCTS, checkout / OPERATORS_FOLDER, dirs_exist_ok=True)
        flags = ["-std=gnu++17", f"-I{root}", f"-I{backend}/generated"]
        main = checkout / OPERATORS_FOLDER / "run_all.cpp"
        builds = {root / "usual": "-UOTHER_BUILD", root / "other": "-DOTHER_BUILD"}
        compilers = [
            subprocess.Popen(["g++", "-w", *flags, macro, main, "-o", program])
            for program, macro in builds.items()
        ]
        try:
            table = analyse(checkout, flags)
        finally:
            codes = [each.wait() for each in compilers]
    assert codes == [0, 0]
    return table, lookups_of(builds)


def outcomes_of(table, operator, datatype, storage):
    """On each GPU, for a program that has only this call."""
    tensor = delegate.Tensor(datatype, storage, None, (None, None), datatype)
    writes = {*table.always.writes, *table.operators[operator].writes}
    backend = loading.Backend(table, delegate.Contents((), (), ()), writes)
    call = partial(loading.call, operator, (tensor, delegate.Plain("Int", 2)))
    return [*backend.on_every_gpu(call), *backend.on_every_gpu(partial(loading.start_up, ()))]


def shaders_in(outcomes):
    return {part.name for each in outcomes for part in each.found if part.kind == SHADER}


def test_no_miss_is_hidden_by_what_is_kept_for_every_program(table_and_lookups):
    table, _ = table_and_lookups
    assert not table.always.writes
    assert shaders_in(outcomes_of(table, "digits", 5, 0)) == {"a3", "anywhere"}


@pytest.mark.parametrize("operator", EXPECTED)
def test_every_shader_that_the_compiled_operator_looks_up_is_kept(table_and_lookups, operator):
    table, lookups = table_and_lookups
    assert len(lookups[operator]) == 4
    for (datatype, storage), looked_up in lookups[operator].items():
        assert looked_up
        outcomes = outcomes_of(table, operator, datatype, storage)
        if doubts := [each.doubt for each in outcomes if each.doubt]:
            assert EXPECTED[operator] == "WHOLE", doubts
            continue
        kept = shaders_in(outcomes)
        assert looked_up <= kept, "missed"
        assert EXPECTED[operator] != "EXACT" or "decoy" not in kept, "too wide"
