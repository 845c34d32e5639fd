"""What keeps the bytes that are no operator's, against what a linker saves without it."""

import re

import damage
import native
import pytest
from harness import Project

from opdeps.binary.size import components, measure
from opdeps.binary.size.ownership import ALWAYS, REST, Ownership

pytestmark = pytest.mark.xdist_group("causes")
TABLE = 10_000
# Each function keeps one table alive, so what each root should keep is known.
HEADER = f"""
    #define KEEP(N) __attribute__((noinline)) int keep##N(int i) \\
        {{ static const char table[{TABLE} * N] = {{N}}; return table[i]; }}
    extern volatile int sink;
    namespace common::text {{ int keep4(int); }}
    namespace kernels {{ int keep5(int); }}
"""
SOURCES = {
    "ops": """
        namespace torch { struct Library { void _def(const char*, int (*)(int)); }; }
        extern torch::Library library;
        volatile int sink;
        namespace common::text { KEEP(4) }
        namespace kernels { KEEP(5) KEEP(6) }
        namespace api { KEEP(3) __attribute__((visibility("default"))) int run(int i) {
          return keep3(i); } }
        namespace dead { KEEP(9) }
        int kernel(int i) { return kernels::keep5(i) + kernels::keep6(i); }
        __attribute__((noinline)) void TORCH_LIBRARY_init_ns(torch::Library& m) {
          m._def("ns::op(int i) -> int", kernel);
        }
        static int started = (TORCH_LIBRARY_init_ns(library), 0);
    """,
    "logging": """
        namespace logs { KEEP(1) }
        static int started = sink = logs::keep1(sink) + common::text::keep4(sink);
    """,
    "tracing": """
        namespace traces { KEEP(2) }
        namespace timers { KEEP(7) }
        static int started = sink = traces::keep2(sink) + timers::keep7(sink)
            + common::text::keep4(sink) + kernels::keep5(sink);
    """,
    "main": "namespace app { KEEP(8) } int main(int n, char**) { return app::keep8(n); }",
}
LIBRARY = ("ops", "logging", "tracing")
FLAGS = ("-std=c++17", "-Os", "-g0", "-fPIC", "-fvisibility=hidden")
FLAGS += ("-ffunction-sections", "-fdata-sections")


@pytest.fixture(scope="module")
def built(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("causes"), cache_dir)
    for name, text in SOURCES.items():
        project.write(f"{name}.cpp", HEADER + text)

    def zig(*words):
        native.zig(*words, cwd=project.root)

    def objects(kind, names=LIBRARY):
        return [f"{name}.{kind}.o" for name in names]

    for kind, target in (("elf", "aarch64-linux-gnu"), ("apple", "aarch64-macos")):
        for name in LIBRARY:
            zig("cc", "-target", target, *FLAGS, "-c", f"{name}.cpp", "-o", f"{name}.{kind}.o")
    link = ("ld.lld", "-shared", "--eh-frame-hdr", "-o")
    zig(*link, "lld.so", "--gc-sections", *objects("elf"))
    zig(*link, "less.so", "--gc-sections", *objects("elf", LIBRARY[:2]))
    zig(*link, "stripped.so", "--gc-sections", "--strip-all", *objects("elf"))
    zig(*link, "uncollected.so", *objects("elf"))
    zig("ar", "rcs", "objects.a", *objects("elf"))
    native.link_apple("apple.dylib", *objects("apple"), cwd=project.root)
    sources = [f"{name}.cpp" for name in SOURCES]
    options = ("-pie", "-Wl,--gc-sections")
    project.write(
        "torch.cpp",
        """namespace torch { struct Library { void _def(const char*, int (*)(int)); }; }
        torch::Library library; void torch::Library::_def(const char*, int (*)(int)) {}""",
    )
    native.call("gcc", *FLAGS, *options, *sources, "torch.cpp", "-o", "gcc.exe", cwd=project.root)
    return project


def assert_adds_up(parts, total):
    sizes = [part.bytes for part in parts]
    assert (sum(sizes), sizes) == (total, sorted(sizes, reverse=True))
    assert all(size > 0 for size in sizes)
    for part in (part for part in parts if part.parts):
        assert_adds_up(part.parts, part.bytes)


def breakdown(path):
    (binary,) = measure.measure(path, damage.graph(), None)
    rows = binary.ownership.breakdown()
    assert rows.keys() == {ALWAYS, REST}
    for row, parts in rows.items():
        assert_adds_up(parts, binary.ownership.others[row])
    return {row: {part.name: part for part in parts} for row, parts in rows.items()}


