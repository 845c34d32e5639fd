"""The interpreter behind XNNPACK's table, on small pieces of C.

Each piece is the body of `entry(int x)`, which is run with 1. It has to reach `needed`, whichever
way its directives go. Unless it is marked as loose, it must not reach `unneeded`.
"""

import pytest

from opdeps.cxx.parsing import parse
from opdeps.cxx.project.layout import Layout
from opdeps.runtimes.executorch.backends.xnnpack.analysis import planning
from opdeps.runtimes.executorch.backends.xnnpack.analysis.interpreter import Code, Interpreter

PRELUDE = """
#define XNN_ARCH_X86 0
int needed(void) { return 0; }
int unneeded(void) { return 0; }
int unknown(void);
void change(int*);
int same(int x) { return x; }
void choose(int x) { if (x == 1) needed(); else unneeded(); }
int (*const table[])(void) = {needed};
int count_down(int x) { return x ? count_down(unknown()) : needed(); }
"""
EXACT = {
    "if": "if (x == 1) needed(); else unneeded();",
    "argument and result": "choose(same(x));",
    "switch": "switch (x) { case 0: unneeded(); case 1: needed(); break; default: unneeded(); }",
    "fallthrough": "switch (x) { case 0: unneeded(); case 1: unknown(); case 2: needed(); }",
    "no case": "switch (x) { case 0: unneeded(); return; } needed();",
    "default first": "switch (x) { default: needed(); break; case 0: unneeded(); }",
    "either way": "int y = unknown() ? 2 : 3; if (y == 3) needed(); if (y == 4) unneeded();",
    "short circuit": "if (x == 0 && unneeded()) return; if (x || unneeded()) needed();",
    "bits": "int f = unknown() & 6; if (f & 2) needed(); if ((f | x) & 8) unneeded();",
    "truth": "_Bool b = x << 3; if (b == 1) needed(); else unneeded();",
    "goto": "if (x) goto end; unneeded(); end: needed();",
    "value at a label": "if (unknown()) goto end; x = 2; end: if (x == 1) needed();",
    "later pass": "for (int i = 0; i < 3; i++) { if (x == 2) needed(); x = 2; }",
    "no pass": "while (unknown()) x = 2; if (x == 1) needed();",
    "break": "for (;;) { if (x == 1) break; unneeded(); } needed();",
    "macro": "do { if (x == 1) { needed(); return; } } while (0); unneeded();",
    "continue in a macro": "do { if (unknown()) continue; return; } while (0); needed();",
    "break in a macro": "do { if (x) break; unneeded(); return; } while (0); needed();",
    "unreachable": "if (x != 1) unneeded(); else needed(); __builtin_unreachable(); unneeded();",
    "address": "int* p = &x; *p = 2; if (x == 2) needed();",
    "out parameter": "change(&x); if (x == 2) needed();",
    "increment": "x++; if (x == 2) needed();",
    "static": "static int seen = 0; if (seen) needed(); seen = 1;",
    "narrowing": "unsigned char c = x << 8; if (!c) needed();",
    "unsigned": "unsigned u = -1; if (u > 5) needed();",
    "size": "if (sizeof(void*) == 4) needed();",
    "pointer": "int (*f)(void) = x ? needed : unneeded; f();",
    "table": "table[unknown()]();",
    "recursion": "count_down(x);",
    "skipped call": "\n#ifdef OTHER_BUILD\nchoose(x);\n#endif\n",
    "skipped assignment": "\n#ifdef OTHER_BUILD\nx = 2;\n#endif\nif (x == 2) needed();",
    "parsed assignment": "\n#ifndef OTHER_BUILD\nx = 2;\n#endif\nif (x == 1) needed();",
    "parsed return": "\n#ifndef OTHER_BUILD\nreturn;\n#endif\nneeded();",
    "skipped goto": "\n#ifdef OTHER_BUILD\ngoto end;\n#endif\nreturn; end: needed();",
    "skipped half of an if": "\n#ifdef OTHER_BUILD\nif (x) {} else\n#endif\n{ return; } needed();",
    "wide number": "unsigned long long f = 0x100000000ULL; if (f != 0) needed();",
    "overflow": "unsigned m = 0x80000000u; if (!(m << x)) needed();",
    "size of an array": "int a[needed() + 1];",
    "half an if": "\n#ifndef OTHER_BUILD\nif (x) { unknown(); } else\n#endif\n{ needed(); }",
}
LOOSE = {
    "goto back": "again: if (x == 2) needed(); x = 2; if (unknown()) goto again;",
    "case in a loop": "switch (x) { case 0: while (unknown()) { case 1: needed(); } }",
    "statement in an expression": "(void)({ x = 2; }); if (x == 2) needed();",
    "two openings": "\n#ifndef OTHER_BUILD\n{\n#else\nif (needed()) {\n#endif\n}",
    "setting": "if (XNN_ARCH_X86) needed();",
    "skipped operand": "if (x == 0\n#ifdef OTHER_BUILD\n|| x == 1\n#endif\n) needed();",
    "skipped case": "switch (x) {\n#ifdef OTHER_BUILD\ncase 1:\n#endif\ncase 2: needed(); }",
    "parsed case": "switch (x) {\n#ifndef OTHER_BUILD\ncase 1: break;\n#endif\ndefault:needed();}",
}
IN_CXX = {
    "reference": "int& y = x; y = 2; if (x == 2) needed();",
    "reference argument": "void set(int&); set(x); if (x == 2) needed();",
    "lambda": "[&] { x = 2; }(); if (x == 2) needed();",
    "either variable": "int y; (unknown() ? x : y) = 2; if (x == 2) needed();",
    "default argument": "with_default();",
    "method": "Hidden::call();",
    "template": "Caller<int>::call();",
}
CXX_PRELUDE = """
template <class T> struct Caller { static void call() { needed(); } };
namespace { struct Hidden { static void call() { needed(); } }; }
void with_default(int = needed()) {}
"""


