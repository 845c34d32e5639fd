// Names that are overwritten through an alias.
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <algorithm>
#include <functional>
#include <map>
#include <sstream>
using at::Tensor;
static Tensor by(const std::string& name, const Tensor& x) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "").typed<Tensor(const Tensor&)>().call(x);
}

namespace {

namespace aliasing_pointer_case {
struct Options { std::string name = "aten::sin"; };
Tensor run(const Tensor& x) {
  auto options = std::shared_ptr<Options>(new Options);
  std::shared_ptr<std::string> field(options, &options->name);
  *field = "aten::lgamma";
  return by(options->name, x);
}
}

namespace deleter_case {
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  {
    auto finish = [](std::string* target) { *target = "aten::digamma"; };
    std::unique_ptr<std::string, decltype(finish)> guard(&name, finish);
  }
  return by(name, x);
}
}

namespace virtual_reset_case {
struct Resettable { virtual void reset() = 0; };
struct Stage : Resettable {
  std::string name;
  explicit Stage(std::string n) : name(std::move(n)) {}
  void reset() override { *this = Stage("aten::i0"); }
};
Tensor run(const Tensor& x) {
  Stage stage("aten::sin");
  Resettable& base = stage;
  base.reset();
  return by(stage.name, x);
}
}

namespace crtp_load_case {
template <class D> struct Loadable { void load(const D& from) { static_cast<D&>(*this) = from; } };
struct Config : Loadable<Config> { std::string name = "aten::sin"; };
Tensor run(const Tensor& x) {
  Config config, saved;
  saved.name = "aten::sinc";
  config.load(saved);
  return by(config.name, x);
}
}

namespace method_pointer_preset_case {
struct Config { std::string name; void fast() { *this = Config{"aten::frac"}; } };
Tensor run(const Tensor& x) {
  Config config{"aten::sin"};
  auto preset = &Config::fast;
  (config.*preset)();
  return by(config.name, x);
}
}

namespace list_subclass_case {
struct Extensible { virtual void extend() = 0; };
struct Steps : Extensible, std::vector<std::string> { void extend() override { push_back("aten::trunc"); } };
Tensor run(const Tensor& x) {
  Steps steps;
  steps.push_back("aten::sin");
  Extensible* base = &steps;
  base->extend();
  return by(steps.back(), x);
}
}

namespace invoke_setter_case {
struct Config { std::string name = "aten::sin"; void set(const char* n) { name = n; } };
Tensor run(const Tensor& x) {
  Config config;
  std::invoke(&Config::set, config, "aten::ceil");
  return by(config.name, x);
}
}

namespace mem_fn_field_case {
struct Config { std::string name = "aten::sin"; };
Tensor run(const Tensor& x) {
  Config config;
  std::mem_fn(&Config::name)(config) = "aten::floor";
  return by(config.name, x);
}
}

namespace global_reference_case {
std::string name = "aten::sin";
std::string& current = name;
Tensor run(const Tensor& x) {
  current.replace(6, std::string::npos, "erfinv");
  return by(name, x);
}
}

namespace const_global_pointer_case {
std::string name = "aten::sin";
std::string* const current = &name;
Tensor run(const Tensor& x) {
  std::istringstream("aten::log10") >> *current;
  return by(name, x);
}
}

namespace mutable_field_case {
struct Cache { mutable std::string name = "aten::sin"; };
Tensor run(const Tensor& x) {
  const Cache cache;
  std::apply([](const Cache& c) { c.name = "aten::rsqrt"; }, std::tie(cache));
  return by(cache.name, x);
}
}

namespace anonymous_union_case {
struct Slot { union { const char* preferred; const char* name; }; };
Tensor run(const Tensor& x) {
  Slot slot;
  slot.name = "aten::sin";
  slot.preferred = "aten::sigmoid";
  return by(slot.name, x);
}
}

namespace saved_pair_guard_case {
struct Restore {
  std::pair<std::string*, std::string> saved;
  Restore(std::string* p, std::string v) : saved(p, v) {}
  ~Restore() { *saved.first = saved.second; }
};
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  { Restore restore(&name, "aten::round"); }
  return by(name, x);
}
}

namespace guard_of_many_case {
struct ResetAll {
  std::vector<std::string*> targets;
  ~ResetAll() { for (auto* target : targets) *target = "aten::reciprocal"; }
};
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  { ResetAll reset; reset.targets.push_back(&name); }
  return by(name, x);
}
}

namespace scope_exit_case {
template <class F> struct Finally { F run; ~Finally() { run(); } };
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  {
    auto update = [&name] { name = "aten::sinh"; };
    Finally<decltype(update)> finally{update};
  }
  return by(name, x);
}
}

namespace init_capture_case {
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  std::function<void()> update = [&target = name] { target = "aten::cosh"; };
  update();
  return by(name, x);
}
}

