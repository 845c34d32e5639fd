// Branches, loops, the order of evaluation, and code that differs between builds.
EXACT(counted_loop) { string s; for (int i = 0; i < TWO; ++i) s += "a"; USE(s); }
EXACT(break_and_continue) { string s; for (int i : {0, 1, 2, 3}) { if (!i) continue; if (i > 2) break; s += "b"; } USE(s); }
EXACT(do_while) { string s; int i = 0; do s += "a"; while (++i < 3); USE(s); }
EXACT(fall_through) { string s; switch (TWO) { case 1: USE("decoy"); case 2: s += "a"; [[fallthrough]]; default: s += "b"; } USE(s); }
EXACT(if_with_initialiser) { if (string s = "a"; TWO == 2) USE(s); else USE("decoy"); }
EXACT(early_return) { if (TWO == 2) { USE("a"); return; } USE("decoy"); }
EXACT(short_circuit) { int n = 0; if (TWO == 2 || ++n) EXPECT(n == 0); }
WIDE(loop_over_a_size) { string s; for (int i = 0; i < graph.sizes_of(args[0])[0] / 4; ++i) s += "a"; USE(s); }
WIDE(endless_loop) { string s; for (;;) { s += "a"; if (s.size() > 2) break; } USE(s); }
WIDE(declaration_as_condition) { int i = 2; string s; for (; int left = i; --i) s += "a"; USE(s); if (!i) USE("b"); }
WIDE(condition_declared_each_round) { int i = 0; for (; int n = i + 1; ++i) { TEST(n == 1); if (i) break; } }
WIDE(effect_in_false_condition) { string s = "a"; do {} while (s = "b", false); USE(s); }
WIDE(switch_with_initialiser) {
  string s = "a";
  switch (s = "b"; TWO) { default: USE(s); }
}
WIDE(lookup_in_switch_initialiser) {
  switch (USE("b"); TWO) { default: break; }
}
WIDE(case_in_a_block) { string s = "a"; switch (TWO) { case 1: { s = "b"; case 2: s += "b"; } } USE(s); }
WIDE(jump) { string s = "a"; if (IS_BUFFER) goto end; s = "b"; end: USE(s); }
static void change_and_throw(string& s) { s = "b"; throw 1; }
WIDE(caught) { string s = "a"; try { change_and_throw(s); } catch (int) { USE(s); } }
WIDE(statement_expression) { string s = "a"; int n = ({ s = "b"; 1; }); USE(s); }
WIDE(loop_changes_items) { std::vector<string> v{"a"}; for (auto& s : v) s = "b"; USE(v[0]); }
static string repeated(int n) { return n ? "a" + repeated(n - 1) : ""; }
EXACT(recursion) { USE(repeated(TWO)); }

static int bump(int& n) { return ++n; }
static int bump_through(int* n) { return ++*n; }
static void use_first(int first, int) { TEST(first == 0); }
WIDE(order_of_arguments) { int n = 0; use_first(n, bump(n)); }
WIDE(order_with_a_pointer) { int n = 0; use_first(n * 2, bump_through(&n)); }
WIDE(order_of_operands) { int n = 0; TEST(n + bump(n) == 1); }
WIDE(order_of_compound_assignment) { int n = 0; n += bump(n); TEST(n == 1); }

#ifdef OTHER_BUILD
#define LETTER "b"
#define CONSTANT kB
#define MODE 1
#else
#define LETTER "a"
#define CONSTANT kA
#define MODE 0
#endif
constexpr const char* kA = "a";
constexpr const char* kB = "b";
constexpr int kMode = MODE;
enum Modes { kModeAsEnumerator = MODE };
enum ModesAgain { kModeFromConstant = kMode };
struct WithMode {
  int mode = MODE;
};
static void use_mode(int mode = MODE);
template <int mode> void use_mode_of_template() { if constexpr (mode) USE("a"); else USE("b"); }
static void use_mode(int mode) { TEST(mode); }
WIDE(varying_literal) { USE(LETTER); }
WIDE(varying_name_of_constant) { USE(CONSTANT); }
WIDE(varying_constant) { TEST(kMode); }
WIDE(varying_enumerator) { TEST(kModeAsEnumerator == 1); }
WIDE(enumerator_from_varying_constant) { TEST(kModeFromConstant == 1); }
WIDE(varying_default_of_field) { WithMode with; TEST(with.mode); }
WIDE(varying_default_argument) { use_mode(); }
WIDE(varying_template_argument) { use_mode_of_template<MODE>(); }
WIDE(template_argument_from_varying_constant) { use_mode_of_template<kMode>(); }
WIDE(skipped_statement) {
  string s = "a";
#ifdef OTHER_BUILD
  s += "b";
#endif
  USE(s);
}
EXACT(conditional_statement) {
  string s = "a";
#ifndef OTHER_BUILD
  s += "b";
#endif
  USE(s);
}
static const char* overloaded_letter(long) { return "a"; }
#ifdef OTHER_BUILD
static const char* overloaded_letter(int) { return "b"; }
#endif
WIDE(overload_in_another_build) { USE(overloaded_letter(1)); }
