"""A damaged model or binary gives a result or an OpdepsError. tools/fuzz.py searches for longer."""

import contextlib
import json
import os
import pickle
import plistlib
import random
import re
import struct
import tracemalloc
import zipfile
from pathlib import Path

import damage
import native
import numpy as np
import pytest
from damage import command, needs, patched, unzipped, zipped

from opdeps.binary import elf, elf_packed, image
from opdeps.binary import reader as binaries
from opdeps.binary.macho_fixups import Fixups, Segment
from opdeps.binary.size import demangle, measure, pieces, tables
from opdeps.binary.size.names import Names
from opdeps.support.errors import OpdepsError
from opdeps.support.flatbuffer import Buffer

pytestmark = pytest.mark.xdist_group("damaged")
MODELS = "v4.ptl v8.ptl quantized.ptl flat.ptl quantized.ff branching.pt2 program.pte"
TRACED = (
    "arm64.so x86.so gcc.so stripped.so android.so relr.so x86.o gnu.a thin.a "
    "apple.dylib chained.dylib intel.exe apple.a universal.a app.apk"
)
CLASS = "__torch__.torch.classes."
SECTION_FIELDS = {"flags": 8, "address": 16, "offset": 24, "size": 32, "align": 48}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intact")
    damage.save_binaries(folder)
    return folder


def written(folder, data):
    path = folder / "damaged"
    path.unlink(missing_ok=True)  # The last one may still be mapped.
    path.write_bytes(data)
    return path


def refusal(read, path):
    with pytest.raises(OpdepsError) as caught:
        read(path)
    assert str(path) in str(caught.value)
    assert len(str(caught.value)) < 1000
    return str(caught.value)


def variants(data, seed, count):
    """Most changes to a zip file are made inside a member, where no checksum stops them."""
    chance = random.Random(seed)
    members = unzipped(data) if data.startswith(b"PK") else {}
    weights = list(map(len, members.values()))

    def damaged(whole):
        is_cut = chance.random() < 0.15
        return whole[: chance.randrange(len(whole))] if is_cut else damage.mutated(whole, chance)

    for _ in range(count):
        if members and chance.random() < 0.7:
            (name,) = chance.choices(list(members), weights)
            yield zipped(members | {name: damaged(members[name])})
        else:
            yield damaged(data)


def outcomes(read, folder, files):
    found = set()
    for data in files:
        try:
            found.add("result" if read(written(folder, data)) else "nothing")
        except OpdepsError as error:
            cause, _, next_step = str(error).rpartition("; ")
            found.add("refusal" if str(folder) in cause and next_step else str(error))
    return found


@pytest.mark.parametrize("name", MODELS.split())
def test_damaged_model_is_read_or_refused(saved, tmp_path, name):
    files = variants((saved / name).read_bytes(), name, 150)
    assert outcomes(damage.read_model, tmp_path, files) == {"result", "refusal"}


@pytest.mark.parametrize("name", [*TRACED.split(), "arm32.so"])
def test_damaged_binary_adds_up_or_is_refused(built, name):
    base = measure.measure(built / name, damage.graph(), None)
    files = variants((built / name).read_bytes(), name, 30)

    def report(path):
        return damage.report_size(path, base if sum(path.read_bytes()) % 4 == 0 else None)

    assert outcomes(report, built, files) == {"result", "refusal"}


@pytest.mark.parametrize("name", ["arm64.so", "gcc.so", "apple.dylib", "gnu.a"])
def test_causes_in_a_damaged_binary_add_up(built, name):
    def report(path):
        results = measure.measure(path, damage.graph(), None)
        for owners in (each.ownership for each in results if each.ownership):
            for row, parts in owners.breakdown().items():
                assert sum(part.bytes for part in parts) == owners.others[row]
                assert all(part.bytes > 0 for part in parts)
        return results

    files = variants((built / name).read_bytes(), f"causes {name}", 30)
    assert outcomes(report, built, files) == {"result", "refusal"}