def tables(parts):
    return {part.name: part.bytes // TABLE for part in parts if part.bytes >= TABLE}


@pytest.mark.parametrize("name", ["lld.so", "apple.dylib", "objects.a"])
def test_each_root_has_what_it_alone_keeps_and_the_rest_goes_by_component(built, name):
    always = breakdown(built.root / name)[ALWAYS]
    assert tables(always.values()) == {
        "initialiser logging.cpp": 1,
        "initialiser tracing.cpp": 2 + 7,
        "export api::run(int)": 3,
        "shared: common::text": 4,
        "shared: kernels": 5,  # One initialiser uses it, but so does the operator.
    }
    assert tables(always["initialiser tracing.cpp"].parts) == {"timers": 7, "traces": 2}
    assert tables(always["shared: common::text"].parts) == {"keep4": 4}


def test_an_operator_that_is_not_counted_goes_with_the_initialiser_that_registers_it(built):
    (binary,) = measure.measure(built.root / "lld.so", damage.graph(), None)
    retention = binary.ownership.retention
    owners = Ownership(retention.pieces, retention.registered, (), {})
    always = owners.breakdown()[ALWAYS]
    assert_adds_up(always, owners.others[ALWAYS])
    assert (tables(always)["initialiser ops.cpp"], tables(always)["shared: kernels"]) == (6, 5)


def test_what_only_exports_keep_is_told_apart_in_a_library_that_hides_nothing(built):
    built.write("many.cpp", "".join(f"int f{n}() {{ return {n}; }}" for n in range(100)))
    flags = (*FLAGS, "-fvisibility=default", "-shared", "-Wl,--gc-sections")
    native.call("gcc", *flags, "ops.cpp", "many.cpp", "-o", "open.so", cwd=built.root)
    rest = tables(breakdown(built.root / "open.so")[REST].values())
    assert (rest["only exported: api"], rest["only exported: dead"]) == (3, 9)


def test_a_program_has_an_entry_point(built):
    always = breakdown(built.root / "gcc.exe")[ALWAYS]
    assert tables(always["entry point"].parts) == {"app": 8}
    assert sorted(n for name, n in tables(always.values()).items() if "initial" in name) == [1, 9]


def test_removing_an_initialiser_saves_what_was_reported(built):
    def in_sections(name):
        return sum(map(int, native.call("size", built.root / name).split()[6:8]))

    reported = breakdown(built.root / "lld.so")[ALWAYS]["initialiser tracing.cpp"].bytes
    assert reported == pytest.approx(in_sections("lld.so") - in_sections("less.so"), abs=48)


def test_a_stripped_library_has_its_exports_and_one_row_for_its_initialisers(built):
    always = breakdown(built.root / "stripped.so")[ALWAYS]
    assert always["initialisers with no symbol"].bytes // TABLE == 1 + 2 + 7 + 4
    assert always["export api::run(int)"].bytes // TABLE == 3


def test_dead_code_goes_by_component_and_the_rest_by_section_and_padding(built):
    assert "unreferenced: dead" not in breakdown(built.root / "lld.so")[REST]
    rest = breakdown(built.root / "uncollected.so")[REST]
    assert tables(rest.values()) == {"unreferenced: dead": 9}
    listing = native.call("readelf", "--file-header", "--sections", built.root / "stripped.so")
    segments, sections = map(int, re.findall(r"Number of \w+ headers: +(\d+)", listing))
    rest = breakdown(built.root / "stripped.so")[REST]
    assert rest["headers"].bytes == 64 + 56 * segments + 64 * sections
    assert rest["section .dynamic"].bytes == int(re.search(r"DYNAMIC.*\n +(\w+)", listing)[1], 16)
    assert breakdown(built.root / "apple.dylib")[REST]["padding of segments to whole pages"].bytes


def test_size_shows_the_causes_in_every_form(built):
    (binary,) = built.json("size", "lld.so", "--by", "cause", "--top", "2")["binaries"]
    assert sum(row["bytes"] for row in binary["causes"]) == binary["shipped"]
    first = binary["causes"][0]
    assert (first["name"], first["within"]) == ("initialiser tracing.cpp", ALWAYS)
    assert sum(part["bytes"] for part in first["parts"]) == first["bytes"]
    assert "operators" not in binary
    text = built.run("size", "lld.so").stdout
    assert re.search(r"%  \. initialiser tracing.cpp\n +70,\d+ +[\d.]+%  \. \. timers\n", text)
    markdown = built.run("size", "lld.so", "--by=cause", "--output-format=markdown").stdout
    assert f"| `. initialiser tracing.cpp` | {first['bytes']:,} |" in markdown


def test_a_base_shows_which_causes_changed(built):
    (binary,) = built.json("size", "less.so", "--base", "lld.so", "--by", "cause")["binaries"]
    assert sum(row["bytes"] for row in binary["causes"]) == binary["shipped"]
    assert sum(row["base"] for row in binary["causes"]) == binary["base"]["shipped"]
    first = binary["causes"][0]
    assert (first["name"], first["bytes"]) == ("initialiser tracing.cpp", 0)
    assert "export api::run(int)" not in [row["name"] for row in binary["causes"]]
    text = built.run("size", "less.so", "--base", "lld.so", "--by", "cause").stdout
    assert f"-{first['base']:,}  . initialiser tracing.cpp" in text


@pytest.mark.parametrize(
    ("symbol", "component", "member"),
    [
        ("_ZN5torch3jit9Unpickler3runEv", "torch::jit", "Unpickler"),
        ("_ZNK3c106IValue7tagKindEv", "c10", "IValue"),
        ("_ZN3c1013intrusive_ptrINS_1AEE6reset_Ev", "c10", "intrusive_ptr"),
        ("_ZN2at6native12_GLOBAL__N_13addEv", "at::native", "add"),
        ("_ZTVN5torch8autograd4NodeE", "torch::autograd", "Node"),
        ("_ZZN2at6nativeL3sumEvE5table", "at::native", "sum"),
        ("_ZThn8_N3c104Type4dropEv", "c10", "Type"),
        ("_ZNSt6__ndk16vectorIiE5clearEv", "std", "vector"),
        ("_ZN12_GLOBAL__N_16helperEv", "", "helper"),
        ("_Z6helperv", "", "helper"),
        ("xnn_initialize", "xnn_*", "xnn_initialize"),
        ("main", "", "main"),
        ("_GLOBAL__sub_I_a.cpp", "", "_GLOBAL__sub_I_a.cpp"),
    ],
)
def test_a_symbols_name_gives_its_component(symbol, component, member):
    assert components.component_and_member(symbol) == (component, member)
