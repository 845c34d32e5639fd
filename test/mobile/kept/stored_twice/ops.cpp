// Callables that a global holds, and that reach a second place at load time.
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
using at::Tensor;
using Fn = Tensor (*)(const Tensor&);
using Callback = std::function<Tensor(const Tensor&)>;
static Tensor same(const Tensor& x) { return x; }

namespace {

namespace aliasing_owner_case {
Fn source = [](const Tensor& t) { return t.lgamma(); };
std::shared_ptr<Fn> owner(new Fn(same));
std::shared_ptr<Fn> target(owner, &source);
Tensor run(const Tensor& x) {
  return (*target)(x);
}
}

namespace unique_deleter_case {
using Finish = void (*)(Tensor*);
Finish source = [](Tensor* t) { *t = t->digamma(); };
std::unique_ptr<Tensor, Finish> target(nullptr, source);
Tensor run(const Tensor& x) {
  Tensor y = x;
  target.get_deleter()(&y);
  return y;
}
}

namespace global_function_ref_case {
Callback source = [](const Tensor& t) { return t.i0(); };
c10::function_ref<Tensor(const Tensor&)> target = source;
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace search_predicate_case {
struct Entry { int rank; Fn fn; };
const std::vector<Entry> source{{1, [](const Tensor& t) { return t.sinc(); }}};
Fn target = same;
const bool found = std::find_if(source.begin(), source.end(), [](const Entry& e) {
  target = e.fn;
  return e.rank == 1;
}) != source.end();
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace builder_commit_case {
Fn source = [](const Tensor& t) { return t.frac(); }, target = same;
struct Builder {
  Fn fn = nullptr;
  Builder& with(Fn f) { fn = f; return *this; }
  ~Builder() { target = fn; }
};
const bool built = (Builder().with(source), true);
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace reversed_array_case {
Fn table[2] = {same, [](const Tensor& t) { return t.trunc(); }};
const bool reversed = (std::reverse(table, table + 2), true);
Tensor run(const Tensor& x) {
  return table[0](x);
}
}

namespace offset_store_case {
Fn source = [](const Tensor& t) { return t.ceil(); };
Fn table[2] = {same, same};
void set_first(Fn* slots, Fn fn) { slots[0] = fn; }
const bool stored = (set_first(table + 1, source), true);
Tensor run(const Tensor& x) {
  return table[1](x);
}
}

namespace union_member_case {
Fn source = [](const Tensor& t) { return t.floor(); };
union Slot { Fn forward; Fn any; };
Slot slot{same};
const bool stored = (slot.any = source, true);
Tensor run(const Tensor& x) {
  return slot.forward(x);
}
}

namespace shifted_array_case {
Fn table[2] = {same, [](const Tensor& t) { return t.erfinv(); }};
const bool shifted = (std::memmove(table, table + 1, sizeof(Fn)), true);
Tensor run(const Tensor& x) {
  return table[0](x);
}
}

namespace namespace_binding_case {
const std::pair<Fn, int> source{[](const Tensor& t) { return t.log10(); }, 1};
auto [target, level] = source;
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace default_argument_case {
Fn source = [](const Tensor& t) { return t.rsqrt(); }, target = same;
bool install(Fn fn = source) { target = fn; return true; }
const bool installed = install();
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace default_member_case {
Fn source = [](const Tensor& t) { return t.sigmoid(); };
struct Hooks { int level; Fn fn = source; };
Hooks hooks{1};
Tensor run(const Tensor& x) {
  return hooks.fn(x);
}
}

namespace implicit_capture_case {
Fn source = [](const Tensor& t) { return t.round(); };
Callback wrap(Fn fn) { return [=](const Tensor& t) { return fn(t); }; }
Callback target = wrap(source);
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace copied_this_case {
Fn source = [](const Tensor& t) { return t.reciprocal(); };
struct Stage {
  Fn fn;
  Callback bound() const { return [*this](const Tensor& t) { return run(t); }; }
  Tensor run(const Tensor& t) const { return (*this.*field)(t); }
  static constexpr Fn Stage::*field = &Stage::fn;
};
Callback target = Stage{source}.bound();
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace captured_pack_case {
Fn source = [](const Tensor& t) { return t.sinh(); };
template <class... F> Callback chain(F... fs) {
  return [... fs = fs](const Tensor& t) { Tensor y = t; ((y = fs(y)), ...); return y; };
}
Callback target = chain(same, source);
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace conversion_in_library_case {
Fn source = [](const Tensor& t) { return t.cosh(); };
struct Lookup { operator Fn() const { return source; } };
std::vector<Fn> target;
const bool added = (target.emplace_back(Lookup{}), true);
Tensor run(const Tensor& x) {
  return target[0](x);
}
}

namespace elvis_case {
Fn source = [](const Tensor& t) { return t.tan(); };
Fn target = source ?: same;
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace heap_array_case {
Fn source = [](const Tensor& t) { return t.tanh(); };
Fn* target = new Fn[2]{same, source};
Tensor run(const Tensor& x) {
  return target[1](x);
}
}

namespace mem_fn_wrapper_case {
using Method = Tensor (Tensor::*)() const;
Method source = &Tensor::asin;
Callback target = std::mem_fn(source);
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace invoked_setter_case {
Fn source = [](const Tensor& t) { return t.acos(); };
struct Hooks { Fn fn = same; void set(Fn f) { fn = f; } } hooks;
const bool stored = (std::invoke(&Hooks::set, hooks, source), true);
Tensor run(const Tensor& x) {
  return hooks.fn(x);
}
}

namespace handle_as_void_case {
using Handle = c10::TypedOperatorHandle<Tensor(const Tensor&)>;
Handle source = c10::Dispatcher::singleton().findSchemaOrThrow("aten::atan", "").typed<Tensor(const Tensor&)>();
const void* target = &source;
Tensor run(const Tensor& x) {
  return static_cast<const Handle*>(target)->call(x);
}
}

namespace functor_reference_case {
struct Op { Tensor operator()(const Tensor& t) const { return t.asinh(); } };
const Op op;
Callback source = op;
Callback target = std::cref(op);
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace for_each_functor_case {
const std::vector<Fn> source{[](const Tensor& t) { return t.acosh(); }};
struct Last { Fn fn = same; void operator()(Fn f) { fn = f; } };
Fn target = std::for_each(source.begin(), source.end(), Last{}).fn;
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace late_pointer_case {
Fn source = [](const Tensor& t) { return t.atanh(); };
std::map<std::string, Fn*> slots;
Fn target = same;
const bool linked = (slots.emplace(std::piecewise_construct, std::forward_as_tuple("a"), std::forward_as_tuple(&target)), true);
const bool stored = (*slots.at("a") = source, true);
Tensor run(const Tensor& x) {
  return target(x);
}
}

namespace static_local_binding_case {
const std::array<Fn, 2> source{same, [](const Tensor& t) { return t.erf(); }};
Fn second(const std::array<Fn, 2>* from) { static const auto [a, b] = *from; return b; }
const bool primed = second(&source) != nullptr;
Tensor run(const Tensor& x) {
  return second(nullptr)(x);
}
}

namespace shared_deleter_case {
struct Job { Fn fn; Tensor value; };
using Finish = void (*)(Job*);
Finish source = [](Job* job) { job->value = job->value.erfc(); };
Job job{same, {}};
std::shared_ptr<Job> target;
const bool armed = (target.reset(&job, source), true);
Tensor run(const Tensor& x) {
  job.value = x;
  target.reset();
  return job.value;
}
}

}

TORCH_LIBRARY(st, m) {
  m.def("aliasing_owner", aliasing_owner_case::run);
  m.def("unique_deleter", unique_deleter_case::run);
  m.def("global_function_ref", global_function_ref_case::run);
  m.def("search_predicate", search_predicate_case::run);
  m.def("builder_commit", builder_commit_case::run);
  m.def("reversed_array", reversed_array_case::run);
  m.def("offset_store", offset_store_case::run);
  m.def("union_member", union_member_case::run);
  m.def("shifted_array", shifted_array_case::run);
  m.def("namespace_binding", namespace_binding_case::run);
  m.def("default_argument", default_argument_case::run);
  m.def("default_member", default_member_case::run);
  m.def("implicit_capture", implicit_capture_case::run);
  m.def("copied_this", copied_this_case::run);
  m.def("captured_pack", captured_pack_case::run);
  m.def("conversion_in_library", conversion_in_library_case::run);
  m.def("elvis", elvis_case::run);
  m.def("heap_array", heap_array_case::run);
  m.def("mem_fn_wrapper", mem_fn_wrapper_case::run);
  m.def("invoked_setter", invoked_setter_case::run);
  m.def("handle_as_void", handle_as_void_case::run);
  m.def("functor_reference", functor_reference_case::run);
  m.def("for_each_functor", for_each_functor_case::run);
  m.def("late_pointer", late_pointer_case::run);
  m.def("static_local_binding", static_local_binding_case::run);
  m.def("shared_deleter", shared_deleter_case::run);
}
