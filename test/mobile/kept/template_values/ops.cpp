#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <algorithm>
#include <array>
using at::Tensor;
// g++ 12 rejects some of these; build with clang.
namespace {
using Fn = Tensor (*)(const Tensor&);
Tensor call(const char* name, const Tensor& x) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Tensor(const Tensor&)>().call(x);
}
template <size_t N> struct Name {
  char text[N]{};
  constexpr Name() = default;
  constexpr Name(const char (&s)[N]) { std::copy_n(s, N, text); }
};
struct Config { Fn run; };

Tensor nested_fn(const Tensor& x) { return x.sinh(); }
struct Outer { int n; struct { Config inner[2]; } middle; };
template <Outer o> Tensor run_nested(const Tensor& x) { return o.middle.inner[1].run(x); }
Tensor op_nested(const Tensor& x) {
  run_nested<Outer{1, {{{nullptr}, {nested_fn}}}}>(x);
  return x;
}

Tensor reference_fn(const Tensor& x) { return x.cosh(); }
Tensor apply(const Config& c, const Tensor& x) { return c.run(x); }
template <Config c> Tensor run_reference(const Tensor& x) { return apply(c, x); }
Tensor op_by_reference(const Tensor& x) {
  run_reference<Config{reference_fn}>(x);
  return x;
}

Tensor union_fn(const Tensor& x) { return x.tan(); }
union Either { int n; Fn run; };
template <Either e> Tensor run_union(const Tensor& x) { return e.run(x); }
Tensor op_union_member(const Tensor& x) {
  run_union<Either{.run = union_fn}>(x);
  return x;
}

struct Method { Tensor (Tensor::*run)() const; };
template <Method m> Tensor run_method(const Tensor& x) { return (x.*m.run)(); }
Tensor op_tensor_method(const Tensor& x) {
  run_method<Method{&Tensor::tanh}>(x);
  return x;
}

struct Base { virtual Tensor run(const Tensor& x) const { return x; } };
struct Derived : Base { Tensor run(const Tensor& x) const override { return x.asin(); } };
struct Slot { Tensor (Base::*run)(const Tensor&) const; };
template <Slot s> Tensor run_slot(const Base& b, const Tensor& x) { return (b.*s.run)(x); }
Tensor op_virtual_method(const Tensor& x) {
  run_slot<Slot{&Base::run}>(Derived{}, x);
  return x;
}

Tensor member_fn(const Tensor& x) { return x.acos(); }
struct Table { Fn forward, backward; };
const Table table{nullptr, member_fn};
struct Pick { Fn Table::*field; };
template <Pick p> Tensor run_pick(const Tensor& x) { return (table.*p.field)(x); }
Tensor op_data_member(const Tensor& x) {
  run_pick<Pick{&Table::backward}>(x);
  return x;
}

Tensor row_fn(const Tensor& x) { return x.atan(); }
constexpr Config rows[] = {{nullptr}, {row_fn}};
struct Cursor { const Config* row; };
template <Cursor c> Tensor run_row(const Tensor& x) { return c.row->run(x); }
Tensor op_pointer_into_table(const Tensor& x) {
  run_row<Cursor{&rows[1]}>(x);
  return x;
}

Tensor referred_fn(const Tensor& x) { return x.asinh(); }
struct Refers { Tensor (&run)(const Tensor&); };
template <Refers r> Tensor run_referred(const Tensor& x) { return r.run(x); }
Tensor op_function_reference(const Tensor& x) {
  run_referred<Refers{referred_fn}>(x);
  return x;
}

template <Config c> Tensor run_converted(const Tensor& x) { return c.run(x); }
Tensor op_converted_lambda(const Tensor& x) {
  run_converted<Config{[](const Tensor& t) { return t.acosh(); }}>(x);
  return x;
}

template <auto f> Tensor run_closure(const Tensor& x) { return std::function<Tensor(const Tensor&)>(f)(x); }
Tensor op_closure_value(const Tensor& x) {
  run_closure<[](const auto& t) { return t.atanh(); }>(x);
  return x;
}

Tensor pack_fn(const Tensor& x) { return x.erf(); }
template <Config... cs> void run_all(const Tensor& x) { (cs.run(x), ...); }
Tensor op_pack_fold(const Tensor& x) {
  run_all<Config{pack_fn}, Config{pack_fn}>(x);
  return x;
}

Tensor default_fn(const Tensor& x) { return x.erfc(); }
template <Config c = Config{default_fn}> struct Module { Tensor forward(const Tensor& x) { auto [run] = c; return run(x); } };
Tensor op_default_value(const Tensor& x) {
  Module<>().forward(x);
  return x;
}

Tensor copied_fn(const Tensor& x) { return x.erfinv(); }
template <Config c> struct Traits { static constexpr Config value = c; };
Tensor op_static_member_copy(const Tensor& x) {
  Traits<Config{copied_fn}>::value.run(x);
  return x;
}

Tensor constant_fn(const Tensor& x) { return x.lgamma(); }
Tensor op_integral_constant(const Tensor& x) {
  Config c = std::integral_constant<Config, Config{constant_fn}>{}; c.run(x);
  return x;
}

Tensor forwarded_fn(const Tensor& x) { return x.digamma(); }
template <const Config& c> Tensor run_inner(const Tensor& x) { return c.run(x); }
template <Config c> Tensor run_outer(const Tensor& x) { return run_inner<c>(x); }
Tensor op_reference_parameter(const Tensor& x) {
  run_outer<Config{forwarded_fn}>(x);
  return x;
}

