// Names that are edited, derived or picked before they are looked up.
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <span>
using at::Tensor;
static Tensor by(const std::string& name, const Tensor& x) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "").typed<Tensor(const Tensor&)>().call(x);
}

namespace {

namespace last_char_case {
Tensor run(const Tensor& x) {
  std::string name = "aten::sinc";
  *std::prev(std::end(name)) = 'h';
  return by(name, x);
}
}

namespace lower_each_case {
Tensor run(const Tensor& x) {
  std::string name = "aten::ERFC";
  std::ranges::for_each(name, [](char& c) { c = std::tolower(c); });
  return by(name, x);
}
}

namespace char_inserter_case {
Tensor run(const Tensor& x) {
  std::string name = "aten::cos";
  auto out = std::back_inserter(name);
  *out++ = 'h';
  return by(name, x);
}
}

namespace rotate_chars_case {
Tensor run(const Tensor& x) {
  std::string name = "aten::sinha";
  std::rotate(std::begin(name) + 6, std::end(name) - 1, std::end(name));
  return by(name, x);
}
}

namespace advance_case {
Tensor run(const Tensor& x) {
  const char* name = "cpu/aten::lgamma";
  std::advance(name, 4);
  return by(name, x);
}
}

namespace absent_key_case {
Tensor run(const Tensor& x) {
  std::map<int64_t, std::string> suffixes{{4, "h"}};
  return by("aten::tan" + suffixes[x.dim()], x);
}
}

namespace sized_vector_case {
Tensor run(const Tensor& x) {
  std::vector<std::string> suffixes(4);
  suffixes[3] = "h";
  return by("aten::acos" + suffixes[x.dim()], x);
}
}

namespace short_array_case {
Tensor run(const Tensor& x) {
  const std::string suffixes[4] = {"h"};
  return by("aten::atan" + suffixes[x.dim()], x);
}
}

namespace omitted_field_case {
struct Spec { std::string stem, suffix; };
Tensor run(const Tensor& x) {
  std::vector<Spec> specs{{"aten::erf"}};
  if (x.dim() > 3) specs[0].suffix = "inv";
  return by(specs[0].stem + specs[0].suffix, x);
}
}

namespace reset_braces_case {
Tensor run(const Tensor& x) {
  std::string suffix = "m1";
  if (x.dim() == 1) suffix = {};
  return by("aten::exp" + suffix, x);
}
}

namespace default_pair_case {
Tensor run(const Tensor& x) {
  std::pair<int, std::string> base;
  if (x.dim() > 3) base = {2, "2"};
  return by("aten::log" + base.second, x);
}
}

namespace neighbour_case {
struct Part { std::string head, tail; };
Tensor run(const Tensor& x) {
  const std::vector<Part> parts{{"aten::log", "10"}, {"aten::exp", "2"}};
  Tensor y = x;
  for (auto it = parts.begin(); it + 1 != parts.end(); ++it) y = by(it->head + std::next(it)->tail, x);
  return y;
}
}

namespace reversed_copy_case {
Tensor run(const Tensor& x) {
  std::vector<std::string> forward{"aten::sin", "aten::digamma"};
  const std::vector<std::string> backward(forward.rbegin(), forward.rend());
  return by(backward[0], x);
}
}

namespace span_tail_case {
Tensor run(const Tensor& x) {
  static const char* const names[] = {"aten::sin", "aten::i0"};
  const std::span<const char* const> rest(names + 1, 1);
  return by(rest[0], x);
}
}

namespace const_iterator_case {
Tensor run(const Tensor& x) {
  const std::array<const char*, 2> names{"aten::sin", "aten::sinc"};
  const auto last = names.rbegin();
  return by(last[0], x);
}
}

namespace emplace_converted_case {
struct Op { std::string stem; operator std::string() const { return "aten::" + stem; } };
Tensor run(const Tensor& x) {
  std::vector<std::string> names{"aten::sin"};
  names.emplace_back(Op{"frac"});
  return by(names.back(), x);
}
}

namespace assign_viewable_case {
struct Label { const char* text; operator std::string_view() const { return text; } };
Tensor run(const Tensor& x) {
  std::string name = "aten::sin";
  if (x.dim() == 1) name = Label{"aten::trunc"};
  return by(name, x);
}
}

namespace operator_name_field_case {
Tensor run(const Tensor& x) {
  c10::OperatorName op("aten::sin", "");
  op.name = "aten::ceil";
  return c10::Dispatcher::singleton().findSchema(op)->typed<Tensor(const Tensor&)>().call(x);
}
}

namespace set_namespace_case {
Tensor run(const Tensor& x) {
  c10::OperatorName op("floor", "");
  op.setNamespaceIfNotSet("aten");
  return c10::Dispatcher::singleton().findSchema(op)->typed<Tensor(const Tensor&)>().call(x);
}
}

namespace sibling_of_handle_case {
Tensor run(const Tensor& x) {
  auto base = c10::Dispatcher::singleton().findSchemaOrThrow("aten::acos", "");
  return by(base.operator_name().name + "h", x);
}
}

namespace view_trim_case {
Tensor run(const Tensor& x) {
  std::string_view name = "aten::asinh";
  name.remove_suffix(1);
  return by(std::string(name), x);
}
}

namespace chained_append_case {
Tensor run(const Tensor& x) {
  std::string name = "aten::";
  name.append("atan").append("h");
  return by(name, x);
}
}

namespace optional_append_case {
Tensor run(const Tensor& x) {
  std::optional<std::string> name = "aten::tan";
  *name += "h";
  return by(*name, x);
}
}

namespace skipped_counter_case {
Tensor run(const Tensor& x) {
  const std::string stems[] = {"aten::exp", "aten::log"}, suffixes[] = {"m1", "2"};
  Tensor y = x;
  for (int i = 0; i < 2; ++i) {
    std::string stem = stems[i];
    ++i;
    y = by(stem + suffixes[i], x);
  }
  return y;
}
}

namespace string_subclass_case {
struct Name : std::string { using std::string::string; void minus_one() { append("m1"); } };
Tensor run(const Tensor& x) {
  Name name("aten::exp");
  name.minus_one();
  return by(name, x);
}
}

}

TORCH_LIBRARY(ne, m) {
  m.def("last_char", last_char_case::run);
  m.def("lower_each", lower_each_case::run);
  m.def("char_inserter", char_inserter_case::run);
  m.def("rotate_chars", rotate_chars_case::run);
  m.def("advance", advance_case::run);
  m.def("absent_key", absent_key_case::run);
  m.def("sized_vector", sized_vector_case::run);
  m.def("short_array", short_array_case::run);
  m.def("omitted_field", omitted_field_case::run);
  m.def("reset_braces", reset_braces_case::run);
  m.def("default_pair", default_pair_case::run);
  m.def("neighbour", neighbour_case::run);
  m.def("reversed_copy", reversed_copy_case::run);
  m.def("span_tail", span_tail_case::run);
  m.def("const_iterator", const_iterator_case::run);
  m.def("emplace_converted", emplace_converted_case::run);
  m.def("assign_viewable", assign_viewable_case::run);
  m.def("operator_name_field", operator_name_field_case::run);
  m.def("set_namespace", set_namespace_case::run);
  m.def("sibling_of_handle", sibling_of_handle_case::run);
  m.def("view_trim", view_trim_case::run);
  m.def("chained_append", chained_append_case::run);
  m.def("optional_append", optional_append_case::run);
  m.def("skipped_counter", skipped_counter_case::run);
  m.def("string_subclass", string_subclass_case::run);
}