def apple_package(built, kind):
    dylib, archive = ((built / name).read_bytes() for name in ("apple.dylib", "universal.a"))
    if kind == "ipa":
        info = plistlib.dumps({"CFBundleExecutable": "A"}, fmt=plistlib.FMT_BINARY)
        return {"Payload/A.app/Info.plist": info, "Payload/A.app/A": dylib}
    library = {"LibraryIdentifier": "a", "LibraryPath": "b.a", "SupportedPlatform": "ios"}
    info = plistlib.dumps({"AvailableLibraries": [library]})
    return {"A.xcframework/Info.plist": info, "A.xcframework/a/b.a": archive}


@pytest.mark.parametrize("kind", ["ipa", "xcframework"])
def test_damaged_bundle_adds_up_or_is_refused(built, kind):
    members = apple_package(built, kind)
    name, info = next(iter(members.items()))
    files = [zipped(members | {name: each}) for each in variants(info, kind, 30)]
    files += variants(zipped(members), kind, 30)
    assert outcomes(damage.report_size, built, files) == {"result", "refusal"}


@pytest.mark.parametrize("kind", ["twin", "dSYM", "zip"])
def test_damaged_symbols_are_applied_or_refused(built, kind):
    binary = built / f"{kind}.stripped"
    if kind == "twin":
        native.call("strip", built / "gcc.so", "-o", binary)
        symbols = (built / "gcc.so").read_bytes()
    else:
        whole = (built / "apple.dylib").read_bytes()
        binary.write_bytes(native.without_local_symbols(whole))
        symbols = native.dsym(whole) if kind == "dSYM" else zipped({"a": native.dsym(whole)})

    def report(path):
        results = measure.measure(binary, damage.graph(), None, symbols=[path])
        measure.require_symbols_used(results, [path])
        return [tables.rows(table, results[0], None, 8) for table in tables.KINDS]

    assert outcomes(report, built, variants(symbols, kind, 30)) == {"result", "refusal"}


def operators(path):
    return damage.report_size(path)["binaries"][0]["operators"]


@pytest.mark.parametrize("name", TRACED.split())
def test_intact_binary_has_operators_so_that_damage_reaches_their_attribution(built, name):
    assert {"ns::plain", "aten::neg"} <= {row["name"] for row in operators(built / name)}


# Models.


def lite(*methods, bytecode=None, data=b"."):
    bytecode = bytecode or pickle.dumps((8, *methods), 2)
    return zipped({"m/bytecode.pkl": bytecode, "m/data.pkl": data, "m/version": b"10"})


def method(*operators, types=()):
    return "forward", (("operators", operators), ("types", types))


def exported(*targets):
    nodes = [{"target": target, "inputs": []} for target in targets]
    return json.dumps({"schema_version": 8, "graph_module": {"graph": {"nodes": nodes}}})


def survivors(folder, files):
    """What each file that is not refused needs."""
    for data in files:
        with contextlib.suppress(OpdepsError):
            yield needs(written(folder, data))


@pytest.mark.parametrize("name", ["flat.ptl", "quantized.ff", "calls.pte"])
@pytest.mark.parametrize("width", [4, 64])
def test_zeros_in_a_flatbuffer_do_not_read_as_fewer_operators(saved, tmp_path, name, width):
    data = damage.program(delegate="Fast") if name == "calls.pte" else (saved / name).read_bytes()
    whole = needs(written(tmp_path, data))
    places = [at for at in range(0, len(data) - width, width) if any(data[at : at + width])]
    found = list(survivors(tmp_path, (patched(data, at, f"{width}x") for at in places)))
    assert [whole - each for each in found if whole - each] == []
    assert len(found) < len(places)


