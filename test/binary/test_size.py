"""`opdeps size` on real binaries of every format, against binutils and real linkers."""

import re
import struct
import zipfile
import zlib

import native
import pytest
from harness import Project

pytestmark = pytest.mark.xdist_group("binaries")
TABLE = 40_000
# Each kernel keeps one table alive, so what each operator should own is known.
LIBRARY = f"""
    #include <ATen/core/op_registration/op_registration.h>
    #include <torch/library.h>
    template <int N> __attribute__((noinline)) int64_t look(int64_t i) {{
      static const char table[{TABLE} * N] = {{N}};
      return table[i];
    }}
    int64_t plain(int64_t i) {{ return look<1>(i); }}
    int64_t pointer(int64_t i) {{ return look<2>(i) + look<6>(i); }}
    int64_t legacy(int64_t i) {{ return look<4>(i) + look<6>(i); }}
    int64_t from_table(int64_t i) {{ return look<5>(i) + look<7>(i); }}
    TORCH_API int64_t exported(int64_t i) {{ return look<7>(i); }}
    volatile int64_t sink;
    __attribute__((noinline)) void set_up() {{ sink = look<8>(sink); }}
    struct Row {{ const char* name; int64_t (*kernel)(int64_t); }};
    Row rows[] = {{{{"from_table", from_table}}}};

    TORCH_LIBRARY(ns, m) {{
      set_up();
      m.def("plain(int i) -> int", TORCH_FN(plain));
      m.def("pointer", &pointer);
      m.def("ns::lambda(int i) -> int");
    }}
    TORCH_LIBRARY_IMPL(ns, CompositeImplicitAutograd, m) {{
      m.impl("lambda", [](int64_t i) {{ return look<3>(i); }});
    }}
    TORCH_LIBRARY_FRAGMENT(ns, m) {{
      for (const Row& row : rows) m.def(row.name, row.kernel);
    }}
    static auto registry = c10::RegisterOperators("ns::legacy", &legacy);
"""
TABLES = {"ns::plain": 1, "ns::pointer": 2, "ns::lambda": 3, "ns::legacy": 4, "ns::from_table": 5}
SHARED, ALWAYS = "[shared by operators]", "[kept whatever the operators]"
PLAIN_C = "int table[5000] = {1};\nstatic int twice(int i) { return 2 * table[i]; }\n"
PLAIN_C += "int (*const functions[])(int) = {twice};\nint zeros[9000];\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("binaries"), cache_dir)
    project.write("src/ops.cpp", LIBRARY)
    assert project.analyze().code == 0

    def zig(*words):
        native.zig(*words, cwd=project.root)

    for target, name in (("aarch64-linux-gnu", "arm64.o"), ("aarch64-macos", "apple.o")):
        zig("c++", "-target", target, *native.FLAGS, "-c", "src/ops.cpp", "-o", name)
    link = ("ld.lld", "-shared", "--gc-sections", "--eh-frame-hdr", "arm64.o", "-o")
    zig(*link, "arm64.so")
    zig(*link, "stripped.so", "--strip-all")
    zig(*link, "packed.so", "--pack-dyn-relocs=android+relr")
    apple = ("-target", "aarch64-macos", "-shared", "-Wl,-undefined,dynamic_lookup,-dead_strip")
    zig("cc", *apple, "apple.o", "-o", "apple.dylib")
    zig("ar", "rcs", "arm64.a", "arm64.o")
    zig("ar", "rcsT", "thin.a", "arm64.o")
    zig("ar", "--format=darwin", "rcs", "apple.a", "apple.o")
    project.write("plain.c", PLAIN_C)
    for target in ("arm-linux-gnueabi", "x86-linux-gnu"):
        zig(
            "cc",
            "-target",
            target,
            "-fPIC",
            "-O0",
            "-fno-sanitize=all",
            "-c",
            "plain.c",
            "-o",
            "c.o",
        )
        zig("ld.lld", "-shared", "c.o", "-o", f"{target[:3]}32.so")
    native.call("gcc", "-shared", "-fPIC", "-g", "plain.c", "-o", "host.so", cwd=project.root)
    return project


def measure(project, *arguments):
    """Every table of every report must add up."""
    binaries = project.json("size", *arguments)["binaries"]
    for binary in binaries:
        for table in {"sections", "symbols", "operators", "causes"} & binary.keys():
            assert sum(row["bytes"] for row in binary[table]) == binary["shipped"], table
            assert all(row["bytes"] >= 0 for row in binary[table])
            if "base" in binary:
                assert sum(row.get("base", 0) for row in binary[table]) == binary["base"]["shipped"]
    return binaries