namespace functor_in_function_case {
struct Setter { std::string* target; void operator()(const char* n) const { *target = n; } };
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  std::function<void(const char*)> set = Setter{&name};
  set("aten::tan");
  return by(name, x);
}
}

namespace function_ref_out_case {
void with(c10::function_ref<void(std::string&)> edit, std::string& name) { edit(name); }
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  with([](std::string& n) { n = "aten::tanh"; }, name);
  return by(name, x);
}
}

namespace bound_argument_case {
void rename(const char* to, std::string& name) { name = to; }
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  std::function<void(std::string&)> edit = std::bind(rename, "aten::asin", std::placeholders::_1);
  edit(name);
  return by(name, x);
}
}

namespace constructor_in_optional_case {
struct Override { std::string* target; Override(std::string& name) : target(&name) { name = "aten::acos"; } };
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  std::optional<Override> active(std::in_place, name);
  return by(name, x);
}
}

namespace constructor_in_map_case {
struct Override { explicit Override(std::string* name) { *name = "aten::atan"; } };
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  std::map<int, Override> overrides;
  overrides.try_emplace(1, &name);
  return by(name, x);
}
}

namespace default_out_parameter_case {
std::string chosen = "aten::sin";
void choose(std::string& out = chosen) { out = "aten::asinh"; }
Tensor run(const Tensor& x) {
  choose();
  return by(chosen, x);
}
}

namespace default_member_pointer_case {
std::string chosen = "aten::sin";
struct Writer { int level; std::string* out = &chosen; };
Tensor run(const Tensor& x) {
  Writer writer{1};
  *writer.out = "aten::acosh";
  return by(chosen, x);
}
}

namespace template_reference_case {
std::string chosen = "aten::sin";
template <std::string& Target> void choose() { Target = "aten::atanh"; }
Tensor run(const Tensor& x) {
  choose<chosen>();
  return by(chosen, x);
}
}

namespace static_binding_case {
std::pair<std::string, int> setting{"aten::sin", 1};
auto& [setting_name, setting_level] = setting;
Tensor run(const Tensor& x) {
  setting_name = "aten::erf";
  return by(setting.first, x);
}
}

namespace own_iterator_case {
struct Plan {
  std::string steps[1] = {"aten::sin"};
  std::string* begin() { return steps; }
  std::string* end() { return steps + 1; }
};
Tensor run(const Tensor& x) {
  Plan plan;
  for (auto& step : plan) step = "aten::erfc";
  return by(plan.steps[0], x);
}
}

namespace projection_case {
struct Step { int id; std::string name; };
Tensor run(const Tensor& x) {
  std::vector<Step> steps{{1, "aten::sin"}};
  std::ranges::for_each(steps.begin(), steps.end(), [](std::string& n) { n = "aten::exp2"; }, &Step::name);
  return by(steps[0].name, x);
}
}

namespace array_swap_case {
Tensor run(const Tensor& x) {
  const char* names[2] = {"aten::sin", "aten::sin"};
  const char* spare[2] = {"aten::expm1", "aten::sin"};
  std::swap(names, spare);
  return by(names[0], x);
}
}

}

TORCH_LIBRARY(na, m) {
  m.def("aliasing_pointer", aliasing_pointer_case::run);
  m.def("deleter", deleter_case::run);
  m.def("virtual_reset", virtual_reset_case::run);
  m.def("crtp_load", crtp_load_case::run);
  m.def("method_pointer_preset", method_pointer_preset_case::run);
  m.def("list_subclass", list_subclass_case::run);
  m.def("invoke_setter", invoke_setter_case::run);
  m.def("mem_fn_field", mem_fn_field_case::run);
  m.def("global_reference", global_reference_case::run);
  m.def("const_global_pointer", const_global_pointer_case::run);
  m.def("mutable_field", mutable_field_case::run);
  m.def("anonymous_union", anonymous_union_case::run);
  m.def("saved_pair_guard", saved_pair_guard_case::run);
  m.def("guard_of_many", guard_of_many_case::run);
  m.def("scope_exit", scope_exit_case::run);
  m.def("init_capture", init_capture_case::run);
  m.def("functor_in_function", functor_in_function_case::run);
  m.def("function_ref_out", function_ref_out_case::run);
  m.def("bound_argument", bound_argument_case::run);
  m.def("constructor_in_optional", constructor_in_optional_case::run);
  m.def("constructor_in_map", constructor_in_map_case::run);
  m.def("default_out_parameter", default_out_parameter_case::run);
  m.def("default_member_pointer", default_member_pointer_case::run);
  m.def("template_reference", template_reference_case::run);
  m.def("static_binding", static_binding_case::run);
  m.def("own_iterator", own_iterator_case::run);
  m.def("projection", projection_case::run);
  m.def("array_swap", array_swap_case::run);
}
