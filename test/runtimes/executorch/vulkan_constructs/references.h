// References, pointers, lambdas and variables that outlive a call.
static void add_b(string& s) { s += "b"; }
static void add_b_twice(string& s) { add_b(s); add_b(s); }
static void add_b_through(string* s) { s->append("b"); }
static string& same(string& s) { return s; }
EXACT(out_parameter) { string s = "a"; add_b_twice(s); USE(s); }
static void use_own_result(string& s) { s += "b"; USE(s); }
EXACT(out_parameter_used_by_callee) { string s = "a"; use_own_result(s); }
EXACT(constant_reference) { const string s = "a"; const string& r = s; USE(r); }
WIDE(out_pointer) { string s = "a"; add_b_through(&s); USE(s); }
WIDE(reference_to_local) { string s = "a"; string& r = s; r = "b"; USE(s); }
WIDE(reference_sees_change) { string s = "a"; const string& r = s; s = "b"; USE(r); }
WIDE(pointer_sees_change) { string s; string* p = &s; p->assign("a"); s = "b"; USE(*p); }
WIDE(returned_reference) { string s = "a"; same(s) = "b"; USE(s); }
WIDE(chosen_reference) { string s = "a", t = "a"; (IS_BUFFER ? s : t) = "b"; USE(s); }
WIDE(rvalue_reference) { string s; string&& r = std::move(s); s = "a"; r = "b"; USE(s); }
static void set_one(int&& n) { n = 1; }
WIDE(rvalue_parameter) { int n = 0; set_one(std::move(n)); TEST(n); }
static void write_then_read(const string& in, string& out) { out = "b"; USE(in); }
WIDE(aliased_parameters) { string s = "a"; write_then_read(s, s); }
static void write_list_then_read(const string& in, std::vector<string>& out) { out[0] = "b"; USE(in); }
WIDE(item_aliases_list) { std::vector<string> v{"a"}; write_list_then_read(v[0], v); }
static void write_both(string& s, string& t) { s = "a"; t = "b"; USE(s); }
WIDE(aliased_outputs) { string s; write_both(s, s); }
WIDE(aliased_through_reference) { string s; string& r = s; write_both(s, r); }
static void cast_const_away(const string& s) { const_cast<string&>(s) = "b"; }
WHOLE(const_cast_away) { string s = "a"; cast_const_away(s); USE(s); }
static void point_to(const Named*& p, const Named& to) { p = &to; }
WIDE(reference_to_pointer) { Named a{"a"}, b{"b"}; const Named* p = &a; point_to(p, b); USE(p->name); }

static const string kGlobal = "ab";
static string global = "a";
template <int n> constexpr int kTwice = 2 * n;
EXACT(constant_global) { USE(kGlobal); }
EXACT(constant_static) { static const string s = "a"; USE(s); }
EXACT(variable_template) { TEST(kTwice<1> == 2); }
WIDE(changing_global) { USE(global); global = "b"; }
WIDE(changing_static) { static int calls = 0; TEST(calls++); }
WIDE(static_from_first_call) { static const string s = IS_BUFFER ? "a" : "b"; USE(s); }
static void write_global_too(string& s) { s = "a"; global = "b"; USE(s); }
WIDE(parameter_aliases_global) { write_global_too(global); }

EXACT(lambda_reads) { const string s = "a"; auto f = [&] { USE(s + "b"); }; f(); }
EXACT(lambda_in_algorithm) { std::for_each(args.begin(), args.end(), [](int) { USE("a"); }); }
WIDE(lambda_writes) { string s = "a"; auto f = [&] { s = "b"; }; s = "a"; f(); USE(s); }
WIDE(lambda_returns) { USE([&] { return IS_BUFFER ? "a" : "b"; }()); }
WIDE(lambda_sees_change) { string s = "a"; auto f = [&] { USE(s); }; s = "b"; f(); }
WIDE(mutable_lambda) { string s; auto f = [s]() mutable { s += "a"; USE(s); }; f(); f(); }
WIDE(renamed_capture) { string s = "a"; auto f = [&r = s] { r = "b"; }; f(); USE(s); }
EXACT(moved_into_capture) { string s = "a"; auto f = [t = std::move(s)] { USE(t); }; f(); }
EXACT(lookup_in_capture) { auto f = [shader = USE("a")] {}; }
WIDE(pointer_in_capture) { string s = "a"; [p = &s] { *p = "b"; }(); USE(s); }
WIDE(counter_in_capture) { auto f = [n = 0]() mutable { TEST(n++); }; f(); f(); }
WIDE(capture_beside_a_jump) { goto next; next: auto f = [shader = USE("a")] {}; }
WIDE(lambda_parameter_aliases) { string s; auto f = [&](string& r) { r = "a"; s = "b"; USE(r); }; f(s); }
WIDE(generic_lambda) { string s = "a"; auto f = [](auto& r) { add_b(r); USE(r); }; f(s); USE(s + "a"); }
struct Renamed { string label; };
WIDE(generic_lambda_writes_field) { Renamed n{"a"}; [](auto& r) { r.label = "b"; }(n); USE(n.label); }
WIDE(standard_function) { string s = "a"; std::function<void(string&)> f = add_b; f(s); USE(s); }
WIDE(bound_reference) { string s = "a"; std::bind(add_b, std::ref(s))(); USE(s); }
static void use_a() { USE("a"); }
static void use_b() { USE("b"); }
EXACT(function_pointer) { (IS_BUFFER ? use_a : use_b)(); }
template <typename T> void forward_to_add_b(T&& s) { add_b(std::forward<T>(s)); }
WIDE(forwarded) { string s = "a"; forward_to_add_b(s); USE(s); }
template <typename T> string letter_of() { if constexpr (std::is_same_v<T, int>) return "a"; else return "b"; }
EXACT(function_template) { USE(letter_of<int>() + letter_of<char>()); }
template <typename... Pieces> string joined(Pieces... pieces) { return (string() + ... + pieces); }
EXACT(fold_expression) { USE(joined("a", "b")); }
static void use_default(const string& s = "ab") { USE(s); }
EXACT(default_argument) { use_default(); }
static const char* text_of(const string& s) { return s.c_str(); }
WIDE(returned_view_of_edited) { string s = "a"; const char* p = text_of(s); s[0] = 'b'; USE(p); }
WIDE(moved_by_cast) { std::vector<int> v{1}; auto w = static_cast<std::vector<int>&&>(v); TEST(v.empty()); }
static void use_after_hook(const string& s, std::function<void()> hook) { hook(); USE(s); }
WIDE(hook_changes_argument) { string s = "a"; use_after_hook(s + "", [] {}); use_after_hook(s, [&] { s = "b"; }); }
WIDE(default_of_lambda) { [](const vkapi::ShaderInfo& = USE("a")) {}(); }
WIDE(exchanged) { int n = 0; std::exchange(n, 1); TEST(n); }
