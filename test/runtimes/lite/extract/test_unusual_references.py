"""Calls that hide in a type, or behind the name of a symbol."""

import pytest
from harness import TESTS, Project

pytestmark = pytest.mark.xdist_group("unusual_references")

# In both tables, RUN calls aten::sin, and each $ is replaced by the case's name.
RUNS = {
    "sizeof_array": ("", "(void)sizeof(float[(RUN, 1)]);"),
    "sizeof_inner_length": ("", "(void)sizeof(float[2][(RUN, 1)]);"),
    "sizeof_expression": ("", "int n = 1; float a[2][n]; (void)sizeof(a[(RUN, 0)]);"),
    "typeof": ("", "int n = 1; float a[2][n]; __typeof__(a[(RUN, 0)])* p;"),
    "pointer_to_array": ("", "float (*p)[(RUN, 1)] = nullptr;"),
    "static_pointer": ("", "static float (*p)[(RUN, 1)];"),
    "returned_pointer": ("", "float (*(*p)())[(RUN, 1)];"),
    "cast": ("", "(void)(float (*)[(RUN, 1)]) nullptr;"),
    "named_cast": ("", "(void)static_cast<float (*)[(RUN, 1)]>(nullptr);"),
    "typedef": ("", "typedef float (*Rows)[(RUN, 1)];"),
    "using": ("", "using Rows = float (*[2])[(RUN, 1)];"),
    "parameter": ("void f$(float (*)[(RUN, 1)]) {}", "f$(nullptr);"),
    "array_parameter": ("void f$(float a[(RUN, 1)]) {}", "f$(nullptr);"),
    "template_instance": (
        "template <class T> int f$() { return sizeof(T[(RUN, 1)]); }",
        "f$<int>();",
    ),
    "typeid": ("struct S$ { virtual ~S$(); }; S$* s$;", "(void)typeid(*(RUN, s$));"),
    "ifunc": (
        'extern "C" { static void b$() { RUN; } static auto r$() { return &b$; }'
        'void f$() __attribute__((ifunc("r$"))); }',
        "f$();",
    ),
    "alias_of_static": (
        'extern "C" { static void b$() { RUN; } [[gnu::alias("b$")]] void f$(); }',
        "f$();",
    ),
    "alias_of_alias": (
        'extern "C" { void b$() { RUN; } void c$() __attribute__((alias("b$")));'
        'void f$() __attribute__((alias("c$"))); }',
        "f$();",
    ),
    "weakref": (
        'extern "C" void elsewhere(); static void f$() __attribute__((weakref("elsewhere")));',
        "f$();",
    ),
    "variable_alias": (
        'extern "C" { void (*v$)() = [] { RUN; };'
        'extern void (*f$)() __attribute__((alias("v$"))); }',
        "f$();",
    ),
    "label": ('void f$() asm("elsewhere");', "f$();"),
    "label_of_static": (
        'static void b$() asm("f$"); static void b$() { RUN; } extern "C" void f$();',
        "f$();",
    ),
    "weak_pragma": (
        'extern "C" void b$() { RUN; }\n#pragma weak f$ = b$\n',
        "f$();",
    ),
    "assembly": ('extern "C" void b$() { RUN; }', 'asm volatile("nop\\n\\tcall b$");'),
    "assembly_alias": ('extern "C" { void b$() { RUN; } void f$(); } asm(".set f$, b$");', "f$();"),
    "undeclared_in_assembly": ("", 'asm volatile("call _Z7farawayv");'),
    "undeclared_in_assembly_alias": ('void f$() asm("f$"); asm("f$: jmp _Z7farawayv");', "f$();"),
    "cleanup": (
        "int alias(int); void b$(int*) { RUN; }",
        "int n __attribute__((cleanup(b$))) = sizeof(alias(1));",
    ),
}
DOES_NOT_RUN = {
    "plain_assembly": ("", 'asm volatile("nop\\n\\tcall abort");'),
    "constant_size": ("", "(void)sizeof(float[sizeof(RUN)]);"),
    "constant_type": ("", "decltype(RUN)* p = (decltype(RUN)*) nullptr;"),
    "constant_parameter": ("void f$(decltype(RUN)*) {}", "f$(nullptr);"),
    "other_alias": (
        'extern "C" { void b$() { RUN; } void c$() {} void f$() __attribute__((alias("c$"))); }',
        "f$();",
    ),
}
COMMON = "#include <typeinfo>\nextern const Tensor* input;\n#define RUN input->sin()\n"
ELSEWHERE = 'const Tensor* input; extern "C" void elsewhere() { RUN; } void faraway() { RUN; }'
KERNEL = """
Tensor op$(const Tensor& x) {{ {} return x; }}
"""


@pytest.fixture(scope="module")
def edges(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("unusual"), cache_dir, TESTS / "stand_in_torch")
    cases = (RUNS | DOES_NOT_RUN).items()
    code = ((outside + KERNEL.format(body)).replace("$", name) for name, (outside, body) in cases)
    registrations = "".join(f'm.def("{name}", &op{name});' for name, _ in cases)
    project.source(f"{COMMON}{''.join(code)} TORCH_LIBRARY(ns, m) {{ {registrations} }}")
    project.source(COMMON + ELSEWHERE, "src/elsewhere.cpp")
    run = project.analyze()
    assert run.code == 0, run.stderr
    return run.edges


@pytest.mark.parametrize("name", RUNS | DOES_NOT_RUN)
def test_a_kernel_calls_exactly_what_can_run(edges, name):
    assert edges[f"ns::{name}"] == ({"aten::sin"} if name in RUNS else set())


@pytest.mark.stand_in_torch
def test_a_resolver_runs_when_the_library_is_loaded(project):
    project.source(
        """
        extern "C" {
        static void body() {}
        static auto pick() { Tensor().sin(); return &body; }
        void never_called() __attribute__((ifunc("pick")));
        }
        TORCH_LIBRARY(ns, m) { m.def("op", [](Tensor x) { return x; }); }
        """
    )
    assert "aten::sin" in project.analyze().edges["__BASE__"]


@pytest.mark.stand_in_torch
@pytest.mark.parametrize(
    "hook",
    [
        'extern "C" void hook() __attribute__((alias("made_by_assembler")));',
        'void hook() { asm("call _Z7nowherev"); }',
    ],
)
def test_the_name_of_an_unknown_symbol_is_unresolved(project, hook):
    project.source(
        hook + 'TORCH_LIBRARY(ns, m) { m.def("op", [](Tensor x) { hook(); return x; }); }'
    )
    assert project.analyze().unresolved == {"ns::op"}
