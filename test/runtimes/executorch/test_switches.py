"""Which cases a call of a kernel keeps, for each way of getting a dtype to a switch.

Each kernel is called with `a` as Half, `b` as Long, `out` as Int, the scalar 0.5, no optional
tensor, the dtype Short and a list of Byte and Char. Where there is no rule, every case must stay.
"""

import pytest
from harness import Project

from opdeps import api
from opdeps.core import dtypes
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.programs.calls import KernelCall
from opdeps.runtimes.executorch.programs.values import DOUBLE, LONG, Items, Scalar, Tensor

pytestmark = pytest.mark.xdist_group("switches")

ALL = "Byte Char Short Int Long Half Float Double"
COMMON = """
#include <executorch/extension/kernel_util/make_boxed_from_unboxed_functor.h>
#include <executorch/runtime/kernel/kernel_includes.h>
#include <algorithm>
#include <csetjmp>
#include <cstdarg>
#include <functional>
#include <memory>
#include <tuple>
using namespace executorch::aten;
using namespace executorch::runtime;
using Type = ScalarType;
#define ON(dtype) ET_SWITCH_REALH_TYPES(dtype, ctx, "tag", T, [&] {})
#define FLOATS(dtype) ET_SWITCH_FLOATH_TYPES(dtype, ctx, "floats", T, [&] {})
void in_other_unit(KernelRuntimeContext& ctx, const Tensor& tensor);
void reads_elsewhere(Tensor& tensor);
void replaces_elsewhere(Tensor& tensor, const Tensor& other);
void chooses_elsewhere(const Tensor& tensor, Type& type);
void points_elsewhere(const Tensor& tensor, Type* type);
"""
OTHER_UNIT = """
void in_other_unit(KernelRuntimeContext& ctx, const Tensor& tensor) { ON(tensor.scalar_type()); }
void reads_elsewhere(Tensor& tensor) { (void)tensor.numel(); }
void replaces_elsewhere(Tensor& tensor, const Tensor& other) { tensor = other; }
void chooses_elsewhere(const Tensor& tensor, Type& type) { type = tensor.scalar_type(); }
void points_elsewhere(const Tensor& tensor, Type* type) { *type = tensor.scalar_type(); }
Type weak_choice() { return Type::Long; }
void weak_hook(KernelRuntimeContext& ctx) { ON(Type::Long); }
void weak_setter(Type& type) { type = Type::Long; }
extern "C" Type weak_by_pragma() { return Type::Long; }
extern "C" void in_c(KernelRuntimeContext& ctx, const Tensor& t) { ON(t.scalar_type()); }
"""
# C tests a pointer as it is, with no conversion to bool.
C_UNIT = """
_Bool given_by_if(const _Bool* flag) { if (flag) return 1; return 0; }
_Bool given_by_not(const _Bool* flag) { if (!flag) return 0; return 1; }
_Bool given_by_and(const _Bool* flag) { if (*flag == 0 && flag) return 1; return 0; }
"""
HELPERS = """
__attribute__((weak)) Type weak_choice() { return Type::Byte; }
[[gnu::weak]] void weak_hook(KernelRuntimeContext&);
void weak_hook(KernelRuntimeContext&) {}
ET_WEAK void weak_setter(Type&) {}
#pragma weak weak_by_pragma
extern "C" Type weak_by_pragma() { return Type::Byte; }
extern "C" {
bool given_by_if(const bool*), given_by_not(const bool*), given_by_and(const bool*);
void (*callback)(KernelRuntimeContext&, Type) = [](auto& ctx, Type type) { ON(type); };
extern void (*callback_alias)(KernelRuntimeContext&, Type) __attribute__((alias("callback")));
}
namespace {
Type widened(Type type) { return type == Type::Half ? Type::Float : type; }
Type by_table(Type type) {
  switch (type) {
    case Type::Byte: case Type::Half: return Type::Double;
    case Type::Long: break;
    default: return Type::Char;
  }
  return Type::Short;
}
void overwrite(Type& type) { type = Type::Double; }
void overwrite_through(Type& type) { overwrite(type); }
Type& same(Type& type) { return type; }
void on_tensor(KernelRuntimeContext& ctx, const Tensor& t) { ON(t.scalar_type()); }
void on_tensor_too(KernelRuntimeContext& ctx, const Tensor& t) { ON(t.scalar_type()); }
void (*const kTable[])(KernelRuntimeContext&, const Tensor&) = {on_tensor_too};
template <typename... Pairs> void on_each(KernelRuntimeContext& ctx, Pairs... pairs) {
  (on_tensor(ctx, *pairs.first), ...);
}
void swapping(KernelRuntimeContext& ctx, const Tensor& x, const Tensor& y) {
  if (x.numel() < y.numel()) return swapping(ctx, y, x);
  ON(x.scalar_type());
}
void odd(KernelRuntimeContext& ctx, Type type, int n);
void even(KernelRuntimeContext& ctx, Type type, int n) {
  ON(type);
  if (n) odd(ctx, type, n - 1);
}
void odd(KernelRuntimeContext& ctx, Type, int n) { even(ctx, Type(n), n); }
struct OnExit { KernelRuntimeContext& ctx; Type type; ~OnExit() { ON(type); } };
struct Base { virtual void run(KernelRuntimeContext&, Type) {} virtual ~Base() = default; };
struct Derived : Base { void run(KernelRuntimeContext& ctx, Type type) override { ON(type); } };
struct Made { Made(KernelRuntimeContext& ctx, Type type) { ON(type); } };
struct Functor { KernelRuntimeContext& ctx; void operator()(Type type) const { ON(type); } };
struct Holder { Type& type; Holder(Type& given) : type(given) {} };
Type global_type = Type::Half;
struct Plan { Type second; int size; Type first = Type::Char; };
struct Nested { Plan plan; const Tensor& tensor; };
struct Viewed { const Type& type; };
struct Loose { mutable Type type; };
struct Knot { Type type; Type* self = &type; };
struct Odd { Type one, two; Type at(int) const { return two; } };
union Either { Type one, two; };
Plan plan_for(const Tensor& t) { Plan p; p.second = widened(t.scalar_type()); return p; }
void on_plan(KernelRuntimeContext& ctx, const Plan& plan) { ON(plan.second); }
void fill(const Tensor& t, Plan& plan) { plan.first = t.scalar_type(); }
void loosen(const Loose& loose) { loose.type = Type::Long; }
void widen(Type& type) { if (type == Type::Half) type = Type::Float; }
bool pick(const Tensor& t, Type& type) {
  if (t.scalar_type() == Type::Long) return false;
  type = t.scalar_type();
  return true;
}
void both(Type& x, Type& y) { x = Type::Byte; y = Type::Long; }
void both_then_on(KernelRuntimeContext& ctx, Type& x, Type& y) {
  x = Type::Byte; y = Type::Long; ON(x);
}
Type* stashed;
void stash(Type& type) { type = Type::Byte; stashed = &type; }
const Type* address(const Type& type) { return &type; }
auto reader(KernelRuntimeContext& ctx, const Type& type) { return [&] { ON(type); }; }
std::pair<Type, Type> two(const Tensor& t) { return {t.scalar_type(), Type::Double}; }
std::tuple<int, Type, Type> three(Type type) { return std::make_tuple(1, type, Type::Char); }
void set(Type* type) { *type = Type::Double; }
void set_through(Type* type) { set(type); }
void set_by_reference(Type* type) { overwrite(*type); }
void set_by_pointer(Type& type) { set(&type); }
void set_if_given(Type* type) { if (type) *type = Type::Double; }
void set_unless_null(Type* type) { if (type != nullptr) *type = Type::Double; }
void widen_at(Type* type) { if (*type == Type::Half) *type = Type::Float; }
void fill_at(const Tensor& t, Plan* plan) { plan->first = t.scalar_type(); }
void fill_behind(Plan* plan) { (*plan).first = Type::Int; set(&plan->second); }
void both_at(Type* x, Type* y) { *x = Type::Byte; *y = Type::Long; }
void both_at_then_on(KernelRuntimeContext& ctx, Type* x, Type* y) { both_at(x, y); ON(*x); }
void set_twice(Type* type) { both_at(type, type); }
void set_copy(Type* type) { Type* copy = type; *copy = Type::Long; }
void set_other(Type* type) { Type own; type = &own; *type = Type::Long; }
void set_indexed(Type* type) { type[0] = Type::Long; }
void set_array(Type type[]) { type[0] = Type::Long; }
void set_bytes(Type* type) { memset(type, 4, 1); }
void set_cast(Type* type) { *reinterpret_cast<char*>(type) = 4; }
void set_in_assembly(Type* type) { asm("" : "=m"(*type)); }
void set_held(Type* const& type) { *type = Type::Long; }
void set_captured(Type* type) { [other = type] { *other = Type::Long; }(); }
void set_in_lambda(Type* type) { [=] { *type = Type::Long; }(); }
void set_chosen(Type* type, Type* other, bool n) { *(n ? type : other) = Type::Long; }
void set_any(int n, ...) { va_list v; va_start(v, n); *va_arg(v, Type*) = Type::Long; va_end(v); }
void stash_at(Type* type) { *type = Type::Byte; stashed = type; }
void on_if_distinct(KernelRuntimeContext& ctx, const Type* x, const Type* y) { if (x != y) ON(*x); }
bool is_null(Type* type) { return type == 0; }
int length(KernelRuntimeContext& ctx, Type type) { ON(type); return 1; }
}
"""
CASES = {
    "argument": ("ON(a.scalar_type());", "Half"),
    "output": ("ON(out.scalar_type());", "Int"),
    "constant": ("ON(Type::Double);", "Double"),
    "promotion": ("ON(promoteTypes(b.scalar_type(), out.scalar_type()));", "Long"),
    "widening_promotion": ("ON(promoteTypes(a.scalar_type(), b.scalar_type(), true));", "Float"),
    "helper": ("ON(widened(a.scalar_type()));", "Float"),
    "plain_switch": (
        "ON(by_table(a.scalar_type())); ON(by_table(b.scalar_type()));",
        "Short Double",
    ),
    "scalar": ("ON(s.isFloatingPoint() ? Type::Double : Type::Long);", "Double"),
    "integral_scalar": ("if (s.isIntegral(true)) ON(Type::Long); else ON(Type::Byte);", "Byte"),
    "absent_optional": ("if (maybe) ON(maybe->scalar_type());", ""),
    "guarded_operand": ("maybe ? on_tensor(ctx, *maybe) : on_tensor(ctx, b);", "Long"),
    "short_circuit": ("(void)(!maybe || (on_tensor(ctx, *maybe), true));", ""),
    "dtype_argument": ("ON(dtype.value_or(Type::Double));", "Short"),
    "list_element": ("ON(list[1].scalar_type());", "Char"),
    "list_loop": ("for (const Tensor& t : list) ON(t.scalar_type());", "Byte Char"),
    "list_index": (
        "for (size_t i = 0; i < list.size(); ++i) ON(list[i].scalar_type());",
        "Byte Char",
    ),
    "reassigned": (
        "Type t = b.scalar_type(); if (!isFloatingType(t)) t = Type::Float; ON(t);",
        "Float",
    ),
    "maybe_reassigned": (
        "Type t = b.scalar_type(); if (a.numel()) t = Type::Float; ON(t);",
        "Long Float",
    ),
    "early_return": ("if (a.scalar_type() == Type::Half) return out; ON(b.scalar_type());", ""),
    "return_not_taken": (
        "if (a.scalar_type() != Type::Half) return out; ON(b.scalar_type());",
        "Long",
    ),
    "nested": (
        'ET_SWITCH_REALH_TYPES(a.scalar_type(), ctx, "tag", A, [&] {'
        "ON(CppTypeToScalarType<A>::value == Type::Half ? Type::Byte : Type::Char); });",
        "Byte Half",
    ),
    "pack_of_pairs": ("on_each(ctx, std::make_pair(&a, 1), std::make_pair(&b, 2));", "Long Half"),
    "other_unit": ("in_other_unit(ctx, b);", "Long"),
    "lent_and_read": ("reads_elsewhere(out); ON(out.scalar_type());", "Int"),
    "callback": ("std::function<void()> f = [&] { ON(b.scalar_type()); }; f();", "Long"),
    "recursion": ("swapping(ctx, a, b);", "Long Half"),
    "fallthrough": (
        "switch (a.scalar_type()) { case Type::Half: ON(Type::Byte); case Type::Float: "
        "ON(Type::Char); break; default: ON(Type::Short); }",
        "Byte Char",
    ),
    "break_in_a_loop": (
        "for (;;) { if (a.scalar_type() == Type::Half) break; } ON(Type::Byte);",
        "Byte",
    ),
    "array_length": ("(void)sizeof(float[length(ctx, b.scalar_type())]);", "Long"),
    "field": ("Plan p{a.scalar_type(), 1, b.scalar_type()}; ON(p.second);", "Half"),
    "field_default": ("Plan p{a.scalar_type()}, q; ON(p.first); ON(q.first);", "Char"),
    "field_assigned": (
        "Plan p{Type::Byte}; p.second = Type::Int; p.size = 2; ON(p.second);",
        "Int",
    ),
    "field_maybe_assigned": ("Plan p; if (a.dim()) p.first = Type::Int; ON(p.first);", "Char Int"),
    "field_of_optional": ("std::optional<Plan> p = Plan{}; ON(p->first);", "Char"),
    "field_passed": ("on_plan(ctx, plan_for(a));", "Float"),
    "field_of_copy": ("Plan p{Type::Byte}, q = p; p.second = Type::Int; ON(q.second);", "Byte"),
    "field_nested": (
        "Nested n{{}, b}; n.plan.first = Type::Int; ON(n.plan.first); ON(n.tensor.scalar_type());",
        "Int Long",
    ),
    "out_parameter": ("Type t = Type::Byte; overwrite_through(t); ON(t);", "Double"),
    "out_uninitialised": ("Type t; if (!pick(a, t)) return out; ON(t);", "Half"),
    "out_left_alone": ("Type t = Type::Byte; pick(b, t); ON(t);", "Byte"),
    "out_read_first": ("Type t = a.scalar_type(); ON(t); widen(t); ON(t);", "Half Float"),
    "out_struct": ("Plan p{Type::Byte}; fill(b, p); ON(p.first); ON(p.second);", "Long Byte"),
    "out_field": ("Plan p; overwrite(p.second); ON(p.first); ON(p.second);", "Char Double"),
    "out_other_unit": ("Type t; chooses_elsewhere(b, t); ON(t);", "Long"),
    "out_pointer": ("Type t; set_through(&t); ON(t);", "Double"),
    "out_pointer_to_reference": ("Type t; set_by_reference(&t); ON(t);", "Double"),
    "out_reference_to_pointer": ("Type t; set_by_pointer(t); ON(t);", "Double"),
    "out_pointer_tested": ("Type t = Type::Byte; set_if_given(&t); ON(t);", "Byte Double"),
    "out_pointer_compared": ("Type t = Type::Byte; set_unless_null(&t); ON(t);", "Byte Double"),
    "out_pointer_read_first": ("Type t = a.scalar_type(); widen_at(&t); ON(t);", "Float"),
    "out_pointer_to_struct": ("Plan p{}; fill_at(b, &p); ON(p.first);", "Long"),
    "out_pointer_to_field": ("Plan p; fill_behind(&p); ON(p.first); ON(p.second);", "Int Double"),
    "out_pointer_other_unit": ("Type t; points_elsewhere(b, &t); ON(t);", "Long"),
    "out_two_pointers": ("Type t, u; both_at(&t, &u); ON(t);", "Byte"),
    "addresses_of_equal_dtypes": (
        "const Type t = a.scalar_type(), u = t; on_if_distinct(ctx, &t, &u);",
        "Half",
    ),
    "addresses_of_like_tensors": (
        "const Tensor copy = a; if (&copy != &a) ON(Type::Byte); else ON(Type::Char);",
        "Byte Char",
    ),
    **{
        f"pointer_in_c_{helper}": (
            f"const bool no = false; ON({helper}(&no) ? Type::Byte : Type::Char);",
            "Byte Char",
        )
        for helper in ("given_by_if", "given_by_not", "given_by_and")
    },
    "binding_of_pair": ("auto [x, y] = two(b); ON(x);", "Long"),
    "binding_of_tuple": ("const auto [n, x, y] = three(a.scalar_type()); ON(x);", "Half"),
    "binding_of_struct": ("const auto& [x, n, y] = plan_for(a); ON(x); ON(y);", "Float Char"),
    "binding_assigned": ("auto [x, y] = two(b); x = Type::Int; ON(x); ON(y);", "Int Double"),
    "assembly": ('asm volatile("call in_c");', ALL),
    "assembly_output": ('Type t = Type::Byte; asm("" : "+r"(t)); ON(t);', ALL),
    "optional_of_dtype": ("std::optional<Type> o = a.scalar_type(); ON(*o);", "Half"),
    "optional_left_empty": ("std::optional<Type> o = std::nullopt; if (o) ON(*o);", ""),
    "optional_of_optional": (
        "std::optional<std::optional<Tensor>> o(maybe); if (o) ON(Type::Long);",
        "Long",
    ),
    "optional_that_converts": (
        "const bool no = false; std::optional<bool> o(&no); if (*o) ON(Type::Long);",
        "Long",
    ),
    "default_that_converts": (
        "const bool no = false; std::optional<bool> o = std::nullopt;"
        "if (o.value_or(&no)) ON(Type::Long);",
        "Long",
    ),
    "weak_result": ("ON(weak_choice());", "Byte Long"),
    "weak_by_pragma": ("ON(weak_by_pragma());", "Byte Long"),
    "weak_with_no_switch": ("weak_hook(ctx);", "Long"),
    "weak_out_parameter": ("Type t = Type::Byte; weak_setter(t); ON(t);", ALL),
    "setjmp": (
        "jmp_buf place; volatile Type t = Type::Byte;"
        "if (setjmp(place)) { ON(t); return out; } t = Type::Long; longjmp(place, 1);",
        ALL,
    ),
    "narrowed_enumerator": (
        "enum { kZero, kBig = 256 } e = kBig; uint8_t n = e; if (n == kZero) ON(Type::Long);",
        "Long",
    ),
    "variable_alias": ("callback_alias(ctx, a.scalar_type());", ALL),
    "field_by_pointer": ("Plan p; Plan* q = &p; q->first = Type::Long; ON(p.first);", ALL),
    "field_by_alias": ("Plan p; Type& r = p.first; r = Type::Long; ON(p.first);", ALL),
    "field_seen_later": ("Plan p; const Plan& r = p; p.first = Type::Long; ON(r.first);", ALL),
    "field_reference": ("Type t = Type::Byte; Viewed v{t}; t = Type::Long; ON(v.type);", ALL),
    "field_mutable": ("Loose l{Type::Byte}; loosen(l); ON(l.type);", ALL),
    "field_self_pointer": ("Knot k{Type::Byte}; *k.self = Type::Long; ON(k.type);", ALL),
    "field_method": ("Odd o{Type::Byte, Type::Long}; ON(o.at(0));", ALL),
    "field_of_union": ("Either e{Type::Byte}; e.two = Type::Long; ON(e.one);", ALL),
    "field_by_arrow": ("std::optional<Plan> p = Plan{}; p->first = Type::Long; ON(p->first);", ALL),
    "field_overwritten": ("Plan p; p = plan_for(a); ON(p.first);", ALL),
    "field_in_lambda": ("Plan p; [&] { p.first = Type::Long; }(); ON(p.first);", ALL),
    "field_in_loop": ("Plan p; while (a.dim()) { ON(p.first); p.first = Type::Long; }", ALL),
    "out_twice": ("Type t; both(t, t); ON(t);", ALL),
    "out_aliased_inside": ("Type t; both_then_on(ctx, t, t);", ALL),
    "out_stashed": ("Type t; stash(t); t = Type::Int; *stashed = Type::Long; ON(t);", ALL),
    "out_perhaps": ("Type t = Type::Byte; (void)(a.dim() && pick(a, t)); ON(t);", ALL),
    "out_once": ("Type t = Type::Byte; static bool ok = pick(a, t); ON(t);", ALL),
    "out_seen_later": ("Type t = Type::Byte; auto f = reader(ctx, t); overwrite(t); f();", ALL),
    "out_const_pointer": ("Type t = Type::Byte; auto p = address(t); overwrite(t); ON(*p);", ALL),
    "out_pointer_twice": ("Type t; both_at(&t, &t); ON(t);", ALL),
    "out_pointer_aliased_inside": ("Type t; both_at_then_on(ctx, &t, &t);", ALL),
    "out_pointer_stashed": ("Type t; stash_at(&t); *stashed = Type::Long; ON(t);", ALL),
    "out_pointer_chosen": ("Type t{}, u{}; set_chosen(&t, &u, a.dim()); ON(t);", ALL),
    "out_pointer_variadic": ("Type t = Type::Byte; set_any(1, &t); ON(t);", ALL),
    **{
        f"out_pointer_{helper}": (f"Type t = Type::Byte; {helper}(&t); ON(t);", ALL)
        for helper in (
            *("set_twice", "set_copy", "set_other", "set_indexed", "set_array", "set_bytes"),
            *("set_cast", "set_in_assembly", "set_held", "set_captured", "set_in_lambda"),
        )
    },
    "assigned_alias": ("Type t; Type& r = t; r = Type::Byte; t = Type::Long; ON(r);", ALL),
    "binding_alias": ("Plan p; auto& [x, n, y] = p; y = Type::Long; ON(p.first);", ALL),
    "binding_seen_later": ("Plan p; const auto& [x, n, y] = p; p.first = Type::Long; ON(y);", ALL),
    "binding_escapes": ("auto [x, y] = two(b); std::swap(x, y); ON(x);", ALL),
    "binding_of_tie": (
        "Type t; auto [x] = std::tie(t); x = Type::Byte; t = Type::Int; ON(x);",
        ALL,
    ),
    "lent_and_replaced": ("replaces_elsewhere(out, b); ON(out.scalar_type());", ALL),
    "returned_reference": ("Type t = Type::Byte; same(t) = Type::Long; ON(t);", ALL),
    "pointer": ("Type t = Type::Byte; Type* p = &t; *p = Type::Long; ON(t);", ALL),
    "alias": ("Type t = Type::Byte; Type& r = t; r = Type::Long; ON(t);", ALL),
    "const_alias": ("Type t = Type::Byte; const Type& r = t; t = Type::Long; ON(r);", ALL),
    "held_reference": ("Type t = Type::Byte; Holder h(t); h.type = Type::Long; ON(t);", ALL),
    "swap": ("Type t = Type::Byte, u = Type::Long; std::swap(t, u); ON(t);", ALL),
    "either_side": ("Type t = Type::Byte, u = t; (a.numel() ? t : u) = Type::Long; ON(t);", ALL),
    "inside_expression": (
        "Type t = Type::Byte; (void)(a.numel() && (t = Type::Long, 1)); ON(t);",
        ALL,
    ),
    "written_by_lambda": ("Type t = Type::Byte; [&] { t = Type::Long; }(); ON(t);", ALL),
    "init_capture": ("Type t = Type::Byte; [&u = t] { u = Type::Long; }(); ON(t);", ALL),
    "read_later": ("Type t = Type::Byte; auto f = [&] { ON(t); }; t = Type::Long; f();", ALL),
    "loop_carried": (
        "Type t = Type::Byte; for (int i = 0; i < 2; ++i) { ON(t); t = Type::Long; }",
        ALL,
    ),
    "goto": ("Type t = Type::Byte; again: ON(t); t = Type::Long; if (a.numel()) goto again;", ALL),
    "static": ("static Type t = a.scalar_type(); ON(t);", ALL),
    "global": ("ON(global_type);", ALL),
    "from_integer": ("ON(static_cast<Type>(a.numel()));", ALL),
    "reset_optional": ("dtype.reset(); ON(dtype.value_or(Type::Double));", ALL),
    "lambda_parameter": ("auto f = [&](auto t) { ON(t); }; f(a.scalar_type());", ALL),
    "reassigned_parameter": (
        "auto f = [&](Type t) { if (b.dim()) t = Type::Int; ON(t); }; f({});",
        ALL,
    ),
    "table": ("kTable[0](ctx, a);", ALL),
    "mutual_recursion": ("even(ctx, Type::Byte, 3);", ALL),
    "destructor": ("OnExit guard{ctx, Type::Byte};", ALL),
    "virtual": ("Derived derived; Base& base = derived; base.run(ctx, Type::Byte);", ALL),
    "forwarded_constructor": ("std::make_unique<Made>(ctx, Type::Byte);", ALL),
    "functor": ("Type types[1]{}; std::for_each(types, types + 1, Functor{ctx});", ALL),
}
# Whether a kernel is sure to fail. `FLOATS` has no case for `b`.
REFUSALS = {
    "no_case": ("FLOATS(b.scalar_type());", True),
    "has_case": ("FLOATS(a.scalar_type());", False),
    "checked": ("ET_KERNEL_CHECK(ctx, b.scalar_type() == Type::Int, InvalidArgument, out);", True),
    "asserted": ("ET_CHECK(a.scalar_type() == b.scalar_type());", True),
    "unless_empty": ("if (b.numel() == 0) return out; FLOATS(b.scalar_type());", True),
    "unless_small": ("if (b.numel() == 1) return out; FLOATS(b.scalar_type());", False),
    "pointer_to_zero": ("Type t = Type::Byte; ET_CHECK(!is_null(&t));", False),
    "in_a_loop": ("for (int i = 0; i < b.dim(); ++i) FLOATS(b.scalar_type());", False),
    "never_called": ("auto later = [&] { FLOATS(b.scalar_type()); }; (void)later;", False),
}
TAGS = {
    "function_name": ("__func__", "operator()"),
    "local_constant": ("kLocal", "local"),
    "chosen": ('a.scalar_type() == Type::Half ? "half" : "other"', "half"),
    "computed": ("toString(a.scalar_type()) + 1", "*"),
    "compiler_specific": ("__PRETTY_FUNCTION__", "*"),
}