@pytest.mark.parametrize("name", ["quantized.ptl", "branching.pt2"])
def test_change_to_a_zip_files_directory_does_not_lose_a_member(saved, tmp_path, name):
    data = (saved / name).read_bytes()
    (start,) = struct.unpack_from("<I", data, len(data) - 6)
    entries = [entry.start() for entry in re.compile(b"PK\1\2").finditer(data, start)][:-1]
    for entry in entries:
        for at in (entry + 29, entry + 31, entry + 33, entry + 50):  # Three lengths, and the name.
            path = written(tmp_path, patched(data, at, "B", 1))
            assert "cut short or damaged" in refusal(damage.read_model, path)
    assert len(entries) > 3


@pytest.mark.parametrize("flatbuffer", [False, True])
def test_model_that_calls_no_operator_is_not_taken_for_damaged(tmp_path, flatbuffer):
    import torch

    for module in (torch.nn.Identity(), torch.nn.Module()):
        path = tmp_path / "model.ptl"
        torch.jit.script(module)._save_for_lite_interpreter(str(path), _use_flatbuffer=flatbuffer)
        assert needs(path) == set()


def test_zip_member_with_no_name_is_passed_over(tmp_path):
    data = zipped(unzipped(lite(method(("aten::sin", "")))) | {"": b""})
    assert len(damage.read_model(written(tmp_path, data)).operators) == 1


