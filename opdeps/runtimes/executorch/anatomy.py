"""The components of a library that is built from ExecuTorch, and the clues to each one's bytes.

With logging, a function's messages name its file, though since 1.4 often without the folder.
"""

from mmap import mmap

from opdeps.core import parts
from opdeps.core.components import ComponentClue, Keeper
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.backends.backend import Backend
from opdeps.runtimes.executorch.backends.vulkan import names as vulkan
from opdeps.runtimes.executorch.backends.xnnpack import names as xnnpack
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.executorch.kernels.libraries import Library
from opdeps.runtimes.executorch.kernels.lookup import Kernels

_SELECT = "opdeps select"
_HOW = "Run `opdeps select` on your .pte files, and give CMake the one setting that it prints."
_EXTENSION = "executorch::extension::"


def _files(*stems: str) -> str:
    return rf"\b(?:{'|'.join(stems)})\.(?:cpp|cc|c|mm)$"


_ALWAYS = (
    ComponentClue(
        "C++ standard library",
        "The C++ library and the compiler's own helpers, where they are linked statically.",
        symbols=r"std::|__cxa_|__cxxabiv1::|__gxx_|_Unwind_|__unw_|libunwind::|__emutls_|__aarch64_",
        shared_symbols=r"__gnu_cxx::|operator$|__[a-z]+[sdt][fic]\d?$",
        texts=r"libcxxabi|^libunwind: ",
    ),
    ComponentClue(
        "ExecuTorch runtime",
        "It loads programs and runs them. `Module`, the data loaders and the tensors are in it.",
        symbols=r"executorch::(?:runtime|extension)::|executorch_flatbuffer::|et_pal_",
        shared_symbols=r"executorch::|flatbuffers::|flat_tensor_flatbuffer::|c10::",
        texts=_files(
            r"method(?:_meta)?|program(?:_validation)?|module|operator_registry|platform|runtime",
            r"tensor_(?:parser\w*|impl|ptr\w*|layout|util_portable)|\w+_data_(?:loader|map)",
        ),
    ),
    ComponentClue(
        "Thread pool",
        "pthreadpool and cpuinfo, which XNNPACK and the optimized kernels use.",
        symbols=rf"pthreadpool_|cpuinfo_|{_EXTENSION}(?:threadpool|cpuinfo)::",
        texts=_files(r"threadpool\w*|thread_parallel|cpuinfo_utils")
        + r"|^/proc/cpuinfo|^/sys/devices/system/cpu|cpuinfo is initialized| in cpuinfo: ",
    ),
    ComponentClue(
        "Java and Objective-C bindings",
        "The interface that an app calls from Java, Kotlin, Objective-C or Swift.",
        symbols=r"JNI_OnLoad|Java_org_pytorch_|facebook::jni::|executorch(?:_jni|::jni_helper)::"
        rf"|{_EXTENSION}\w*(?:Jni|JEValue|TensorHybrid)|(?:[-+]\[|OBJC_\w+\$_)?ExecuTorch"
        r"|\$s10ExecuTorch",
        shared_symbols=r"_JNIEnv::|_JavaVM::",
        texts=r"org/pytorch/executorch/|com/facebook/jni/|^ExecuTorch[A-Z]\w+$",
    ),
)

