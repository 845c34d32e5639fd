"""Small intact files, ways to damage them, and what must hold of any file.

test_damaged_files.py and tools/fuzz.py share these.
"""

import contextlib
import functools
import io
import json
import struct
import warnings
import zipfile

import flatbuffers
import native

from opdeps.binary.macho import MachO
from opdeps.binary.size import measure, savings, tables
from opdeps.core.components import ComponentClue, Keeper
from opdeps.core.estimator import Estimator
from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.reports import document, sizes
from opdeps.runtimes import catalogue, reader
from opdeps.runtimes.lite.models.archive import Archive
from opdeps.support.errors import Malformed, OpdepsError

# Attribution goes by the dispatcher's mangled names alone. Without PyTorch's headers, a library has
# a few kilobytes, so that most changes to it land in a table.
LIBRARY = """
namespace torch {
struct Library {
  void _def(const char*, int (*)(int));
  void _impl(const char*, int (*)(int));
  void _fallback(int (*)(int));
};
}
struct Guard { ~Guard(); };
int imported(int);
extern torch::Library library;
static int zeros[100];
template <int N> __attribute__((noinline)) int look(int i) {
  static const char table[40 * N] = {N};
  return table[i] + zeros[i]++;
}
int plain(int i) { Guard guard; return look<1>(imported(i)); }
int other(int i) { return look<2>(i) + look<3>(i); }
int from_table(int i) { return look<3>(i); }
__attribute__((weak, visibility("default"))) int exported(int i) { return look<4>(i); }
struct Row { const char* schema; int (*kernel)(int); int (*helper)(int); };
__attribute__((visibility("default"))) Row rows[] = {
  {"ns::row(int i) -> int", from_table, imported}, {"ns::weak(int i) -> int", exported, imported}};
__attribute__((noinline)) void TORCH_LIBRARY_init_ns(torch::Library& m) {
  m._def("ns::plain(int i) -> int", plain);
  m._impl("other", other);
  m._def("aten::neg(Tensor self) -> Tensor", other);
  m._fallback(exported);
}
static int started = (TORCH_LIBRARY_init_ns(library), 0);
int main() { return started; }
"""
SYMBOLS, DYLD_INFO, CHAINS = 2, 0x80000022, 0x80000034  # Mach-O's load commands.
_FLAGS = ("-Os", "-g0", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections")
_KINDS = (tables.SECTION, tables.SYMBOL, tables.OPERATOR)
_EDGES = (0, 1, 2, 7, 8, 0x7F, 0x80, 0xFF, 0xFFFF, 1 << 20, 1 << 30, 1 << 31, 1 << 40, 1 << 62)
_EDGES += ((1 << 31) - 1, (1 << 63) - 1, 1 << 63, -1, -8, -4096)


def save_binaries(folder):
    """Build one of each kind, and return their paths."""
    (folder / "ops.cpp").write_text(LIBRARY)

    def zig(*words):
        native.zig(*words, cwd=folder)

    targets = {
        "arm64": "aarch64-linux-gnu",
        "x86": "x86_64-linux-gnu",
        "arm32": "arm-linux-gnueabi",
        "apple": "aarch64-macos",
        "intel": "x86_64-macos",
    }
    for name, target in targets.items():
        zig("cc", "-target", target, *_FLAGS, "-c", "ops.cpp", "-o", f"{name}.o")
    link = ("ld.lld", "-shared", "--gc-sections", "--eh-frame-hdr", "-z", "max-page-size=16")
    for name in ("arm64", "x86", "arm32"):
        zig(*link, f"{name}.o", "-o", f"{name}.so")
    zig(*link, "arm64.o", "-o", "stripped.so", "--strip-all")
    zig(*link, "arm64.o", "-o", "android.so", "--pack-dyn-relocs=android")
    zig(*link, "x86.o", "-o", "relr.so", "--pack-dyn-relocs=relr")
    tight = "-Wl,-z,noseparate-code,-z,norelro"
    native.call("gcc", *_FLAGS, "-shared", tight, "ops.cpp", "-o", "gcc.so", cwd=folder)
    # `zig cc` would first compile its runtime library, which takes 5 s for each target.
    apple = ("-fno-compiler-rt", "-fallow-shlib-undefined", "-lc", "-target")
    zig("build-lib", "-dynamic", *apple, targets["apple"], "apple.o", "-femit-bin=apple.dylib")
    zig("build-exe", *apple, targets["intel"], "intel.o", "-femit-bin=intel.exe")
    (folder / "a_name_too_long_for_a_header.o").write_bytes((folder / "x86.o").read_bytes())
    zig("ar", "rcs", "gnu.a", "arm64.o", "a_name_too_long_for_a_header.o")
    zig("ar", "rcsT", "thin.a", "arm64.o")
    zig("ar", "--format=darwin", "rcs", "apple.a", "apple.o")
    (folder / "chained.dylib").write_bytes(chained((folder / "apple.dylib").read_bytes()))
    slices = [(folder / name).read_bytes() for name in ("apple.a", "intel.o")]
    (folder / "universal.a").write_bytes(universal(slices))
    libraries = {
        "lib/arm64-v8a/libops.so": (folder / "stripped.so").read_bytes(),
        "lib/x86_64/libdata.so": b"data",
    }
    (folder / "app.apk").write_bytes(zipped(libraries))
    return sorted(path for path in folder.iterdir() if path.suffix != ".cpp")


def program(name="aten::add", *, repeats=1, index=0, delegate=None):
    """An ExecuTorch program that calls its operator number `index`, and its delegate if it has one.

    One plan stands `repeats` times in the program, and one operator as often in the plan.
    """
    builder = flatbuffers.Builder()

    def table(fields, first=None):
        """`first` is a number for field 0."""
        builder.StartObject(8)
        for number, offset in fields.items():
            builder.PrependUOffsetTRelativeSlot(number, offset, 0)
        if first:
            builder.PrependInt32Slot(0, first, 0)
        return builder.EndObject()

    def vector(offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in offsets:
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    text, calls = builder.CreateString, [table({1: table({}, index)}, 1)]
    operator, delegates = table({0: text(name)}), []
    if delegate:
        delegates.append(table({0: text(delegate)}))
        calls.append(table({1: table({})}, 2))
    chains = vector([table({2: vector(calls)})])
    plan = table({5: chains, 6: vector([operator] * repeats), 7: vector(delegates)})
    builder.Finish(table({1: vector([plan] * repeats)}), b"ET12")
    return bytes(builder.Output())


def save_models(folder):
    import models

    models.save_all(folder)
    (folder / "calls.pte").write_bytes(data := program(delegate="Backend"))
    # The optional header goes after the identifier, and moves the root table by its length.
    header = struct.pack("<4sIQQ", b"eh00", 24, len(data) + 24, 0)
    root = int.from_bytes(data[:4], "little") + len(header)
    (folder / "header.pte").write_bytes(patched(data[:8], 0, "I", root) + header + data[8:])


def patched(data, at, layout, *values):
    data = bytearray(data)
    struct.pack_into(f"<{layout}", data, at, *values)
    return bytes(data)


def command(macho, kind):
    """The position of a load command."""
    at = 32
    while struct.unpack_from("<I", macho, at)[0] != kind:
        at += struct.unpack_from("<I", macho, at + 4)[0]
    return at


def chained(dylib, form=6):
    """zig's linker writes no chains of pointers, so this converts a library as fixup-chains.h says.

    `form` is 2 or 6 for arm64, and 1, 9 or 12 for arm64e. Each segment is taken to be one page.
    """
    file = MachO(dylib, 0, len(dylib))
    fixups = file._fixups(0)
    stride, bind = (4, 1 << 63) if form in (2, 6) else (8, 1 << 62)
    words = {at: struct.unpack_from("<Q", dylib, at)[0] for at in fixups.rebased()[0].tolist()}
    imports, names, starts = [], b"", b""
    for at, symbol in zip(*(column.tolist() for column in fixups.bound()), strict=True):
        words[at] = bind | len(imports)
        imports.append(len(names) << 9)
        names += dylib[file._names[symbol] :].partition(b"\0")[0] + b"\0"
    entries = [0] * len(file._segments)
    for index, (_, address, _, size) in enumerate(file._segments):
        if places := sorted(at for at in words if address <= at < address + size):
            entries[index] = 4 + 4 * len(entries) + len(starts)
            starts += struct.pack("<IHHQIHH", 24, size, form, address, 0, 1, places[0] - address)
        for at, following in zip(places, places[1:] + places[-1:], strict=True):
            dylib = patched(dylib, at, "Q", words[at] | (following - at) // stride << 51)
    starts = struct.pack(f"<I{len(entries)}I", len(entries), *entries) + starts
    end = 28 + len(starts)
    tables = struct.pack("<7I", 0, 28, end, end + 4 * len(imports), len(imports), 1, 0)
    tables += starts + struct.pack(f"<{len(imports)}I", *imports) + names
    at = command(dylib, DYLD_INFO)
    return patched(dylib, at, "4I", CHAINS, 48, len(dylib), len(tables)) + tables


def universal(slices):
    header, body = struct.pack(">II", 0xCAFEBABE, len(slices)), b""
    for data in slices:
        header += struct.pack(">5I", 0, 0, 8 + 20 * len(slices) + len(body), len(data), 0)
        body += data
    return header + body


def zipped(members, method=zipfile.ZIP_DEFLATED):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as file:
        for name, data in members.items():
            file.writestr(zipfile.ZipInfo(name), data, method, 1)
    return output.getvalue()


def unzipped(data):
    """Without a model's weights and source text, which opdeps never opens."""
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        folders = ("/code/", "/data/", "/constants/", "/bytecode/")
        return {n: file.read(n) for n in file.namelist() if not any(f in n for f in folders)}


def mutated(data, random):
    """A few bytes or numbers are changed. The length stays, since offsets depend on it."""
    data = bytearray(data)
    for _ in range(random.choice((1, 1, 2, 4, 8)) if data else 0):
        width = random.choice((1, 1, 2, 4, 4, 8))
        at = random.randrange(len(data))
        for _ in range(20):  # Much of a binary is padding.
            if not any(data[max(at - 16, 0) : at + 16]):
                at = random.randrange(len(data))
        at -= at % width
        old, elsewhere = data[at : at + width], random.randrange(len(data)) // width * width
        number = random.choice(
            (
                random.choice(_EDGES),
                random.getrandbits(64),
                int.from_bytes(old, "little") + random.randint(-16, 16),
                int.from_bytes(old, "little") ^ 1 << random.randrange(8 * width),
                int.from_bytes(data[elsewhere : elsewhere + width], "little"),
            )
        )
        data[at : at + width] = (number % (1 << 64)).to_bytes(8, "little")[: len(old)]
    return bytes(data)


def read_model(path):
    """Raises OpdepsError if the file is refused, or is TorchScript, which torch would be given."""
    with path.open("rb") as file, contextlib.suppress(Malformed):
        archive = Archive(file)
        if "constants.pkl" in archive and "bytecode.pkl" not in archive:
            raise OpdepsError(f"{path} is TorchScript; only an intact one may be loaded")
    return reader.read(path)


def needs(path):
    model = read_model(path)
    return {*model.names, *model.other_needs()}


@functools.cache
def graph():
    """A corner of PyTorch's graph, since the whole takes longer to index than a file to measure."""
    nodes = catalogue.DEFAULT.bundled_graph(set()).nodes
    return OperatorGraph(Graph({name: nodes[name] for name in ("aten::neg", "aten::add.Tensor")}))


_CLUES = (
    ComponentClue("C++ library", "", symbols="std::"),
    ComponentClue("kernels", "", Keeper.OPERATORS, is_internal=True, symbols=r"\w", texts="::"),
)


def _savings(binary):
    return savings.of(binary, None, lambda: Estimator([]))


def report_size(path, base=None):
    """What `opdeps size` does, with every table checked. Raises OpdepsError if it is refused."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # numpy only warns of an overflow.
        new = measure.measure(path, graph(), None, clues=_CLUES)
        entries = sizes.entries(new, base, ("component", *_KINDS), 8, _savings)
        blocks = sizes.blocks(entries, is_diff=bool(base))
        remarks = [str(remark) for each in new for remark in sizes.diagnostics(each, graph(), None)]
        assert "".join([*document.text(blocks), *document.markdown(blocks)]).encode()
        report = json.loads(json.dumps(sizes.data(entries, is_diff=bool(base))))
    for binary in report["binaries"]:
        for table in {"components", "sections", "symbols", "operators"} & binary.keys():
            assert sum(row["bytes"] for row in binary[table]) == binary["shipped"], table
            assert all(row["bytes"] >= 0 for row in binary[table]), table
    return report | {"remarks": remarks}