def test_what_a_pickle_repeats_is_read_once(tmp_path):
    """Read each time, this would be a billion names."""
    name = "__torch__.torch.classes.a.B"
    _, code = method(*[("aten::sin", "")] * 30_000, types=(name,) * 30_000)
    methods = [("forward", (*code, number)) for number in range(15_000)]
    model = damage.read_model(written(tmp_path, lite(*methods)))
    assert ([str(root.name) for root in model.operators], model.classes) == (["aten::sin"], {name})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lite(method(("a::" + "b" * 5000, ""))), "the limit is 1,024"),
        (damage.program("a" * 70_000), "the limit is 65,536"),
        (damage.program(repeats=300), "too many times; the limit for its size"),
        (damage.program("a::" + "b" * 1000, repeats=25), "too many times; the limit for its size"),
        (lite(bytecode=b"F" + b"x" * 5000 + b"\n"), "not an intact pickle"),
        (lite(data=f"c{CLASS}a\n{'B' * 2000}\n"), "name has 2,026 characters, and the limit is"),
        (lite(method(types=(f"{CLASS}a.B " * 3000,))), "the limit is 65,536"),
        (lite(bytecode=b"((K\x08t."), "stops before it is complete"),
        (damage.program(index=1), "calls operator number 1, and lists only 1"),
        (zipped({"m/models/a.json": exported("torch.ops.aten.s n")}), "is not of the form"),
        (zipped({"m/models/a.json": b"\xff" * 5000}), "not an exported program"),
        (zipped({"m/models/a.json": b'{"a":' * 50_000}), "RecursionError"),
        (zipped({"m/models/a.json": exported()}, zipfile.ZIP_BZIP2), "not with deflate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_model_is_refused_in_a_short_message(tmp_path, data, cause):
    assert cause in refusal(damage.read_model, written(tmp_path, data))


def stating(data, size):
    """A zip file whose directory gives this size for every member."""
    for entry in re.finditer(b"PK\1\2", data):
        data = patched(data, entry.start() + 24, "I", size)
    return data


def long_directory(data):
    end = data.rindex(b"PK\5\6")
    return data[:end] + bytes(33 << 20) + patched(data[end:], 12, "I", 33 << 20)


def many(form):
    return map(form.format, range(100_001))


def many_plans():
    data = damage.program()
    plans = Buffer(data).root().items(1)
    return patched(data, plans.start - 4, "I", 10_000_001) + bytes(40_000_004)


LIMITS = [
    (lambda: long_directory(lite()), "list of members has 34,603,008 bytes, and the limit is 33,5"),
    (lambda: stating(lite(), 129 << 20), "has 135,266,304 bytes, and the limit is 134,217,728"),
    (lambda: stating(lite(), 100 << 20), "has 314,572,800 bytes, and the limit is 268,435,456"),
    (lambda: zipped({"m/models/a.json": b"[" * 10_000_001}), "items than the limit of 10,000,000"),
    (lambda: lite(bytecode=b"N" * 5_000_001 + b"."), "over 5,000,000 pickle opcodes"),
    (many_plans, "the limit for its size is 10,000,000 reads"),
    (lambda: lite(method(*((n, "") for n in many("a::b{}")))), "operators than the limit of 100,0"),
    (lambda: lite(method(types=tuple(many(CLASS + "a.B{}")))), "more custom classes than the"),
    (lambda: lite(data=b"ctorch\nFloatStorage\n" * 100_001), "more stored classes than the"),
]


@pytest.mark.parametrize(("make", "cause"), LIMITS, ids=[row[1] for row in LIMITS])
def test_model_over_a_limit_is_refused_by_its_value(tmp_path, make, cause):
    assert cause in refusal(damage.read_model, written(tmp_path, make()))


@pytest.mark.parametrize(
    ("member", "read"), [("m/bytecode.pkl", damage.read_model), ("lib/a/a.so", damage.report_size)]
)
def test_member_is_not_inflated_beyond_its_stated_size(tmp_path, member, read):
    data = zipped({member: bytes(32 << 20)})
    path = written(tmp_path, patched(data, data.rindex(b"PK\1\2") + 24, "I", 100))
    damage.graph()
    tracemalloc.start()
    try:
        assert "CRC" in refusal(read, path)
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


# Binaries.


def with_section(data, name, **fields):
    at = struct.unpack_from("<Q", data, 40)[0] + 64 * elf.Elf(data).names.index(name)
    for field, value in fields.items():
        data = patched(data, at + SECTION_FIELDS[field], "Q", value)
    return data


def with_content(data, name, content):
    return with_section(data, name, offset=len(data), size=len(content)) + content


def with_table(dylib, kind, field, content):
    return patched(dylib, command(dylib, kind) + field, "II", len(dylib), len(content)) + content


def offset_of(data, name):
    file = elf.Elf(data)
    return int(file.offsets[file.names.index(name)])


def leb(value):
    return bytes([value >> shift & 0x7F | 0x80 for shift in range(0, 63, 7)] + [value >> 63 & 1])


def one_long_name_for_all(dylib):
    symbols, text = struct.pack("<IBBHQ", 0, 15, 1, 0, 0) * 1000, b"a" * 10_000 + b"\0"
    at, end = command(dylib, damage.SYMBOLS) + 8, len(dylib)
    return patched(dylib, at, "4I", end, 1000, end + len(symbols), len(text)) + symbols + text


def ar(*members, magic=b"!<arch>\n"):
    headers = (f"{name:<48}{len(data):<10}`\n".encode() + data for name, data in members)
    return magic + b"".join(headers)


def many_sections(data):
    start, count = struct.unpack_from("<Q12xH", data, 40)
    table = data[start : start + 64 * count].ljust(64 * 10_001, b"\0")
    return patched(patched(data, 40, "Q", len(data)), 60, "H", 10_001) + table


def text_section(macho):
    return macho.index(b"__text\0")


THIN, HUGE = b"!<thin>\n", leb(1 << 40)
ROOM = "pointers that it has room for"
REFUSED = [
    ("x86.so", lambda d: d[:40], "ends within its header"),
    ("x86.o", lambda d: with_section(d, ".strtab", offset=0, size=len(d)), "sections overlap"),
    ("x86.so", lambda d: with_section(d, ".text", offset=1 << 63), "section lies beyond its end"),
    ("x86.so", lambda d: with_section(d, ".bss", size=1 << 62), "limit of 1,099,511,627,776"),
    ("x86.so", lambda d: with_section(d, ".text", address=(1 << 63) - 1), "the last address"),
    ("x86.so", lambda d: with_section(d, ".comment", align=1 << 60), "aligned to beyond"),
    ("x86.so", lambda d: with_section(d, ".strtab", size=2), "beyond the end of its table"),
    ("x86.so", lambda d: patched(d, 62, "H", 999), "in a section that it does not have"),
    ("x86.o", lambda d: ar(("a", d[:2000]), ("b", d)), "tables lies beyond its end"),
    ("android.so", lambda d: with_content(d, ".rela.dyn", b"APS2" + HUGE + b"\0"), ROOM),
    ("android.so", lambda d: with_content(d, ".rela.dyn", b"APS2\1\0" + HUGE + b"\3"), "disagree"),
    ("android.so", lambda d: with_content(d, ".rela.dyn", b"APS2\1\0"), "are cut short"),
    ("android.so", lambda d: with_content(d, ".rela.dyn", b"APS2" + b"\xff" * 99), "over 64 bits"),
    ("relr.so", lambda d: with_content(d, ".relr.dyn", b"\xff" * 800), ROOM),
    ("apple.dylib", one_long_name_for_all, "names overlap to make 10,000,000 bytes, and the limit"),
    ("apple.dylib", lambda d: patched(d, 16, "I", 1 << 31), "commands, and the limit is 10,000"),
    ("apple.dylib", lambda d: patched(d, 36, "I", 0), "load commands cannot be read"),
    ("apple.dylib", lambda d: patched(d, 96, "I", 1 << 31), "sections, and the limit is 10,000"),
    ("apple.dylib", lambda d: with_table(d, damage.DYLD_INFO, 8, b"\x60" + HUGE), ROOM),
    ("apple.dylib", lambda d: with_table(d, damage.DYLD_INFO, 16, b"\xc0" + HUGE * 2), ROOM),
    ("apple.dylib", lambda d: with_table(d, damage.DYLD_INFO, 8, b"\x2f\0"), "a segment that"),
    ("apple.o", lambda d: patched(d, text_section(d) + 40, "Q", 1 << 30), "section lies beyond"),
    ("apple.o", lambda d: patched(d, text_section(d) + 32, "q", -1 << 20), "the last address"),
    ("apple.o", lambda d: patched(d, text_section(d) + 56, "II", 0, len(d) // 8), "tables overlap"),
    ("universal.a", lambda d: d[:28] + d[8:28] + d[48:], "slices overlap"),
    ("x86.o", lambda d: ar(("a.o", d), ("b.o", d[2:])), "member b.o is no ELF or Mach-O object"),
    ("apple.o", lambda d: patched(d, 16, "I", 1), "more load commands than its header counts"),
    ("app.apk", lambda d: b".sx".join(d.rsplit(b".so", 1)), "is not where its directory says"),
    ("app.apk", lambda d: patched(d, d.index(b"PK\1\2") + 32, "H", 999), "1 of its 2 members"),
    ("x86.o", lambda d: ar(("#1/-60", d)), "member's name is damaged"),
    ("x86.o", lambda d: ar(*((n, patched(d, 18, "H", n)) for n in range(31))), "the limit is 30"),
    ("thin.a", lambda _: ar(*[("x86.o/", b"")] * 9, magic=THIN), "the limit of 8 times"),
    ("x86.so", many_sections, "10,001 sections, and the limit is 10,000"),
    ("gnu.a", lambda _: ar(*[("a", b"")] * 100_001), "more members than the limit of 100,000"),
    ("app.apk", lambda _: zipped({f"lib/a/{n}.so": "" for n in range(2001)}), "limit is 2,000"),
    (
        "app.apk",
        lambda _: zipped({f"{n}.app/Info.plist": "" for n in range(2001)}),
        "2,001 bundles",
    ),
    ("apple.dylib", lambda d: stating(zipped({"A.app/A": d}), 1 << 30), "inflate to 1,073,741,824"),
    ("universal.a", lambda d: patched(d, 48, "I", 0), "one of its slices is no binary"),
    ("app.apk", long_directory, "and the limit is 33,554,432"),
    ("app.apk", lambda d: stating(d, 1 << 30), "the limit for its size is 67,108,864"),
    ("app.apk", lambda d: stating(d, 3 << 30), "is over 2 GiB"),
    ("app.apk", lambda d: zipped(unzipped(d), zipfile.ZIP_LZMA), "not with deflate"),
]


@pytest.mark.parametrize(("name", "change", "cause"), REFUSED, ids=[row[2] for row in REFUSED])
def test_binary_is_refused_with_its_cause(built, name, change, cause):
    path = written(built, change((built / name).read_bytes()))
    assert cause in refusal(damage.report_size, path)


def test_thin_archive_does_not_wait_for_a_member_that_is_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    path = written(tmp_path, ar(("pipe/", b""), magic=THIN))
    assert "pipe is not a file" in refusal(damage.report_size, path)


def test_package_can_come_through_a_pipe(built):
    source, sink = os.pipe()
    with open(source, "rb"):
        with open(sink, "wb") as file:
            file.write((built / "app.apk").read_bytes())
        assert operators(Path(f"/dev/fd/{source}")) == operators(built / "app.apk")


def long_frames(data):
    at = offset_of(data, ".eh_frame")
    while length := struct.unpack_from("<I", data, at)[0]:
        data, at = patched(data, at, "I", 1 << 30), at + 4 + length
    return data


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("x86.so", long_frames, "more bytes than it has"),
        ("x86.so", lambda d: with_section(d, ".data", address=1 << 63), "its addresses are not"),
        ("x86.so", lambda d: with_section(d, ".plt", address=1 << 50), "too far apart"),
    ],
)
def test_binary_that_cannot_be_traced_keeps_its_other_tables(built, name, change, reason):
    report = damage.report_size(written(built, change((built / name).read_bytes())))
    assert {"sections", "symbols", "operators"} - report["binaries"][0].keys() == {"operators"}
    assert reason in report["remarks"][-1]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("x86.so", lambda d: patched(d, 24, "Q", (1 << 64) - 1)),
        ("x86.so", lambda d: with_section(d, "", flags=2, address=0, size=len(d))),
        ("relr.so", lambda d: patched(d, offset_of(d, ".rela.dyn") + 8, "I", 0xFFFF)),
        ("apple.dylib", lambda d: patched(d, text_section(d) + 64, "B", 0x50)),
    ],
    ids=["entry point", "null section", "relocation's type", "section's type"],
)
def test_nonsense_in_a_field_of_no_account_leaves_the_operators(built, name, change):
    found = operators(written(built, change((built / name).read_bytes())))
    assert {row["name"] for row in found} == {row["name"] for row in operators(built / name)}