# The body of `void change(const Type& type, const Tensor& tensor, const Tensor& other)`, and
# whether const can still be relied on.
CASTS = {
    "reference": ("const_cast<Type&>(type) = Type::Long;", False),
    "pointer_alias": ("const Type* p = &type; *(Type*)p = Type::Long;", False),
    "bytes": ("memset(const_cast<void*>(static_cast<const void*>(&type)), 4, 1);", False),
    "tensor": ("[&] { const_cast<Tensor&>(tensor) = other; }();", False),
    "harmless": (
        "(void)type; (void)(int)type; (void)(Type)type; (void)(Tensor)tensor;"
        "*const_cast<float*>(tensor.const_data_ptr<float>()) = 0;",
        True,
    ),
}


def tensor(name):
    return frozenset({Tensor(dtypes.ALL.index(name))})


ARGUMENTS = (
    tensor("Half"),
    tensor("Long"),
    frozenset({Scalar(DOUBLE)}),
    frozenset({None}),
    frozenset({Scalar(LONG, dtypes.ALL.index("Short"))}),
    frozenset({Items((tensor("Byte"), tensor("Char")))}),
    tensor("Int"),
)


def kernel(name, body):
    return f"""
    Tensor& {name}_out(KernelRuntimeContext& ctx, const Tensor& a, const Tensor& b, const Scalar& s,
        const std::optional<Tensor>& maybe, std::optional<Type> dtype, TensorList list,
        Tensor& out) {{
      static constexpr const char kLocal[] = "local";
      {body}
      return out;
    }}"""


