// Callables that are registered as kernels, and also reach a global at load time.
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <algorithm>
#include <any>
#include <bit>
#include <functional>
#include <map>
#include <mutex>
#include <variant>
using at::Tensor;
using Fn = Tensor (*)(const Tensor&);
using Callback = std::function<Tensor(const Tensor&)>;
static Tensor same(const Tensor& x) { return x; }

namespace {

namespace drained_queue_case {
Tensor impl(const Tensor& x) { return x.lgamma(); }
std::vector<Fn> live;
Tensor run(const Tensor& x) {
  return live[0](x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("drained_queue_direct", impl);
  std::vector<Fn> pending{impl};
  std::erase_if(pending, [](Fn fn) { live.push_back(fn); return true; });
}
}

namespace aggregate_commit_case {
Tensor impl(const Tensor& x) { return x.digamma(); }
Fn target = same;
struct Commit { Fn fn; ~Commit() { target = fn; } };
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("aggregate_commit_direct", impl);
  Commit commit{impl};
}
}

namespace optional_registrar_case {
Tensor impl(const Tensor& x) { return x.i0(); }
Fn target = same;
struct Registrar { Fn fn; Registrar(Fn f) : fn(f) { target = f; } };
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("optional_registrar_direct", impl);
  std::optional<Registrar> registrar(std::in_place, impl);
}
}

namespace range_of_registrars_case {
Tensor impl(const Tensor& x) { return x.sinc(); }
std::vector<Fn> live;
struct Registrar { Fn fn; Registrar(Fn f) : fn(f) { live.push_back(f); } };
Tensor run(const Tensor& x) {
  return live[0](x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("range_of_registrars_direct", impl);
  Fn all[] = {impl};
  std::vector<Registrar> registrars(std::begin(all), std::end(all));
}
}

namespace copy_registers_case {
Tensor impl(const Tensor& x) { return x.frac(); }
Fn target = same;
struct Hook {
  Fn fn;
  explicit Hook(Fn f) : fn(f) {}
  Hook(const Hook& other) : fn(other.fn) { target = other.fn; }
};
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("copy_registers_direct", impl);
  Hook hook(impl);
  std::vector<Hook> hooks;
  hooks.push_back(hook);
}
}

namespace borrowed_function_case {
Tensor impl(const Tensor& x) { return x.trunc(); }
std::optional<c10::function_ref<Tensor(const Tensor&)>> target;
Tensor run(const Tensor& x) {
  return (*target)(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("borrowed_function_direct", impl);
  target = c10::function_ref<Tensor(const Tensor&)>(impl);
}
}

namespace borrowed_visitor_case {
Tensor impl(const Tensor& x) { return x.ceil(); }
Fn target = same;
void each_kernel(Fn fn, c10::function_ref<void(Fn)> visit) { visit(fn); }
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("borrowed_visitor_direct", impl);
  each_kernel(impl, [](Fn fn) { target = fn; });
}
}

namespace bound_setter_case {
Tensor impl(const Tensor& x) { return x.floor(); }
std::map<int, Fn> table;
void put(int key, Fn fn) { table[key] = fn; }
Tensor run(const Tensor& x) {
  return table.at(1)(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("bound_setter_direct", impl);
  std::function<void(Fn)> add = std::bind(put, 1, std::placeholders::_1);
  add(impl);
}
}

namespace deleter_publishes_case {
Tensor impl(const Tensor& x) { return x.erfinv(); }
Fn target = same;
struct Draft { Fn fn; };
struct Publish { void operator()(Draft* d) const { target = d->fn; delete d; } };
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("deleter_publishes_direct", impl);
  std::unique_ptr<Draft, Publish> draft(new Draft{impl});
}
}