def test_table_of_pointers_that_is_not_in_the_file_is_not_cut_into_slots(built):
    data = (built / "x86.so").read_bytes().replace(b".bss\0", b".got\0")
    at = struct.unpack_from("<Q", data, 40)[0] + 64 * elf.Elf(data).of_type(elf.NOBITS)[-1]
    assert operators(written(built, patched(data, at + 32, "Q", 1 << 39)))


def test_symbol_of_any_size_ends_with_its_section():
    regions, one = image.Regions.of([16], [32], [0], [True]), image.ints([16])
    symbols = image.Symbols.of(b"", regions, one, image.ints([(1 << 63) - 1]), one)
    assert symbols.ends.tolist() == [48]


def test_strings_that_start_inside_each_other_are_not_all_copied(built):
    (found,) = binaries.read(built / "x86.so")
    found.image.data = b"a" * 5000 + b"\0"
    found.image.regions = image.Regions.of([0], [5001], [0], [False])
    assert list(map(len, found.image.strings(np.arange(2)))) == [5000, 4999]
    with pytest.raises(image.Untraceable, match="8 times its size"):
        found.image.strings(np.arange(5000))


def test_long_string_is_no_operators_name():
    known = Names(damage.graph())
    assert known.operator(b"a" * 1024, "ns")
    assert known.operator(b"a" * 1025, "ns") is None