def by_name(rows):
    return {row["name"]: row["bytes"] for row in rows}


def loaded_sections(path):
    """As binutils sees them."""
    listing = native.call("readelf", "--sections", "--wide", path)
    rows = re.findall(r"\] (\S+) +(\w+) +\w+ \w+ (\w+) \w+ +\w*A", listing)
    return {name: int(size, 16) for name, kind, size in rows if kind != "NOBITS" and int(size, 16)}


@pytest.mark.parametrize(
    "name", ["arm64.so", "packed.so", "apple.dylib", "arm64.a", "thin.a", "apple.a", "arm64.o"]
)
def test_each_operator_owns_what_only_it_keeps_alive(built, name):
    (binary,) = measure(built, name)
    sizes = by_name(binary["operators"])
    assert {name: sizes[name] // TABLE for name in sizes if name.startswith("ns::")} == TABLES
    assert sizes[SHARED] // TABLE == 6
    assert sizes[ALWAYS] // TABLE == 7 + 8
    shared = {row["name"]: row["shared"] // TABLE for row in binary["operators"] if "shared" in row}
    assert shared == dict.fromkeys(TABLES, 0) | {"ns::pointer": 6, "ns::legacy": 6}


def test_a_stripped_library_has_the_same_totals_and_still_has_operators(built):
    (whole,), (stripped,) = measure(built, "arm64.so"), measure(built, "stripped.so")
    assert stripped["shipped"] == (built.root / "stripped.so").stat().st_size
    assert whole["shipped"] == pytest.approx(stripped["shipped"], abs=16)
    assert by_name(stripped["operators"])["ns::lambda"] // TABLE == 3
    (without_graph,) = measure(built, "stripped.so", "--graph", "torch-2.6.0")
    assert by_name(without_graph["operators"])["ns::lambda"] // TABLE == 3


@pytest.mark.parametrize(
    ("name", "abi"),
    [("arm64.so", "arm64"), ("arm32.so", "armv7"), ("x8632.so", "x86"), ("host.so", None)],
)
def test_sections_agree_with_binutils(built, name, abi):
    (binary,) = measure(built, name, "--top", "0")
    expected = loaded_sections(built.root / name)
    assert len(expected) > 5
    assert expected.items() <= by_name(binary["sections"]).items()
    assert abi in (binary["abi"], None)


def test_shipped_and_compressed_bytes_are_those_of_the_stripped_file(built):
    (binary,) = measure(built, "host.so")
    assert binary["shipped"] == native.stripped_size(built.root / "host.so") < binary["file_bytes"]
    (binary,) = measure(built, "host.so.stripped")
    packed = zlib.compress((built.root / "host.so.stripped").read_bytes(), wbits=-15)
    assert binary["compressed"] == len(packed)


@pytest.mark.parametrize("name", ["host.so", "arm32.so"])
def test_symbols_count_only_what_is_in_the_file(built, name):
    sizes = by_name(measure(built, name, "--top", "0")[0]["symbols"])
    assert sizes["table"] == 20_000
    assert "twice" in sizes
    assert "zeros" not in sizes


def test_an_archive_agrees_with_binutils_and_is_said_not_to_be_the_app(built):
    text, data = map(int, native.call("size", built.root / "arm64.o").split()[6:8])
    assert measure(built, "arm64.a")[0]["shipped"] == text + data
    assert (
        "arm64.a is not linked, so its size is not the app's" in built.run("size", "arm64.a").stderr
    )


def test_names_are_demangled_in_both_formats(built):
    for name in ("arm64.so", "apple.dylib"):
        assert re.match(
            r"(long |long long )?look<8>\(", measure(built, name)[0]["symbols"][0]["name"]
        )


def test_a_universal_binary_has_one_result_for_each_architecture(built):
    native.zig("cc", "-target", "x86_64-macos", "-c", "plain.c", "-o", "x.o", cwd=built.root)
    header, body = struct.pack(">II", 0xCAFEBABE, 2), b""
    for name in ("apple.dylib", "x.o"):
        data = (built.root / name).read_bytes()
        header += data[7:3:-1] + struct.pack(">4I", 0, 4096 + len(body), len(data), 0)
        body += data
    (built.root / "fat.dylib").write_bytes(header.ljust(4096, b"\0") + body)
    arm64, x86 = measure(built, "fat.dylib")
    assert (arm64["abi"], x86["abi"]) == ("arm64", "x86-64")
    assert arm64["operators"] == measure(built, "apple.dylib")[0]["operators"]
    assert measure(built, "fat.dylib", "--abi", "x86-64") == [x86]


def package(project, name, members):
    with zipfile.ZipFile(project.root / name, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("classes.dex", "code")
        for member, source in members.items():
            file.write(project.root / source, member)
    return name


@pytest.mark.parametrize("folder", ["lib", "jni", "base/lib"])
def test_a_package_is_measured_for_each_abi(built, folder):
    members = {
        f"{folder}/arm64-v8a/libops.so": "stripped.so",
        f"{folder}/arm64-v8a/libdata.so": "plain.c",
        f"{folder}/armeabi-v7a/libops.so": "arm32.so",
        "prefab/modules/ops/libs/android.arm64-v8a/libops.so": "arm64.so",
    }
    name = package(built, "app.zip", members)
    report, size = built.json("size", name), lambda file: (built.root / file).stat().st_size
    assert {abi: figures["shipped"] for abi, figures in report["abis"].items()} == {
        "arm64-v8a": size("stripped.so") + size("plain.c"),
        "armeabi-v7a": size("arm32.so"),
    }
    assert [w for w in report["warnings"] if "v7a/libops.so ships" in w and "debug data" in w]
    assert len(measure(built, name)) == 3


def test_a_schema_that_is_only_quoted_is_no_operator_outside_the_selection(project):
    # The runtime's upgraders quote schemas such as the first, whatever was selected.
    schemas = (
        "aten::div.Scalar(Tensor self, Scalar other) -> Tensor",
        "erfinv(Tensor self) -> Tensor",
    )
    project.write("a.c", 'const char *schemas[] = {{"{}", "{}"}};'.format(*schemas))
    native.call("gcc", "-shared", "-fPIC", "-s", "a.c", "-o", "a.so", cwd=project.root)
    project.run("select", "--root", "aten::neg")
    run = project.run("size", "a.so")
    assert re.search("has 1 operator outside .*: aten::erfinv\n", run.stderr)
    assert "not broken down by operator: it is stripped" in run.stderr


def test_a_base_shows_what_changed(built):
    old = package(
        built,
        "old.apk",
        {
            "lib/x86_64/a.so": native.filler(built.root / "a.so", 9000),
            "lib/x86_64/gone.so": "host.so",
        },
    )
    new = package(built, "new.apk", {"lib/x86_64/a.so": native.filler(built.root / "a.so", 59000)})
    changed, gone = measure(built, new, "--base", old)
    assert changed["symbols"][0] == {
        "name": "filler",
        "bytes": 59000,
        "base": 9000,
        "is_group": False,
    }
    assert (gone["shipped"], gone["base"]["shipped"]) == (
        0,
        (built.root / "host.so").stat().st_size,
    )
    assert re.search(r"59,000 +\+50,000  filler", built.run("size", new, "--base", old).stdout)


def test_pytorchs_own_library_agrees_with_binutils_and_has_operator_rows(project):
    library = native.TORCH / "lib/libtorch_cpu.so"
    (binary,) = measure(project, library, "--top", "60")
    assert loaded_sections(library).items() <= by_name(binary["sections"]).items()
    sizes = by_name(binary["operators"])
    assert sizes["aten::grid_sampler_2d"] > 500_000  # Its kernel has a copy for each vector width.
    assert sizes["[unattributed]"] < 0.05 * binary["shipped"]
    assert binary["compressed_is_estimate"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"hello", "is not a binary"),
        (b"version https://git-lfs", "git lfs pull"),
        (b"BC\xc0\xde", "LLVM bitcode"),
        (b"!<arch>\n", "no ELF or Mach-O object"),
        (b"\x7fELF\x02", "not an intact binary"),
        (b"PK\x03\x04", "not an intact zip"),
        (None, "build it first"),
    ],
)
def test_what_is_no_binary_is_refused_with_the_reason(project, content, message):
    if content is not None:
        (project.root / "file").write_bytes(content)
    run = project.run("size", "file")
    assert (run.code, message in run.stderr) == (2, True), run.stderr


@pytest.mark.parametrize("name", ["arm64.so", "apple.dylib", "arm64.a"])
def test_a_file_that_is_cut_short_is_refused(built, name):
    data = (built.root / name).read_bytes()
    (built.root / "cut").write_bytes(data[: len(data) // 2])
    run = built.run("size", "cut")
    assert (run.code, "not an intact binary" in run.stderr) == (2, True), run.stderr