namespace first_call_wins_case {
Tensor impl(const Tensor& x) { return x.log10(); }
Fn remembered(Fn fn) { static Fn first = fn; return first; }
Tensor run(const Tensor& x) {
  return remembered(nullptr)(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("first_call_wins_direct", impl);
  remembered(impl);
}
}

namespace thrown_case {
Tensor impl(const Tensor& x) { return x.rsqrt(); }
Fn target = same;
struct Found { Fn fn; };
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("thrown_direct", impl);
  try { throw Found{impl}; } catch (const Found& found) { target = found.fn; }
}
}

namespace any_value_case {
Tensor impl(const Tensor& x) { return x.sigmoid(); }
std::any target;
Tensor run(const Tensor& x) {
  return std::any_cast<Fn>(target)(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("any_value_direct", impl);
  target.emplace<Fn>(impl);
}
}

namespace integer_table_case {
Tensor impl(const Tensor& x) { return x.round(); }
std::vector<std::uintptr_t> table;
Tensor run(const Tensor& x) {
  return reinterpret_cast<Fn>(table[0])(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("integer_table_direct", impl);
  table.push_back(std::bit_cast<std::uintptr_t>(&impl));
}
}

namespace mixed_pair_case {
Tensor impl(const Tensor& x) { return x.reciprocal(); }
std::any target;
Tensor run(const Tensor& x) {
  return std::any_cast<Fn>(target)(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("mixed_pair_direct", impl);
  std::pair<Fn, std::any> entry{same, &impl};
  target = entry.second;
}
}

namespace erased_in_map_case {
Tensor impl(const Tensor& x) { return x.sinh(); }
struct Erased {
  void* address;
  Erased(Fn fn) : address(reinterpret_cast<void*>(fn)) {}
};
void* target;
Tensor run(const Tensor& x) {
  return reinterpret_cast<Fn>(target)(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("erased_in_map_direct", impl);
  std::map<Fn, Erased> table;
  table.emplace(same, impl);
  target = table.begin()->second.address;
}
}

namespace virtual_getter_case {
Tensor impl(const Tensor& x) { return x.cosh(); }
struct Provider { virtual Fn get() const = 0; };
struct Fixed : Provider { Fn fn; explicit Fixed(Fn f) : fn(f) {} Fn get() const override { return fn; } };
Fn target = same;
void adopt(const Provider& provider) { target = provider.get(); }
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("virtual_getter_direct", impl);
  adopt(Fixed(impl));
}
}

namespace self_linking_base_case {
Tensor impl(const Tensor& x) { return x.tan(); }
struct Plugin;
Plugin* head;
struct Plugin { Plugin() { head = this; } virtual Fn get() const = 0; };
struct Unary : Plugin { Fn fn; explicit Unary(Fn f) : fn(f) {} Fn get() const override { return fn; } };
Tensor run(const Tensor& x) {
  return head->get()(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("self_linking_base_direct", impl);
  new Unary(impl);
}
}

namespace crtp_publish_case {
Tensor impl(const Tensor& x) { return x.tanh(); }
Fn target = same;
template <class D> struct Publisher { void publish() { target = static_cast<D*>(this)->fn; } };
struct Entry : Publisher<Entry> { Fn fn; };
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("crtp_publish_direct", impl);
  Entry entry;
  entry.fn = impl;
  entry.publish();
}
}

namespace sort_comparator_case {
Tensor impl(const Tensor& x) { return x.asin(); }
struct Candidate { int cost; Fn fn; };
Fn best = same;
Tensor run(const Tensor& x) {
  return best(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("sort_comparator_direct", impl);
  std::vector<Candidate> all{{2, same}, {1, impl}};
  std::sort(all.begin(), all.end(), [](const Candidate& a, const Candidate& b) {
    best = a.cost < b.cost ? a.fn : b.fn;
    return a.cost < b.cost;
  });
}
}

namespace reversed_pick_case {
Tensor impl(const Tensor& x) { return x.acos(); }
Fn target = same;
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("reversed_pick_direct", impl);
  std::vector<Fn> all{same, impl};
  const std::vector<Fn> newest_first(all.rbegin(), all.rend());
  target = newest_first[0];
}
}

namespace template_argument_case {
Tensor impl(const Tensor& x) { return x.atan(); }
Fn target = same;
template <Fn F> void define(torch::Library& m, const char* name) {
  m.def(name, F);
  std::shared_ptr<Fn> owner(new Fn(F));
  target = *std::weak_ptr<Fn>(owner).lock();
}
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("template_argument_direct", impl);
  define<impl>(m, "template_argument_again");
}
}

namespace functor_sink_case {
Tensor impl(const Tensor& x) { return x.asinh(); }
std::vector<Fn> live;
struct Sink { std::vector<Fn>* out; void operator()(Fn fn) const { out->push_back(fn); } };
Tensor run(const Tensor& x) {
  return live[0](x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("functor_sink_direct", impl);
  std::function<void(Fn)> sink = Sink{&live};
  sink(impl);
}
}

namespace variant_visit_case {
Tensor impl(const Tensor& x) { return x.acosh(); }
Fn target = same;
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("variant_visit_direct", impl);
  std::variant<int, Fn> value = &impl;
  std::visit([](auto held) { if constexpr (std::is_same_v<decltype(held), Fn>) target = held; }, value);
}
}

namespace inherited_constructor_case {
Tensor impl(const Tensor& x) { return x.atanh(); }
Fn target = same;
struct Base { explicit Base(Fn fn) { target = fn; } };
struct Registrar : Base { using Base::Base; };
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("inherited_constructor_direct", impl);
  Registrar registrar(impl);
}
}

namespace assignment_in_library_case {
Tensor impl(const Tensor& x) { return x.erf(); }
Fn target = same;
struct Property { Fn last = nullptr; Property& operator=(Fn fn) { target = last = fn; return *this; } };
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("assignment_in_library_direct", impl);
  std::pair<int, Property> setting;
  setting = std::make_pair(1, &impl);
}
}