@pytest.fixture(scope="module")
def kernels(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("switches"), cache_dir)
    bodies = {name: body for name, (body, _) in (CASES | REFUSALS).items()}
    for name, (tag, _) in TAGS.items():
        bodies[name] = f"ET_SWITCH_REALH_TYPES(b.scalar_type(), ctx, {tag}, T, [&] {{}});"
    project.write("src/b.cpp", COMMON + OTHER_UNIT)
    project.write("src/c.c", C_UNIT)
    return analysed(project, HELPERS, bodies)


def analysed(project, helpers, bodies):
    code = "".join(kernel(name, body) for name, body in bodies.items())
    project.write("src/a.cpp", f"{COMMON}{helpers} namespace test::native {{ {code} }}")
    entry = "- func: test::{0}.out()\n  kernels:\n  - kernel_name: test::{0}_out\n"
    project.write("src/ops.yaml", "".join(map(entry.format, bodies)))
    run = project.analyze()
    assert (run.code, run.stderr.count("error")) == (0, 0), run.stderr
    return Kernels(api.load_graph(run.out)._graph)


@pytest.mark.parametrize("name", CASES)
def test_a_call_keeps_the_cases_that_it_can_reach(kernels, name):
    reached = kernels.reached_by(KernelCall(f"test::{name}.out", ARGUMENTS))
    assert {dtype for each in reached for dtype in each.dtypes} == set(CASES[name][1].split())


