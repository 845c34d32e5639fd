"""A small library with ExecuTorch's names and habits, in which each component has a known size."""

import native

UNIT = 20_000
# In units. Each function keeps a table of its own, which no name or string gives away.
UNITS = {
    "ExecuTorch runtime": 1,
    "XNNPACK backend": 2,
    "Vulkan backend": 3,
    "Tokenizers": 4,
    "Portable kernels": 5 + 6,
    "Quantized kernels": 7,
    "[no name]": 8,
}
ONLY_EXPORTED_UNITS, SHADERS = 9, 3


def spirv(seed, count=500):
    """The words of a module with two functions."""

    def op(code, *operands):
        return [(len(operands) + 1) << 16 | code, *operands]

    words = [0x07230203, 0x00010000, 0, count + 10, 0, *op(17, 1), *op(14, 0, 1)]
    words += op(43, 1, 2, 0x00010038)  # A constant that looks like the end of a function.
    for _ in range(2):
        words += op(54, 1, 2, 0, 3) + op(248, 4)
        words += [word for result in range(count) for word in op(128, 5, result, seed, 6)]
        words += op(253) + op(56)
    return words


SHADER_BYTES = SHADERS * 4 * len(spirv(0))
_HEADER = f"""
    #define APART __attribute__((noinline))
    #define EXPORT __attribute__((visibility("default")))
    #define KEEP(N) APART static int keep##N(int i) \\
        {{ static const unsigned char table[{UNIT} * N] = {{N}}; return table[i]; }}
    extern "C" int puts(const char*);
    extern volatile int sink;
    struct Kernel {{ const char* name; int (*run)(int); }};
    struct Backend {{ virtual int run(int) = 0; }};
    namespace executorch::runtime {{
      int load(int); int add(const char*, const void*); int add(const Kernel*, int);
    }}
    using executorch::runtime::add;
    using executorch::runtime::load;
"""
_ARRAYS = "".join(
    f"static const unsigned m{n}[] = {{{','.join(map(str, spirv(n)))}}};\n" for n in range(SHADERS)
)
SOURCES = {
    "runtime": """
        volatile int sink;
        const void* volatile registered;
        KEEP(1)
        namespace executorch::runtime {
          int load(int i) { return puts("method.cpp") + keep1(i); }
          int add(const char* name, const void* it) { registered = it; return puts(name); }
          int add(const Kernel* kernels, int count) { registered = kernels; return count; }
        }""",
    "xnnpack": """
        KEEP(2)
        namespace { struct Cpu : Backend { int run(int i) { return keep2(i) + load(i); } } cpu; }
        static int started = add("XnnpackBackend", &cpu);""",
    "vulkan": f"""
        KEEP(3)
        namespace vkcompute {{ APART int add_shader(const unsigned* words) {{
          return puts("/src/backends/vulkan/runtime/Shader.cpp") + keep3(words[sink]); }} }}
        {_ARRAYS}
        static int started = {" + ".join(f"vkcompute::add_shader(m{n})" for n in range(SHADERS))};
    """,
    "kernels": """
        KEEP(5) KEEP(6) KEEP(7)
        static int relu(int i) { return keep5(i) + load(i); }
        static int topk(int i) { return keep6(i) + 1; }
        static int quantized(int i) { return keep7(i) + 2; }
        static const Kernel all[] = {{"aten::relu.out", relu}, {"aten::topk.values", topk},
                                     {"quantized_decomposed::add.out", quantized}};
        static int started = add(all, 3);""",
    "tokenizers": """
        KEEP(4)
        namespace re2 { APART int match(int i) { return keep4(i) + 1; } }
        namespace tokenizers { EXPORT int encode(int i) { return re2::match(i) + load(i); } }""",
    "unused": """KEEP(9) extern "C" EXPORT int xnn_unused(int i) { return keep9(i) + 1; }""",
    "app": """KEEP(8) extern "C" EXPORT int run(int i) {
        return keep8(i) + load(i) + puts("MPSBackend"); }""",
}
FLAGS = ("-std=c++17", "-O1", "-g0", "-fPIC", "-fvisibility=hidden", "-fno-rtti", "-fno-exceptions")
FLAGS += ("-ffunction-sections", "-fdata-sections", "-fno-optimize-sibling-calls")


def link(project, output, *flags, without=()):
    """Build it for the host."""
    for name, text in SOURCES.items():
        project.write(f"{name}.cpp", _HEADER + text)
    sources = [f"{name}.cpp" for name in SOURCES if name not in without]
    options = ("-shared", "-Wl,--gc-sections", *FLAGS, *flags)
    native.call("gcc", *options, *sources, "-o", output, cwd=project.root)


def objects(project, target, *flags):
    """Compile the sources that `link` wrote for another target."""
    for name in SOURCES:
        words = ("-target", target, *FLAGS, *flags, "-c", f"{name}.cpp", "-o", f"{name}.o")
        native.zig("cc", *words, cwd=project.root)
    return [f"{name}.o" for name in SOURCES]