namespace once_capture_case {
Tensor impl(const Tensor& x) { return x.erfc(); }
Fn target = same;
std::once_flag once;
Tensor run(const Tensor& x) {
  return target(x);
}
TORCH_LIBRARY_FRAGMENT(ar, m) {
  m.def("once_capture_direct", impl);
  Fn chosen = impl;
  std::call_once(once, [&] { target = chosen; });
}
}

}

TORCH_LIBRARY(ar, m) {
  m.def("drained_queue", drained_queue_case::run);
  m.def("aggregate_commit", aggregate_commit_case::run);
  m.def("optional_registrar", optional_registrar_case::run);
  m.def("range_of_registrars", range_of_registrars_case::run);
  m.def("copy_registers", copy_registers_case::run);
  m.def("borrowed_function", borrowed_function_case::run);
  m.def("borrowed_visitor", borrowed_visitor_case::run);
  m.def("bound_setter", bound_setter_case::run);
  m.def("deleter_publishes", deleter_publishes_case::run);
  m.def("first_call_wins", first_call_wins_case::run);
  m.def("thrown", thrown_case::run);
  m.def("any_value", any_value_case::run);
  m.def("integer_table", integer_table_case::run);
  m.def("mixed_pair", mixed_pair_case::run);
  m.def("erased_in_map", erased_in_map_case::run);
  m.def("virtual_getter", virtual_getter_case::run);
  m.def("self_linking_base", self_linking_base_case::run);
  m.def("crtp_publish", crtp_publish_case::run);
  m.def("sort_comparator", sort_comparator_case::run);
  m.def("reversed_pick", reversed_pick_case::run);
  m.def("template_argument", template_argument_case::run);
  m.def("functor_sink", functor_sink_case::run);
  m.def("variant_visit", variant_visit_case::run);
  m.def("inherited_constructor", inherited_constructor_case::run);
  m.def("assignment_in_library", assignment_in_library_case::run);
  m.def("once_capture", once_capture_case::run);
}