_FOR_THE_APP = (
    ComponentClue(
        "Developer tools",
        "ETDump, which records profiles and intermediate outputs, and bundled programs.",
        Keeper.USER,
        "-DEXECUTORCH_BUILD_DEVTOOLS=OFF",
        "Only profiling and debugging need them.",
        symbols=r"executorch::(?:etdump|bundled_program)::|flatcc_|etdump_",
        texts=_files(r"etdump_\w+|bundled_program"),
    ),
    ComponentClue(
        "Tokenizers",
        "The tokenizers for language models, with SentencePiece, protobuf, RE2, PCRE2, Abseil "
        "and a JSON parser.",
        Keeper.APP,
        f"{_SELECT} --assume no-llm",
        f"Only the app's own code can need them. If it does not: {_HOW} Add `--assume no-llm`.",
        assumption="no-llm",
        symbols=r"tokenizers::|sentencepiece::|re2::|Darts::|_?pcre2_|unicode_",
        shared_symbols=r"absl::|Absl|google::protobuf::|nlohmann::|scc_info_|descriptor_table_",
        texts=r"llm/tokenizers/|/(?:sentencepiece|re2|abseil-cpp)/|^sentencepiece\."
        + "|"
        + _files(r"\w*tokenizer\w*|tiktoken|token_decoder|\w+_regex|regex_lookahead"),
    ),
    ComponentClue(
        "LLM runner",
        "It generates text and transcribes speech, by running a program once for each token.",
        Keeper.APP,
        f"{_SELECT} --assume no-llm",
        f"Only the app's own code can need it. If it does not: {_HOW} Add `--assume no-llm`.",
        assumption="no-llm",
        symbols=rf"{_EXTENSION}(?:llm|asr)::|executorch_jni::ExecuTorch(?:Llm|Asr)"
        r"|Java_org_pytorch_executorch_extension_(?:llm|asr)|(?:[-+]\[|OBJC_\w+\$_)ExecuTorchLLM",
        texts=r"extension/(?:llm/(?:runner|sampler)|asr)/|org/pytorch/executorch/extension/llm|"
        + _files(r"(?:text|multimodal)_\w*(?:runner|prefiller)|llm_runner_helper"),
    ),
    ComponentClue(
        "Training",
        "The extension that trains a model on the device.",
        Keeper.APP,
        f"{_SELECT} --assume no-training",
        f"Only the app's own code can need it. If it does not: {_HOW} Add `--assume no-training`.",
        assumption="no-training",
        symbols=rf"{_EXTENSION}(?:training::|\w*(?:Training|SGD))",
        texts=r"org/pytorch/executorch/training|" + _files("training_module|sgd|state_dict_util"),
    ),
)

# What a backend has besides its class, its own namespace and its folder, by its name in programs.
_BACKENDS = {
    "XnnpackBackend": ComponentClue(
        "XNNPACK",
        "It runs delegated parts of a program on the CPU. KleidiAI is in it.",
        symbols=r"xnn_|fb_xnnpack::",
        shared_symbols="kai_",
        texts=r"^xnn_\w+$|" + _files(r"XNN\w+"),
        pruned_mark=xnnpack.LIST_START.encode(),
    ),
    "VulkanBackend": ComponentClue(
        "Vulkan",
        "It runs delegated parts of a program on the GPU, and has a shader for each variant of "
        "each of its operators.",
        symbols=r"vkcompute::|vkgraph::|volk[A-Z]|[vV]ma[A-Z]",
        shared_symbols=r"vk[A-Z]",
        pruned_mark=vulkan.LIST_START.encode(),
    ),
    "CoreMLBackend": ComponentClue(
        "Core ML",
        "It runs delegated parts of a program with Apple's Core ML.",
        symbols=r"executorchcoreml::|inmemoryfs::|(?:[-+]\[|OBJC_\w+\$_)ETCoreML",
        texts=r"^ETCoreML|^\[Core ML\]|" + _files("coreml_backend_delegate|objc_json_serde"),
    ),
    "MPSBackend": ComponentClue(
        "MPS",
        "It runs delegated parts of a program with Metal Performance Shaders.",
        symbols=r"mpsgraph::",
        texts=_files(r"MPS\w+"),
    ),
    "MLXBackend": ComponentClue(
        "MLX",
        "It runs delegated parts of a program on Apple's GPUs, with the MLX library.",
        symbols=r"mlx::|mlx_delegate::",
        shared_symbols=r"(?:MTL|NS|CA)::",
        texts=r"mlx/backend/|^\[metal::",
    ),
    "QnnBackend": ComponentClue(
        "QNN",
        "It runs delegated parts of a program on Qualcomm's processors.",
        symbols=r"QnnExecuTorch|qnn_delegate::",
        texts=r"\[Qnn ExecuTorch\]|backends/qualcomm/",
    ),
}


