"""The table of components, on libraries in which each one's bytes are known."""

import re
import struct
import zipfile
from pathlib import Path

import component_library as library
import native
import pytest
from component_library import SHADER_BYTES, UNIT, UNITS
from harness import Project

from opdeps.binary.size.components import qualified_name
from opdeps.runtimes.executorch.backends.xnnpack.names import LIST_START

pytestmark = pytest.mark.xdist_group("components")
PROGRAMS = Path(__file__).parents[1] / "runtimes/executorch/programs"
RUNTIME = ("--runtime", "executorch-1.4.1")
ONLY_EXPORTED, VULKAN, XNNPACK = "Code that only exports keep", "Vulkan backend", "XNNPACK backend"
SLACK = 2_000  # Code, strings and relocations.
NO_FRAMES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


@pytest.fixture(scope="module")
def built(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("components"), cache_dir)
    root = project.root
    library.link(project, "named.so")
    library.link(project, "stripped.so", "-s")
    library.link(project, "frameless.so", "-s", *NO_FRAMES)
    library.link(project, "less.so", "-s", without=["vulkan"])
    link = ("ld.lld", "-shared", "--eh-frame-hdr", "--gc-sections", "-o")
    arm64 = library.objects(project, "aarch64-linux-gnu", *NO_FRAMES)
    native.zig(*link, "arm64.so", "--strip-all", *arm64, cwd=root)
    native.zig(*link, "arm32.so", *library.objects(project, "arm-linux-gnueabihf"), cwd=root)
    native.link_apple("named.dylib", *library.objects(project, "aarch64-macos"), cwd=root)
    named = (root / "named.dylib").read_bytes()
    (root / "stripped.dylib").write_bytes(native.without_local_symbols(named))
    return root


def measured(project, path, *options):
    """The binary, and its components by name. They have to add up."""
    words = ("size", path, "--top", "0", *RUNTIME, *options, "--output-format", "json")
    (binary,) = project.json(*words)["binaries"]
    rows = binary["components"]
    assert sum(row["bytes"] for row in rows) == binary["shipped"]
    for row in rows:
        assert sum(part["bytes"] for part in row["parts"]) in (0, row["bytes"])
        assert 0 <= row["saving"]["least"] <= row["saving"]["most"] <= row["bytes"]
    return binary, {row["name"]: row for row in rows}


@pytest.mark.parametrize(
    "name", ["named.so", "stripped.so", "frameless.so", "arm64.so", "named.dylib", "stripped.dylib"]
)
def test_each_component_has_what_only_it_refers_to(project, built, name):
    _, rows = measured(project, built / name)
    expected = {each: units * UNIT for each, units in UNITS.items()}
    expected[VULKAN] += SHADER_BYTES
    expected[ONLY_EXPORTED] = library.ONLY_EXPORTED_UNITS * UNIT
    for component, size in expected.items():
        assert size <= rows[component]["bytes"] < size + SLACK, component
    shaders = {"name": "SPIR-V shaders", "bytes": SHADER_BYTES, "files": library.SHADERS}
    assert shaders in rows[VULKAN]["parts"]
    assert "MPS backend" not in rows  # The app only mentions its name.


def test_a_row_is_what_a_build_without_it_saves(project, built):
    binary, rows = measured(project, built / "less.so", "--base", built / "stripped.so")
    assert rows[VULKAN]["bytes"] == 0
    assert rows[VULKAN]["base"] == pytest.approx(
        binary["base"]["shipped"] - binary["shipped"], abs=8192
    )
    text = project.run("size", built / "less.so", "--base", built / "stripped.so", *RUNTIME).stdout
    assert re.search(r" 0 +-[\d,]+  Vulkan backend\n", text)


def test_code_that_cannot_be_followed_goes_by_its_symbols(project, built):
    _, rows = measured(project, built / "arm32.so")
    assert rows["SPIR-V shaders"]["bytes"] == SHADER_BYTES
    assert {VULKAN, "Tokenizers"} <= rows.keys()
    assert ONLY_EXPORTED not in rows
    assert "only symbols tell" in project.run("size", built / "arm32.so", *RUNTIME).stderr


def test_the_table_comes_first_and_says_what_it_assumes(project, built):
    text = project.run("size", built / "stripped.so", *RUNTIME).stdout
    assert text.index("To remove it") < text.index("Section")
    assert re.search(r"Vulkan backend +unknown +.*-DEXECUTORCH_BUILD_VULKAN=OFF", text)
    assert re.search(r"Tokenizers +if the app calls it +opdeps select --assume no-llm", text)
    assert "No programs are known. A selection would save between" in text
    markdown = project.run("size", built / "stripped.so", *RUNTIME, "--output-format", "markdown")
    assert "| Component | Bytes | Share | Needed | To remove it |" in markdown.stdout
    assert (
        "To remove" not in project.run("size", built / "named.so", *RUNTIME, "--by", "cause").stdout
    )


def test_a_selection_says_what_is_needed_and_what_it_saves(project, built):
    assert project.run("select", "--root", "aten::relu.out", *RUNTIME).code == 0
    # A name does not show its programs' backends, so the build keeps them.
    assert measured(project, built / "stripped.so")[1][VULKAN]["needed"] == "unknown"
    program = zipfile.ZipFile(PROGRAMS / "one_operator.zip").extract(
        "aten-relu.out.pte", project.root
    )
    assert project.run("select", program, *RUNTIME).code == 0
    binary, rows = measured(project, built / "stripped.so")
    needed = {name: row["needed"] for name, row in rows.items()}
    assert {needed[name] for name in (VULKAN, XNNPACK, "Quantized kernels")} == {"no"}
    assert (needed["Portable kernels"], needed["ExecuTorch runtime"]) == ("partly", "yes")
    saving = binary["saving"]
    expected = (2 + 3 + 6 + 7 + library.ONLY_EXPORTED_UNITS) * UNIT + SHADER_BYTES
    assert expected <= saving["least"] == saving["most"] < expected + 5 * UNIT
    assert saving["assumptions"]["no-llm"] == pytest.approx(4 * UNIT, abs=SLACK)