def test_endless_chain_of_references_is_not_followed():
    nodes = np.arange(10_002)
    edges = pieces.Edges(len(nodes), nodes[:-1], nodes[1:])
    assert edges.reach(nodes[-100:-99]).sum() == 100
    with pytest.raises(image.Untraceable, match="longer than the limit of 10,000"):
        edges.reach(nodes[:1])


# Packed relocations.


@pytest.mark.parametrize("form", [1, 2, 6, 9, 12])
def test_chained_pointers_give_what_opcodes_give(built, form):
    def links(data):
        (found,) = binaries.read(written(built, data))
        traced = found.image.trace()
        # Until it is bound, a lazy pointer leads to dyld's helper. A chain has no lazy pointers.
        is_lazy = np.isin(traced.references.sources, traced.imports[0])
        is_lazy &= ~np.isin(traced.references.targets, found.image.symbols.starts)
        references = traced.references.where(~is_lazy)
        return [set(zip(*columns, strict=True)) for columns in (references, traced.imports)]

    data = (built / "apple.dylib").read_bytes()
    assert links(damage.chained(data, form)) == links(data)


def test_threaded_bindings_lead_through_imports_and_signed_pointers():
    data = struct.pack("<3Q", 1 << 62 | 1 << 51 | 1, 1 << 63 | 1 << 51 | 0x20, 0x1030)
    fixups = Fixups(data, [Segment("", 0x5000, 0, 24)], {b"a": 7, b"b": 8}, 24, 0x1000)
    fixups.run_binds(b"\xd0\2\x40a\0\x90\x40b\0\x90\x70\0\xd1\0", is_lazy=False)
    assert np.array(fixups.bound()).T.tolist() == [[0x5000, 8]]
    assert np.array(fixups.rebased()).T.tolist() == [[0x5008, 0x1020], [0x5010, 0x1030]]
    with pytest.raises(image.Unreadable, match=ROOM):
        fixups.run_binds(b"\xd0\2\x90\x90\x70\0\xd1\xd1", is_lazy=False)


