"""Apple's bundles, and stripped binaries with their symbols in other files, all really linked."""

import plistlib
import shutil
import stat
import zipfile
from pathlib import Path

import damage
import native
import pytest
from harness import Project

from opdeps.binary.size import measure, tables
from opdeps.support.errors import OpdepsError

pytestmark = pytest.mark.xdist_group("packages")
FLAGS = ("-Os", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections")
# With the dispatcher linked in, as in an app, only symbols tell which calls register an operator.
DISPATCHER = """
    torch::Library library;
    int (*volatile last)(int);
    const char* volatile name;
    void torch::Library::_def(const char* n, int (*f)(int)) { name = n; last = f; }
    void torch::Library::_impl(const char* n, int (*f)(int)) { last = f; name = n + 1; }
    void torch::Library::_fallback(int (*f)(int)) { last = f; }
"""
DECLARED = damage.LIBRARY[: damage.LIBRARY.index("struct Guard")]


@pytest.fixture(scope="module")
def built(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("packages"), cache_dir)
    root = project.root
    project.write("ops.cpp", damage.LIBRARY)
    project.write("dispatcher.cpp", DECLARED + DISPATCHER)
    for name, target in (("arm", "aarch64-macos"), ("intel", "x86_64-macos")):
        compile_ = ("cc", "-target", target, "-g0", *FLAGS, "-c")
        native.zig(*compile_, "ops.cpp", "-o", f"{name}.o", cwd=root)
        native.link_apple(f"{name}.dylib", f"{name}.o", cwd=root, target=target)
        if name == "arm":
            native.zig(*compile_, "dispatcher.cpp", "-o", "dispatcher.o", cwd=root)
    native.zig("ar", "--format=darwin", "rcs", "arm.a", "arm.o", cwd=root)
    native.link_apple("app", "arm.o", "dispatcher.o", cwd=root, is_program=True)
    whole = (root / "app").read_bytes()
    (root / "app.stripped").write_bytes(native.without_local_symbols(whole))
    write(root / "App.app.dSYM", {"Contents/Resources/DWARF/App": native.dsym(whole)})
    slices = [(root / name).read_bytes() for name in ("arm.dylib", "intel.dylib")]
    (root / "fat.dylib").write_bytes(damage.universal(slices))

    native.call("gcc", "-g", *FLAGS, "-c", "ops.cpp", "dispatcher.cpp", cwd=root)
    for name, objects, build_id in (
        ("own", ("ops.o", "dispatcher.o"), "sha1"),
        ("imports", ("ops.o",), "sha1"),
        ("no_id", ("ops.o",), "none"),
    ):
        link = ("-shared", f"-Wl,--gc-sections,--build-id={build_id}")
        native.call("gcc", *link, *objects, "-o", f"{name}.so", cwd=root)
        native.call("objcopy", "--only-keep-debug", f"{name}.so", f"{name}.so.dbg", cwd=root)
        native.call("strip", f"{name}.so", "-o", f"{name}.stripped.so", cwd=root)
    return project


def write(folder, files):
    """A value is a file's bytes, a path to copy, a property list, or the target of a link."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.symlink_to(content)
        elif isinstance(content, dict):
            path.write_bytes(plistlib.dumps(content, fmt=plistlib.FMT_BINARY))
        else:
            path.write_bytes(content.read_bytes() if isinstance(content, Path) else content)
    return folder


def zipped(folder, *, prefix=None, name=None):
    """As `zip --symlinks` does."""
    path = folder.with_name(name or f"{folder.name}.zip")
    prefix = f"{folder.name}/" if prefix is None else prefix
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for each in sorted(folder.rglob("*")):
            member = f"{prefix}{each.relative_to(folder)}"
            if each.is_symlink():
                link = zipfile.ZipInfo(member)
                link.external_attr = (stat.S_IFLNK | 0o777) << 16
                file.writestr(link, str(each.readlink()))
            else:
                file.write(each, member)
    return path


def measured(path, *symbols, **options):
    results = measure.measure(path, damage.graph(), None, symbols=symbols, **options)
    measure.require_symbols_used(results, symbols)
    for each in results:
        for rows in filter(None, (tables.rows(kind, each, None, 0) for kind in tables.KINDS)):
            assert sum(row.bytes for row in rows) == each.image.shipped
    return results


def named_rows(binary):
    """The rows of symbols and operators, which do not depend on how much `strip` saves."""
    rows = (tables.rows(kind, binary, None, 0) or [] for kind in (tables.SYMBOL, tables.OPERATOR))
    return [[row for row in table if not row.is_group] for table in rows]


def refusal(path, *symbols):
    with pytest.raises(OpdepsError) as caught:
        measured(path, *symbols)
    return str(caught.value)


def app_files(root):
    return {
        "Info.plist": {"CFBundleExecutable": "Main"},
        "Main": root / "app.stripped",
        "Assets.car": b"BOMStore",
        "Helper.class": b"\xca\xfe\xba\xbe\0\0\0\x34",
        "Frameworks/Ops.framework/Ops": root / "arm.dylib",
        "Frameworks/NoCode.framework/Info.plist": {"CFBundleExecutable": "NoCode"},
        "PlugIns/Widget.appex/Main": root / "app",
    }


@pytest.mark.parametrize("form", ["folder", "zip", "zip of contents", "ipa", "unpacked ipa"])
def test_an_app_ships_each_of_its_binaries_as_it_is(built, tmp_path, form):
    app = write(tmp_path / "ipa/Payload/App.app", files := app_files(built.root))
    write(tmp_path / "ipa", {"SwiftSupport/iphoneos/libswift.dylib": built.root / "arm.dylib"})
    path = {
        "folder": lambda: app,
        "zip": lambda: zipped(app),
        "zip of contents": lambda: zipped(app, prefix=""),
        "ipa": lambda: zipped(tmp_path / "ipa", prefix="", name="App.ipa"),
        "unpacked ipa": lambda: tmp_path / "ipa",
    }[form]()
    results = {each.found.member.rpartition("App.app/")[2]: each for each in measured(path)}
    assert {name: (each.found.abi, each.image.shipped) for name, each in results.items()} == {
        name: ("arm64", file.stat().st_size)
        for name, file in files.items()
        if isinstance(file, Path)
    }
    assert (
        results["Main"].found.unstripped
        == 0
        < results["PlugIns/Widget.appex/Main"].found.unstripped
    )
    (alone,) = measured(built.root / "arm.dylib")
    assert named_rows(results["Frameworks/Ops.framework/Ops"]) == named_rows(alone)


def test_a_mac_app_has_its_executable_under_contents(built, tmp_path):
    files = {"Contents/Info.plist": {"CFBundleExecutable": "Main"}}
    app = write(tmp_path / "App.app", files | {"Contents/MacOS/Main": built.root / "fat.dylib"})
    sizes = [(built.root / name).stat().st_size for name in ("arm.dylib", "intel.dylib")]
    assert [(e.found.abi, e.image.shipped, e.found.stored) for e in measured(app)] == [
        (abi, size, pytest.approx(size, abs=48))
        for abi, size in zip(("arm64", "x86-64"), sizes, strict=True)
    ]


def versioned(binary):
    return {
        "Versions/A/Ops": binary,
        "Versions/A/Resources/Info.plist": {"CFBundleExecutable": "Ops"},
        "Versions/Current": "A",
        "Ops": "Versions/Current/Ops",
        "Resources": "Versions/Current/Resources",
    }


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("layout", ["flat", "static", "versioned", "links copied", "linked in"])
def test_a_framework_is_its_binary_counted_once(built, tmp_path, layout, is_zipped):
    binary = built.root / ("arm.a" if layout == "static" else "arm.dylib")
    files = {"Ops": binary, "Info.plist": {}, "Headers/ops.h": b"int f();"}
    if layout in ("versioned", "links copied"):
        files = versioned(binary)
    elif layout == "linked in" and not is_zipped:
        files |= {"Ops": str(binary), "Loop": "."}
    path = write(tmp_path / "Ops.framework", files)
    if layout == "links copied":
        path = shutil.copytree(path, tmp_path / "copy/Ops.framework")
    (inside,), (alone,) = measured(zipped(path) if is_zipped else path), measured(binary)
    assert (inside.image.shipped, named_rows(inside)) == (alone.image.shipped, named_rows(alone))
    assert inside.found.member.endswith("Versions/A/Ops" if "Resources" in files else "Ops")


def test_a_framework_in_a_framework_counts_once_where_links_became_copies(built, tmp_path):
    outer = write(tmp_path / "Ops.framework", versioned(built.root / "arm.dylib"))
    inner = "Versions/A/Frameworks/Ops.framework"
    write(outer / inner, versioned(built.root / "intel.dylib"))
    write(outer, {"Frameworks": "Versions/Current/Frameworks"})
    for path in (outer, shutil.copytree(outer, tmp_path / "copy/Ops.framework")):
        members = [each.found.member for each in measured(path)]
        assert members == [f"{inner}/Versions/A/Ops", "Versions/A/Ops"]


def xcframework(folder, root):
    def library(identifier, path, platform, variant=None):
        fields = {"LibraryIdentifier": identifier, "LibraryPath": path}
        fields |= {"SupportedPlatformVariant": variant} if variant else {}
        return fields | {"SupportedPlatform": platform}

    libraries = [
        library("ios-arm64", "Ops.framework", "ios"),
        library("ios-arm64_x86_64-simulator", "Ops.framework", "ios", "simulator"),
        library("macos-arm64", "Ops.framework", "macos"),
        library("tvos-arm64", "libops.a", "tvos"),
    ]
    files = {
        "Info.plist": {"AvailableLibraries": libraries},
        "ios-arm64/Ops.framework/Ops": root / "arm.dylib",
        "ios-arm64/dSYMs/Ops.framework.dSYM/Contents/Resources/DWARF/Ops": native.dsym(
            (root / "arm.dylib").read_bytes()
        ),
        "ios-arm64_x86_64-simulator/Ops.framework/Ops": root / "fat.dylib",
        "tvos-arm64/libops.a": root / "arm.a",
        "tvos-arm64/Headers/ops.h": b"int f();",
    }
    write(folder / "Ops.xcframework/macos-arm64/Ops.framework", versioned(root / "arm.dylib"))
    return write(folder / "Ops.xcframework", files)


@pytest.mark.parametrize("is_zipped", [False, True])
def test_an_xcframework_keeps_its_platforms_apart(built, tmp_path, is_zipped):
    path = xcframework(tmp_path, built.root)
    path = zipped(path) if is_zipped else path
    assert [(each.found.abi, named_rows(each)) for each in measured(path)] == [
        (abi, named_rows(measured(built.root / name)[0]))
        for abi, name in (
            ("ios-arm64", "arm.dylib"),
            ("ios-arm64-simulator", "arm.dylib"),
            ("ios-x86-64-simulator", "intel.dylib"),
            ("macos-arm64", "arm.dylib"),
            ("tvos-arm64", "arm.a"),
        )
    ]
    assert len(measured(path, abi="ios-arm64")) == 1


def test_two_binaries_of_one_name_are_each_compared_with_their_own_base(built, tmp_path):
    old = write(tmp_path / "old/App.app", app_files(built.root))
    new = write(tmp_path / "App.app", app_files(built.root))
    report = built.json("size", new, "--base", zipped(old), "--by", "section")
    assert [each["shipped"] - each["base"]["shipped"] for each in report["binaries"]] == [0] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Info.plist", None, "there is no Info.plist in"),
        ("Info.plist", b"<?xml", "is not an intact property list"),
        ("Info.plist", {"AvailableLibraries": [{}]}, "missing required field `LibraryIdentifier`"),
        ("Info.plist", bytes(2 << 20), "and the limit is 1,048,576"),
        ("tvos-arm64/libops.a", None, "tvos-arm64/libops.a in .* lacks its binary"),
        ("tvos-arm64/libops.a", b"!<thin>\n", "is a thin archive"),
        ("macos-arm64/Ops.framework/Versions/A/Ops", None, "Ops.framework in .* lacks its binary"),
        ("ios-arm64/Ops.framework/Ops", b"version https://git-lfs", "git lfs pull"),
        ("ios-arm64/Ops.framework/Ops", bytes(100), "Ops.framework/Ops in .* is not a binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_slice_is_refused_and_not_passed_over(built, tmp_path, name, content, message):
    path = xcframework(tmp_path, built.root)
    (path / name).unlink()
    write(path, {name: content} if content else {})
    with pytest.raises(OpdepsError, match=message):
        measured(path)


def test_an_app_whose_executable_is_missing_or_damaged_is_refused(built, tmp_path):
    app = write(tmp_path / "App.app", app_files(built.root) | {"Main": bytes(100)})
    assert f"Main in {app} is not a binary" in refusal(app)
    (app / "Main").unlink()
    assert f"{app} lacks its binary" in refusal(app)
    assert "no app or framework with code in it" in refusal(write(tmp_path / "a", {"b": b"c"}))


# Symbols.


@pytest.mark.parametrize("name", ["own", "imports"])
@pytest.mark.parametrize("form", ["twin", "debug file", "folder", "zip"])
def test_a_stripped_elf_library_gets_the_rows_of_its_twin(built, tmp_path, name, form):
    root = built.root
    files = {f"x86_64/{n}.so.dbg": root / f"{n}.so.dbg" for n in ("own", "imports", "no_id")}
    folder = write(tmp_path / "symbols", files | {"notes.txt": b"text", "ops.o": root / "ops.o"})
    forms = {"twin": root / f"{name}.so", "debug file": root / f"{name}.so.dbg", "folder": folder}
    (twin,), (bare,) = measured(root / f"{name}.so"), measured(root / f"{name}.stripped.so")
    (named,) = measured(bare.path, forms.get(form) or zipped(folder))
    assert named_rows(named) == named_rows(twin) != named_rows(bare)
    assert named.ownership.own["ns::plain"] > 0
    assert named.ownership.breakdown() == twin.ownership.breakdown()
    assert (named.symbols_applied, bare.symbols_applied) == (True, False)
    assert (named.image.sections, named.compressed) == (bare.image.sections, bare.compressed)


@pytest.mark.parametrize("symbols", ["app", "App.app.dSYM", "App.app.dSYM/*/*/DWARF/App", "zip"])
def test_a_stripped_mach_o_program_gets_the_rows_of_its_twin(built, symbols):
    root = built.root
    path = zipped(root / "App.app.dSYM") if symbols == "zip" else next(root.glob(symbols))
    (twin,), (bare,) = measured(root / "app"), measured(root / "app.stripped")
    (named,) = measured(bare.path, path)
    assert named_rows(named) == named_rows(twin) != named_rows(bare)
    assert named.ownership.own["ns::plain"] > 0


def test_each_slice_of_a_universal_dsym_goes_to_its_own_architecture(built, tmp_path):
    slices = [native.dsym((built.root / f"{n}.dylib").read_bytes()) for n in ("intel", "arm")]
    dsym = write(tmp_path, {"Ops": damage.universal(slices)}) / "Ops"
    assert [each.symbols_applied for each in measured(built.root / "fat.dylib", dsym)] == [True] * 2


def test_size_takes_symbols_for_a_package_and_says_which_binaries_got_none(built, tmp_path):
    root = built.root
    libraries = {f"lib/x/{n}.so": root / f"{n}.stripped.so" for n in ("own", "imports", "no_id")}
    apk = zipped(write(tmp_path / "apk", libraries), prefix="", name="app.apk")
    run = built.run("size", apk, "--symbols", "own.so.dbg", "--symbols", "imports.so")
    assert run.stdout.count("  plain(int)\n") == 2
    assert f"no symbols were given for {apk}!lib/x/no_id.so (x), so" in run.stderr

    ipa = zipped(write(tmp_path / "App.app", app_files(root)), prefix="Payload/App.app/")
    report = built.json("size", ipa, "--symbols", "App.app.dSYM")
    (main,) = (each for each in report["binaries"] if each["name"].endswith("App.app/Main"))
    assert main["symbols_from"] == ["App.app.dSYM"]
    assert main["shipped"] == (root / "app.stripped").stat().st_size
    assert "ns::plain" in [row["name"] for row in main["operators"]]

    run = built.run("size", apk, "--symbols", "own.so.dbg", "--symbols", "App.app.dSYM")
    assert (run.code, "the symbols in App.app.dSYM match no binary" in run.stderr) == (2, True)


def test_symbols_of_another_build_are_refused_with_both_ids_but_not_by_measure(built):
    binary, symbols = built.root / "own.stripped.so", built.root / "imports.so.dbg"
    (result,) = measure.measure(binary, damage.graph(), None, symbols=[symbols])
    assert not result.symbols_applied
    message = refusal(binary, symbols)
    for path in (binary, symbols):
        build_id = native.call("readelf", "--notes", path).partition("Build ID: ")[2].split()[0]
        assert f"{build_id} ({path})" in message


@pytest.mark.parametrize(
    ("binary", "symbols", "message"),
    [
        ("no_id.stripped.so", "no_id.so", "has no build id to match them by; link with -Wl,--bui"),
        ("own.stripped.so", "no_id.so.dbg", "no_id.so.dbg has no build id to match it by"),
        ("own.stripped.so", "own.stripped.so", "is from the same build, but is stripped too"),
        ("app.stripped", "app.stripped", "is from the same build, but is stripped too"),
        ("arm.a", "arm.dylib", "is not linked, and has its own symbols"),
        ("app.stripped", "arm.a", "is a static archive, not linked"),
        ("app.stripped", "ops.cpp", "is not a binary; expected an unstripped binary"),
        ("app.stripped", "nowhere", "there is no"),
    ],
)
def test_symbols_that_cannot_serve_are_refused_with_the_reason(built, binary, symbols, message):
    assert message in refusal(built.root / binary, built.root / symbols)


def test_a_folder_with_no_symbols_in_it_is_refused(built, tmp_path):
    assert "no ELF or Mach-O file in it" in refusal(built.root / "app.stripped", tmp_path)


def test_debug_data_alone_is_refused_with_the_remedy(built, tmp_path):
    root = built.root
    gradle = write(tmp_path / "symbols", {"x86_64/libown.so.dbg": root / "own.so.dbg"})
    dsym = shutil.copytree(root / "App.app.dSYM", tmp_path / "App.app.dSYM")
    dwarf = dsym / "Contents/Resources/DWARF/App"
    for path in (root / "own.so.dbg", zipped(gradle, prefix=""), dsym, zipped(dsym), dwarf):
        assert refusal(path) == (
            f"{path} has only the symbols and debug data of a binary; measure the binary or "
            "package that ships, and give this with --symbols"
        )
    native.call("gcc", "-g", "-gsplit-dwarf", "-c", root / "dispatcher.cpp", cwd=tmp_path)
    assert "has only split debug data" in refusal(tmp_path / "dispatcher.dwo")


def test_android_libraries_count_once_and_only_under_an_abi(built, tmp_path):
    library = (built.root / "own.stripped.so").read_bytes()
    split = damage.zipped({"lib/x86_64/liba.so": library, "assets/lib/plugins/x.so": library})
    prefab = "prefab/modules/a/libs/android.x86_64"
    packages = {
        "app.apks": {"toc.pb": b"", "splits/base-x86_64.apk": split, "standalones/all.apk": split},
        "prefab.aar": {f"{prefab}/liba.so": library},
        "both.aar": {f"{prefab}/liba.so": library, "jni/x86_64/liba.so": library},
    }
    for name, members in packages.items():
        (tmp_path / name).write_bytes(damage.zipped(members))
        found = [
            (each.found.abi, Path(each.found.member).name) for each in measured(tmp_path / name)
        ]
        assert found == [("x86_64", "liba.so")], name
    (tmp_path / "cut.apks").write_bytes(damage.zipped({"toc.pb": b"", "base.apk": split[:-30]}))
    assert "not an intact zip file" in refusal(tmp_path / "cut.apks")


def test_arm64e_has_a_name_of_its_own(built, tmp_path):
    plain = (built.root / "arm.dylib").read_bytes()
    (tmp_path / "fat").write_bytes(
        damage.universal([plain, plain[:8] + b"\2\0\0\x80" + plain[12:]])
    )
    assert [each.found.abi for each in measured(tmp_path / "fat")] == ["arm64", "arm64e"]