def test_what_is_assumed_away_counts_as_saved(project, built):
    words = ("select", "--root", "aten::relu.out", "--assume", "no-llm", *RUNTIME)
    assert project.run(*words).code == 0
    binary, rows = measured(project, built / "stripped.so")
    assert rows["Tokenizers"]["needed"] == "no"
    assert rows["Tokenizers"]["saving"]["least"] == rows["Tokenizers"]["bytes"]
    assert binary["saving"]["assumptions"] == {}


def test_the_programs_in_the_settings_stand_in_for_a_selection(project, built):
    project.write("opdeps.toml", f'models = ["{PROGRAMS / "encoder_xnnpack.pte"}"]')
    _, rows = measured(project, built / "stripped.so")
    assert (rows[VULKAN]["needed"], rows[XNNPACK]["needed"]) == ("no", "yes")
    project.write("opdeps.toml", 'models = ["gone.pte"]')
    assert measured(project, built / "stripped.so")[1][VULKAN]["needed"] == "unknown"


@pytest.mark.parametrize(("text", "needed"), [("whole", "partly"), (LIST_START, "yes")])
def test_a_needed_backend_shrinks_to_the_cost_table_unless_it_is_pruned(project, text, needed):
    source = f"""extern volatile int sink; static const char table[3000000] = "{text}";
        extern "C" __attribute__((noinline)) int xnn_large(int i) {{ return table[i]; }}
        static int started = sink = xnn_large(sink);"""
    library.link(project, "large.so", project.write("large.cpp", source))
    assert project.run("select", PROGRAMS / "encoder_xnnpack.pte", *RUNTIME).code == 0
    _, rows = measured(project, "large.so")
    assert rows[XNNPACK]["needed"] == needed
    assert (rows[XNNPACK]["saving"]["most"] > 2_000_000) == (needed == "partly")


def test_exported_kernels_are_not_said_to_stay_in_any_case(project):
    count = 120
    functions = "".join(f"int k{n}(int i) {{ return i * {n + 2}; }}" for n in range(count))
    table = "const char table[400000] = {1}; int big(int i) { return table[i]; }"
    source = f"""#pragma GCC visibility push(default)
        namespace torch::executor::native {{ {functions} {table} }}
        #pragma GCC visibility pop
        struct Kernel {{ const char* name; int (*run)(int); }};
        namespace executorch::runtime {{ int add(const Kernel*, int); }}
        static const Kernel all[] = {{{{"aten::abs.out", torch::executor::native::big}}}};
        static int started = executorch::runtime::add(all, 1);"""
    library.link(project, "open.so", project.write("open.cpp", source), without=["kernels"])
    assert "in any case" not in project.run("size", "open.so", *RUNTIME).stderr
    assert measured(project, "open.so")[1]["Portable kernels"]["saving"]["most"] > 400_000


def test_a_library_without_the_runtime_has_no_components(project):
    path = native.filler(project.root / "other.so", 1000)
    run = project.run("size", path, "--by", "component", *RUNTIME)
    assert "Component" not in run.stdout
    assert "no components of ExecuTorch" in run.stderr


def test_gpu_programs_are_known_by_their_formats_and_not_by_their_magic(project):
    def words(values):
        return struct.pack(f"<{len(values)}I", *values)

    module = words(library.spirv(1))
    metal = b"MTLB".ljust(16, b"\1") + struct.pack("<QQ", 5000, 88).ljust(4984, b"\2")
    cut_short, too_long = module[:400] + bytes(8), b"MTLB" + b"\xff" * 100
    data = b"\7".join([module + module, words([0x07230203, 1, 2]), cut_short, too_long, metal])
    source = f"static const unsigned char all[] = {{{','.join(map(str, data))}}};"
    project.write("gpu.c", f"{source} const void* get(void) {{ return all; }}")
    native.call("gcc", "-shared", "-fPIC", "-s", "gpu.c", "-o", "gpu.so", cwd=project.root)
    binary, rows = measured(project, "gpu.so")
    symbols = {row["name"]: row["bytes"] for row in binary["symbols"]}
    assert symbols["[SPIR-V shaders]"] == rows["SPIR-V shaders"]["bytes"] == 2 * len(module)
    assert symbols["[Metal libraries]"] == rows["Metal libraries"]["bytes"] == len(metal)
    assert sum(symbols.values()) == binary["shipped"]


@pytest.mark.parametrize(
    ("symbol", "name", "is_template"),
    [
        ("xnn_initialize", "xnn_initialize", False),
        ("_Z12unicode_cpts3Foo", "unicode_cpts", False),
        ("_ZN3re23RE2C1EPKc", "re2::RE2::", False),
        ("_ZTVN9vkcompute4NodeE", "vkcompute::Node::", False),
        ("_ZNSt6vectorIiSaIiEE5clearEv", "std::vector::", True),
        ("_ZN2ns3BoxC2IiEET_", "ns::Box::", True),
    ],
)
def test_a_symbol_gives_its_first_words(symbol, name, is_template):
    assert qualified_name(symbol) == (name, is_template)