@pytest.mark.parametrize("name", CASTS)
def test_const_is_not_relied_on_if_another_unit_casts_it_away(tmp_path, cache_dir, name):
    project = Project(tmp_path, cache_dir)
    change = "void change(const Type& type, const Tensor& tensor, const Tensor& other)"
    project.write("src/b.cpp", f"{COMMON} {change} {{ {CASTS[name][0]} }}")
    start = "Type t = Type::Byte; Tensor copy = a; change(t, copy, b);"
    bodies = {"dtype": f"{start} ON(t);", "tensor": f"{start} ON(copy.scalar_type());"}
    kernels = analysed(project, f"{change};", bodies)
    for operator, exact in (("dtype", "Byte"), ("tensor", "Half")):
        (reached,) = kernels.reached_by(KernelCall(f"test::{operator}.out", ARGUMENTS))
        assert set(reached.dtypes) == set((exact if CASTS[name][1] else ALL).split())


@pytest.mark.parametrize(
    "pointer", ["const_cast<const Tensor*&>(pointer)", "*const_cast<const Tensor**>(&pointer)"]
)
def test_a_const_pointer_may_be_aimed_elsewhere_through_a_cast(tmp_path, cache_dir, pointer):
    aim = f"void aim(const Tensor* const& pointer, const Tensor& to) {{ {pointer} = &to; }}"
    body = "const Tensor* p = &a; aim(p, b); ON(p->scalar_type());"
    kernels = analysed(Project(tmp_path, cache_dir), aim, {"aimed": body})
    (reached,) = kernels.reached_by(KernelCall("test::aimed.out", ARGUMENTS))
    assert set(reached.dtypes) == set(ALL.split())


@pytest.mark.parametrize("name", REFUSALS)
def test_a_call_is_refused_only_if_no_path_can_succeed(kernels, name):
    assert bool(kernels.refusing(KernelCall(f"test::{name}.out", ARGUMENTS))) == REFUSALS[name][1]


@pytest.mark.parametrize("name", TAGS)
def test_a_tag_is_read_or_else_stands_for_any(kernels, name):
    (reached,) = kernels.reached_by(KernelCall(f"test::{name}.out", ARGUMENTS))
    assert (reached.tag, reached.dtypes) == (TAGS[name][1], ["Long"])


def test_without_arguments_every_case_is_kept(kernels):
    (reached,) = kernels.reached_by(KernelCall("test::promotion.out", ()))
    assert set(reached.dtypes) == set(ALL.split())
    assert reached.origin == "promoteTypes(b.dtype, out.dtype)"