def test_relr_bitmaps_follow_their_address_and_each_other():
    words = np.array([800, 0b1011, 1 << 63 | 1, 8000, 0b11], np.uint64)
    assert elf_packed.relr(words, 1000).tolist() == [800, 808, 824, 808 + 8 * 125, 8000, 8008]


def test_android_group_shares_its_step_and_type_and_adds_up_its_addends():
    rows = elf_packed.android(b"APS2\3\x10" + b"\2\x0b\x08\x08\x20\x7c" + b"\1\0\x78\7", 1000)
    assert list(struct.iter_unpack("<3q", rows)) == [(24, 8, 32), (32, 8, 28), (24, 7, 0)]


# The demangler.


def doubling(times):
    """Each argument is a pair of the one before."""
    return "_Z1f1a1bIS_S_E" + "".join(
        f"S0_IS{n}_S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:times]
    )


@pytest.mark.parametrize(
    "name",
    ["_Z1f" + "P" * 500_000 + "i", doubling(35), doubling(14), "_Z1fS_\n_Z1g1aS_"],
    ids=["stack", "memory", "growth", "two lines"],
)
def test_name_that_is_too_much_for_the_demangler_stays_and_spoils_no_other(name):
    found = demangle.all_demangled(["_Z1f1aS_", name, "__Z1g1bS_", "_Z1hv", "plain"])
    assert found == ["f(a, a)", name, "g(b, b)", "h()", "plain"]


def test_demangling_is_given_up_after_some_failures():
    deep = ["_Z1f" + "P" * 500_000 + kind for kind in "ijl"]
    assert demangle.all_demangled([*deep, "_Z1f1aS_", "_Z1hv"])[-2:] == ["_Z1f1aS_", "h()"]