def _backend(backend: Backend) -> ComponentClue:
    word = backend.name.removesuffix("Backend")
    known = _BACKENDS.get(backend.name) or ComponentClue(word, "It runs delegated programs.")
    interface, folder = backend.interface or backend.name, word.lower()
    symbols = rf"executorch::backends::{folder}::|(?:\w+::)*{interface}::"
    pruned = ", and otherwise keeps only what they use" if backend.kinds else ""
    return known._replace(
        name=f"{known.name} backend",
        keeper=Keeper.PROGRAMS,
        setting=f"{_SELECT}, or -D{backend.option}=OFF",
        advice=f"{_HOW} That leaves it out if no program is delegated to it{pruned}. "
        f"With no selection, build with `-D{backend.option}=OFF`.",
        part=backend.part,
        is_internal=True,
        symbols="|".join(filter(None, (symbols, known.symbols))),
        texts="|".join(filter(None, (rf"backends/(?:apple/)?{folder}/", known.texts))),
        registered_as=backend.name,
    )


def _kernel_libraries(kernels: Kernels) -> list[ComponentClue]:
    operators: dict[str, set[str]] = {}
    for name in kernels.operators:
        for kernel in kernels.of(name):
            operators.setdefault(kernel.library, set()).add(name)

    def clue(library: Library, name: str, about: str, keeper: Keeper) -> ComponentClue:
        kept = "leaves it out if no program calls it"
        if keeper != Keeper.PROGRAMS:
            kept = "keeps only the operators and dtypes that they use"
        return ComponentClue(
            name,
            about,
            keeper,
            ", or ".join([_SELECT, *(f"-D{option}=OFF" for option in library.options[:1])]),
            f"{_HOW} That {kept}.",
            parts.kernel_library(library.name) if library.options else None,
            is_internal=True,
            texts=f"{library.sources}/" if library.options else "",
            operators=operators.get(library.name, set()),
        )

    portable, optimized, quantized, llm, torchao = (
        clue(library, f"{title} kernels", about, keeper)
        for library, title, about, keeper in (
            (libraries.PORTABLE, "Portable", "Plain C++ for each operator.", Keeper.OPERATORS),
            (libraries.OPTIMIZED, "Optimized", "Faster forms of some operators.", Keeper.USER),
            (libraries.QUANTIZED, "Quantized", "Operators on quantized data.", Keeper.OPERATORS),
            (libraries.LLM, "LLM", "Attention and caches for language models.", Keeper.PROGRAMS),
            (libraries.TORCHAO, "torchao", "Operators on weights of few bits.", Keeper.PROGRAMS),
        )
    )
    option = f"-D{libraries.OPTIMIZED.options[0]}=OFF"
    return [
        portable._replace(
            setting=f"{_SELECT} keeps only those in use",
            operators={*portable.operators, *operators.get(libraries.PRIMITIVE.name, ())},
            shared_symbols=r"torch::executor::",
        ),
        optimized._replace(
            setting=option,
            advice=f"They are a choice of speed: with `{option}`, portable kernels take their "
            "place. The LLM kernels need them, and have to go too. `opdeps select` keeps only the "
            "operators and dtypes that your programs use.",
            symbols=r"torch::executor::native::opt_|executorch::cpublas::",
            # Eigen's BLAS has Fortran's names.
            shared_symbols=r"Eigen::|pocketfft::|at::(?:vec|native::CPU_)|Sleef_|i?[sdcz][a-z2]{3,6}_$",
            texts=rf"{optimized.texts}|^opt_\w+_out$|" + _files("binary_ops"),
        ),
        quantized,
        llm._replace(shared_symbols=r"fht_|helper_(?:float|double)_|executorch::fast_hadamard"),
        torchao._replace(symbols="torchao::", texts=r"torchao/|^torchao::"),
        ComponentClue(
            "Your own kernels",
            "The operators that your sources register.",
            Keeper.OPERATORS,
            operators=operators.get(libraries.OWN, set()),
        ),
    ]


def has_pruned_backend(data: bytes | mmap) -> bool:
    """A build for programs that are delegated whole has no operator to know it by."""
    return any(data.find(each.pruned_mark) >= 0 for each in _BACKENDS.values() if each.pruned_mark)


def clues(kernels: Kernels) -> list[ComponentClue]:
    """In order of how likely they are to go."""
    backends = map(_backend, catalogue.BACKENDS)
    return [*_ALWAYS, *_kernel_libraries(kernels), *backends, *_FOR_THE_APP]
