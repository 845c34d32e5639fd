"""Plans the analysis of PyTorch itself, as its lite runtime for phones is built."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from opdeps.cxx.project import compile_db, generate, plan, platforms, sources, torch_install
from opdeps.cxx.project.flags import Flags
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.project.request import PlanRequest, is_wanted
from opdeps.cxx.project.units import Unit
from opdeps.runtimes.lite import abilities, drift, rules
from opdeps.runtimes.lite.extract.facts import EXTRACTOR
from opdeps.runtimes.lite.link.link_rules import LinkRules
from opdeps.runtimes.lite.planning import LitePlan
from opdeps.support.errors import OpdepsError

# What CMake puts in a lite build, beyond the lists that it reads from build_variables.bzl.
_LISTS = (
    "jit_core_sources",
    "aten_cpu_source_non_codegen_list",
    "aten_native_source_non_codegen_list",
    "libtorch_lite_cmake_sources",
    "libtorch_lite_eager_symbolication",
)
_SOURCES = (
    *(f"c10/{folder}/*.cpp" for folder in ("core", "core/impl", "mobile", "util")),
    # A lite build leaves these fallbacks out, but other mobile builds have them.
    "aten/src/ATen/ConjugateFallback.cpp",
    "aten/src/ATen/native/NegateFallback.cpp",
    "caffe2/core/common.cc",
    "caffe2/perfkernels/embedding_lookup_idx.cc",
    *(f"caffe2/serialize/{name}.cc" for name in ("inline_container", "*_adapter", "*_interface")),
    "caffe2/utils/string_utils.cc",
    *(f"caffe2/utils/threadpool/{name}" for name in ("ThreadPool.cc", "*-cpp.cc", "*_guard.cpp")),
    *(f"torch/csrc/jit/backends/backend_{name}.cpp" for name in ("debug_info", "interface")),
)
_USUALLY_EMPTY = ("c10/*.cpp", "c10/macros/*.cpp")
_KERNELS = ("aten/src/ATen/native/cpu/*.cpp", "aten/src/ATen/native/quantized/cpu/kernels/*.cpp")
_GENERATED = ("aten/src/ATen/*.cpp", "aten/src/ATen/core/*.cpp")
# Operators_N.cpp only defines the dispatcher's entry points, at which every chain ends anyway.
# Functionalization is never switched on in a lite runtime, and `Everything` repeats the shards.
_NEEDLESS = ("Operators_*", "*Everything*", "RegisterFunctionalization*")
_RUNTIME_FOLDERS = ("aten/", "c10/", "caffe2/", "torch/csrc/")
_NOT_RUNTIME = (
    *("*/test/*", "*_test.*", "*/benchmark*/*", "*/qnnpack/*", "*/model_tracer/*"),
    *("*/autograd/generated/Functions.cpp", "*/autograd/FunctionsManual.cpp"),
)

_DEFINES = (
    "C10_MOBILE",
    "BUILD_LITE_INTERPRETER",
    "AT_PER_OPERATOR_HEADERS",
    "NDEBUG",
    "USE_PTHREADPOOL",
    "USE_XNNPACK",
    "USE_PYTORCH_QNNPACK",
    "SYMBOLICATE_MOBILE_DEBUG_HANDLE",
    "FMT_HEADER_ONLY",
)
_KERNEL_DEFINES = ("CPU_CAPABILITY=DEFAULT", "CPU_CAPABILITY_DEFAULT")
_QNNPACK = "aten/src/ATen/native/quantized/cpu/qnnpack"
# A header from each submodule that the lite runtime includes, and where the submodule has it.
_THIRD_PARTY = {
    "ActivityType.h": "kineto/libkineto/include",
    "cpuinfo.h": "cpuinfo/include",
    "flatbuffers/flatbuffers.h": "flatbuffers/include",
    "fmt/format.h": "fmt/include",
    "fp16.h": "FP16/include",
    "nnpack.h": "NNPACK/include",
    "pocketfft_hdronly.h": "pocketfft",
    "pthreadpool.h": "pthreadpool/include",
    "xnnpack.h": "XNNPACK/include",
}


def make(request: PlanRequest) -> LitePlan:
    """Plan the analysis of a PyTorch checkout.

    The sources and flags come from its compile database or, if it is not configured, from our own
    lists and its code generators.
    """
    (checkout,) = request.paths
    extras = request.parsed_flags()
    # Third-party folders go last, so that a wheel's include folder cannot hide the checkout.
    supplied = [os.path.realpath(folder) for extra in extras for _, folder in extra.folders]
    for extra in extras:
        extra.folders = []
    databases, unmatched = compile_db.search(checkout, checkout), []
    if request.build_dir or databases:
        database = compile_db.locate(request.build_dir) if request.build_dir else databases[0]
        request.say(f"using {database}")
        home, units = database.resolve().parent, _configured_units(checkout, database)
        if _is_selective(home):
            request.say(
                "that build is selective, so the graph has only its operators; to select others, "
                "configure one without SELECTED_OP_LIST"
            )
    else:
        home = generate.ensure(checkout, request.cache_folder, request.say)
        units = _bare_units(checkout, home, _third_party_folders(checkout, supplied))
        unmatched = [each for each in _SOURCES + _KERNELS if not any(checkout.glob(each))]
    units = [(source, own) for source, own in units if is_wanted(request, source)]
    for _, own in units:
        own.folders += [("-idirafter", folder) for folder in supplied]
    problems = plan.check_platforms(request, [Unit(*unit) for unit in units], extras)
    foreign = (str(checkout / "third_party"), str(checkout / _QNNPACK), *supplied)
    system = plan.system_folders(request, [*extras, *(own for _, own in units)])
    ours = (str(checkout),) if home.is_relative_to(checkout) else (str(home), str(checkout))
    layout = Layout(str(checkout), ours, (*foreign, *system))
    standard = torch_install.describe((str(checkout / "aten/src"),)).standard
    parses = plan.for_targets(
        [Unit(*unit) for unit in units], platforms.parse_targets(request.targets)
    )
    commands = [
        plan.command(source, own, [*extras, *more], target, None, f"gnu++{standard}", EXTRACTOR)
        for source, own, more, target in parses
    ]
    commands, version = list(dict.fromkeys(commands)), generate.version(checkout)
    link_rules = _link_rules(checkout, version, [source for source, _ in units], unmatched)
    return LitePlan(
        layout, commands, version, is_runtimes_own=True, link_rules=link_rules, problems=problems
    )


def _link_rules(
    checkout: Path, version: str | None, units: list[str], unmatched: list[str]
) -> LinkRules:
    """`unmatched` are our patterns for sources that found none."""
    able, constants = abilities.of_checkout(checkout, units)
    absent = () if able.reads_flatbuffers else rules.FLATBUFFER_ENTRY_POINTS
    return rules.LINK_RULES._replace(
        entry_points=tuple(name for name in rules.ENTRY_POINTS if name not in absent),
        drift=(
            *(f"the source pattern {pattern} matches no file" for pattern in unmatched),
            *(f"caffe2/serialize/versions.h has no {name}" for name in constants),
            *drift.find(checkout, version),
        ),
        details=able.encoded(),
    )


def _is_selective(build: Path) -> bool:
    header = build / "aten/src/ATen/selected_mobile_ops.h"
    return header.is_file() and b"#define TORCH_OPERATOR_WHITELIST" in header.read_bytes()


def _is_needless(source: str) -> bool:
    return any(fnmatchcase(os.path.basename(source), pattern) for pattern in _NEEDLESS)


def _configured_units(checkout: Path, database: Path) -> list[tuple[str, Flags]]:
    units = []
    for entry in compile_db.read(database):
        home = database.resolve().parent
        top = home if Path(entry.source).is_relative_to(home) else checkout
        name = Path(os.path.relpath(entry.source, top)).as_posix()
        if (
            name.startswith(_RUNTIME_FOLDERS)
            and name.endswith((".cpp", ".cc"))
            and not _is_needless(name)
            and not any(fnmatchcase(name, pattern) for pattern in _NOT_RUNTIME)
        ):
            if not os.path.isfile(entry.source):
                raise OpdepsError(
                    f"{entry.source} has not been generated; build the targets "
                    "ATEN_CPU_FILES_GEN_TARGET and generate-torch-sources, or the whole of PyTorch"
                )
            units += [(entry.source, each) for each in entry.flag_sets()]
    if not units:
        raise OpdepsError(f"{database} lists no source of {checkout}; check -p")
    return sorted(units, key=lambda unit: unit[0])


def _third_party_folders(checkout: Path, supplied: list[str]) -> list[str]:
    folders, missing = [], []
    for header, submodule in _THIRD_PARTY.items():
        own = [str(checkout / "third_party" / submodule)]
        candidates = own + supplied + sources.installed_header_folders()
        if found := [f for f in candidates if os.path.isfile(os.path.join(f, header))]:
            folders.append(found[0])
        else:
            missing.append((header, f"third_party/{submodule.partition('/')[0]}"))
    if missing:
        raise OpdepsError(
            f"{checkout} lacks these third-party headers: {', '.join(h for h, _ in missing)}\n"
            f"run `git submodule update --init {' '.join(m for _, m in missing)}` there, or name "
            "folders that have them: after `--`, as in `-- -I/path/to/include`, or for --runtime "
            "in the setting `runtime-flags`"
        )
    order = supplied + sources.installed_header_folders()
    return sorted(set(folders), key=lambda f: (order.index(f) if f in order else -1, f))


def _bare_units(checkout: Path, generated: Path, third_party: list[str]) -> list[tuple[str, Flags]]:
    build, lists = generated / "build", generate.source_lists(generated)
    if absent := [name for name in _LISTS if name not in lists]:
        raise OpdepsError(
            f"build_variables.bzl in {checkout} has no {', '.join(absent)}, so this version is not "
            "supported bare; configure a lite build with CMake and pass -p BUILD_DIR"
        )
    files = {checkout / name for group in _LISTS for name in lists[group]}
    files |= {
        file for pattern in _SOURCES + _USUALLY_EMPTY + _KERNELS for file in checkout.glob(pattern)
    }
    files |= {file for pattern in _GENERATED for file in build.glob(pattern)}
    kernels = {file for pattern in _KERNELS for file in checkout.glob(pattern)}
    kernels |= set(build.glob("aten/src/ATen/*CPUKernel*.cpp"))
    own = [*torch_install.checkout_folders(checkout, build)]
    own += [str(checkout / _QNNPACK / name) for name in ("include", "src", "deps/clog/include")]
    own += map(str, sorted(checkout.glob("third_party/miniz*")))
    own += map(str, checkout.glob("third_party/cpuinfo/deps/clog/include"))  # If QNNPACK has none.

    def unit_flags(file: Path) -> Flags:
        defines = _DEFINES + (_KERNEL_DEFINES if file in kernels else ())
        folders = [("-I", folder) for folder in own] + [("-idirafter", f) for f in third_party]
        return Flags([f"-D{define}" for define in defines], folders=folders)

    def order(file: Path) -> tuple[bool, Path]:
        return file.is_relative_to(build), file

    return [(str(f), unit_flags(f)) for f in sorted(files, key=order) if not _is_needless(str(f))]