Tensor field_fn(const Tensor& x) { return x.i0(); }
template <Fn f> Tensor run_pointer(const Tensor& x) { return f(x); }
template <Config c> Tensor run_field(const Tensor& x) { return run_pointer<c.run>(x); }
Tensor op_field_as_argument(const Tensor& x) {
  run_field<Config{field_fn}>(x);
  return x;
}

Tensor chosen_fn(const Tensor& x) { return x.sinc(); }
consteval std::array<Fn, 3> choose() { std::array<Fn, 3> a{}; a[2] = chosen_fn; return a; }
template <auto steps> void run_steps(const Tensor& x) { for (Fn f : steps) if (f) f(x); }
Tensor op_consteval_choice(const Tensor& x) {
  run_steps<choose()>(x);
  return x;
}

Tensor argument_fn(const Tensor& x) { return x.log2(); }
template <Config c> Tensor run_argument(const Tensor& x, Fn f = c.run) { return f(x); }
Tensor op_default_argument(const Tensor& x) {
  run_argument<Config{argument_fn}>(x);
  return x;
}

template <Name n> auto operator""_op() { return [](const Tensor& x) { return call(n.text, x); }; }
Tensor op_string_literal_operator(const Tensor& x) {
  "aten::log10"_op(x);
  return x;
}

template <size_t A, size_t B> constexpr auto join(Name<A> a, Name<B> b) {
  Name<A + B - 1> r; std::copy_n(a.text, A - 1, r.text); std::copy_n(b.text, B, r.text + A - 1); return r;
}
template <Name n> Tensor run_named(const Tensor& x) { return call(n.text, x); }
template <Name n> Tensor run_aten(const Tensor& x) { return run_named<join(Name("aten::"), n)>(x); }
Tensor op_string_joined(const Tensor& x) {
  run_aten<"log1p">(x);
  return x;
}

template <Name n> void run_list(const Tensor& x) { for (const char* p = n.text; *p; p += strlen(p) + 1) call(p, x); }
Tensor op_string_list(const Tensor& x) {
  run_list<"aten::neg\0aten::exp2\0">(x);
  return x;
}

template <std::array a> Tensor run_chars(const Tensor& x) { return call(std::string(a.data()).c_str(), x); }
Tensor op_string_array_view(const Tensor& x) {
  run_chars<std::to_array("aten::expm1")>(x);
  return x;
}

constexpr char based_name[] = "aten::frac";
struct Labelled { const char* name; };
struct Spec : Config, Labelled { unsigned : 3; int n : 4; };
template <Spec s> Tensor run_spec(const Tensor& x) { return call(s.name, x); }
Tensor op_string_in_base(const Tensor& x) {
  run_spec<Spec{{nullptr}, {based_name}, 1}>(x);
  return x;
}

std::string current_name = "aten::neg";
struct Setting { std::string* name; };
template <Setting s> void rename() { *s.name = "aten::trunc"; }
Tensor op_mutable_name(const Tensor& x) {
  rename<Setting{&current_name}>(); call(current_name.c_str(), x);
  return x;
}

struct Flags { float scale; bool fused; };
template <Flags f> Tensor run_flags(const Tensor& x) { if (f.scale > 0.5f && !f.fused) return x.ceil(); return x; }
Tensor op_flag_field(const Tensor& x) {
  run_flags<Flags{0.f, true}>(x); run_flags<Flags{1.f, false}>(x);
  return x;
}

struct Kernel { virtual Tensor run(const Tensor& x) const = 0; };
struct Special : Kernel { Tensor run(const Tensor& x) const override { return x.floor(); } };
constexpr Special special;
struct Uses { const Kernel* kernel; };
template <Uses u> Tensor run_object(const Tensor& x) { return u.kernel->run(x); }
Tensor op_object_pointer(const Tensor& x) {
  run_object<Uses{&special}>(x);
  return x;
}

// Names the same functions outright, so that none of their uses is left unexplained.
Tensor op_written_out(const Tensor& x) {
  nested_fn(x);
  reference_fn(x);
  union_fn(x);
  referred_fn(x);
  pack_fn(x);
  default_fn(x);
  copied_fn(x);
  constant_fn(x);
  forwarded_fn(x);
  field_fn(x);
  chosen_fn(x);
  argument_fn(x);
  return x;
}
}  // namespace

TORCH_LIBRARY(tv, m) {
  m.def("nested", op_nested);
  m.def("by_reference", op_by_reference);
  m.def("union_member", op_union_member);
  m.def("tensor_method", op_tensor_method);
  m.def("virtual_method", op_virtual_method);
  m.def("data_member", op_data_member);
  m.def("pointer_into_table", op_pointer_into_table);
  m.def("function_reference", op_function_reference);
  m.def("converted_lambda", op_converted_lambda);
  m.def("closure_value", op_closure_value);
  m.def("pack_fold", op_pack_fold);
  m.def("default_value", op_default_value);
  m.def("static_member_copy", op_static_member_copy);
  m.def("integral_constant", op_integral_constant);
  m.def("reference_parameter", op_reference_parameter);
  m.def("field_as_argument", op_field_as_argument);
  m.def("consteval_choice", op_consteval_choice);
  m.def("default_argument", op_default_argument);
  m.def("string_literal_operator", op_string_literal_operator);
  m.def("string_joined", op_string_joined);
  m.def("string_list", op_string_list);
  m.def("string_array_view", op_string_array_view);
  m.def("string_in_base", op_string_in_base);
  m.def("mutable_name", op_mutable_name);
  m.def("flag_field", op_flag_field);
  m.def("object_pointer", op_object_pointer);
  m.def("written_out", op_written_out);
}