def either(other, parsed=""):
    return f"\n#ifdef OTHER_BUILD\n{other}\n#else\n{parsed}\n#endif\n"


# Each has the text of a header, and a body. Only the two together reach `needed`.
WITH_HEADER = {
    "skipped definition": (either("static void helper(void) { needed(); }"), either("helper();")),
    "other definition": (
        either("static void helper(void) { needed(); }", "static void helper(void) {}"),
        "helper();",
    ),
    "other result": (
        either("static int pick(void) { return 1; }", "static int pick(void) { return 0; }"),
        "if (pick()) needed();",
    ),
    "other number": (either("#define USE 1", "#define USE 0"), "if (USE) needed();"),
    "other macro": (either("#define GO() needed()", "#define GO()"), "GO();"),
    "other exit": (either("#define STOP()", "#define STOP() return"), "STOP(); needed();"),
    "macro in skipped code": ("#define GO() needed()", either("GO();")),
    "function in skipped code": ("static void helper(void) { needed(); }", either("helper();")),
    "assignment in a macro": ("#define SET(v) v = 2", either("SET(x);") + "if (x == 2) needed();"),
    "cleanup": ("static void done(int* p) { needed(); }", "int y __attribute__((cleanup(done)));"),
}


def reached(tmp_path, body, suffix=".c", prelude=""):
    source = tmp_path / f"piece{suffix}"
    source.write_text(f"{PRELUDE}\n{prelude}\nvoid entry(int x) {{ {body} }}\n")
    unit = parse.read_unit(str(source), [], "piece", Layout(str(tmp_path)), planning.EXTRACTOR)
    assert unit.failures == []
    interpreter = Interpreter(Code([unit.details]))
    interpreter.call("entry", [{1: 1}], 1, ())
    return interpreter.reached.keys() & {"needed", "unneeded"}


@pytest.mark.parametrize("name", EXACT)
def test_it_reaches_what_can_run_and_no_more(tmp_path, name):
    assert reached(tmp_path, EXACT[name]) == {"needed"}


@pytest.mark.parametrize("name", LOOSE)
def test_where_it_has_no_rule_anything_can_run(tmp_path, name):
    assert "needed" in reached(tmp_path, LOOSE[name])


@pytest.mark.parametrize("name", IN_CXX)
def test_it_allows_for_what_cxx_adds(tmp_path, name):
    assert "needed" in reached(tmp_path, IN_CXX[name], ".cc", CXX_PRELUDE)


def test_code_that_cannot_run_reaches_nothing(tmp_path):
    assert reached(tmp_path, "if (x == 2) { needed(); table[0](); }") == set()


@pytest.mark.parametrize("name", WITH_HEADER)
@pytest.mark.parametrize("is_included", [True, False], ids=["included", "in the source"])
def test_every_definition_of_a_function_or_a_macro_counts(tmp_path, name, is_included):
    prelude, body = WITH_HEADER[name]
    if is_included:
        (tmp_path / "piece.inc").write_text(prelude)
        prelude = '#include "piece.inc"'
    assert reached(tmp_path, body, prelude=prelude) == {"needed"}
    assert reached(tmp_path, "", prelude=prelude) == set()


def test_skipped_code_can_call_a_function_by_a_name_that_a_macro_makes(tmp_path):
    prelude = "static void pasted_name(void) { needed(); }"
    assert reached(tmp_path, either("CALL(pasted, name);"), prelude=prelude) == {"needed"}
