// Registration from tables and loops: each name must stay with its own kernel.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace tables {
namespace {
using at::Tensor;
using Kernel = Tensor (*)(const Tensor&);

#define KERNEL(op) \
  Tensor op##_kernel(const Tensor& x) { return x.op(); }
KERNEL(sin) KERNEL(cos) KERNEL(tan) KERNEL(exp) KERNEL(log) KERNEL(erf) KERNEL(erfc)
KERNEL(ceil) KERNEL(floor) KERNEL(sinh) KERNEL(cosh) KERNEL(tanh) KERNEL(asin) KERNEL(acos)
KERNEL(atan) KERNEL(sqrt) KERNEL(rsqrt) KERNEL(neg) KERNEL(sign) KERNEL(log2) KERNEL(log10)
KERNEL(trunc) KERNEL(frac) KERNEL(expm1) KERNEL(log1p)

struct Row {
  const char* name;
  Kernel kernel;
};

const Row kRows[] = {{"row_a", sin_kernel}, {"row_b", cos_kernel}};
const Row kTerminated[] = {{"walk_a", tan_kernel}, {"walk_b", exp_kernel}, {nullptr, nullptr}};
constexpr std::array<Row, 2> kArray{{{"array_a", log_kernel}, {"array_b", erf_kernel}}};
const char* const kNames[] = {"parallel_a", "parallel_b"};
const Kernel kKernels[] = {erfc_kernel, ceil_kernel};

std::vector<Row>& queue() {
  static std::vector<Row> rows;
  return rows;
}
struct Enqueue {
  Enqueue(const char* name, Kernel kernel) { queue().push_back({name, kernel}); }
};
Enqueue first("queued_a", floor_kernel);
Enqueue second("queued_b", sinh_kernel);

void define_all(torch::Library& m, const Row* rows, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    m.def(rows[i].name, rows[i].kernel);
  }
}

template <class... Ops>
void define_each(torch::Library& m) {
  (m.def(Ops::name, Ops::kernel), ...);
}
struct PackA {
  static constexpr const char* name = "pack_a";
  static constexpr Kernel kernel = trunc_kernel;
};
struct PackB {
  static constexpr const char* name = "pack_b";
  static constexpr Kernel kernel = frac_kernel;
};

void plugin_a(torch::Library& m) { m.def("plugin_a", expm1_kernel); }
void plugin_b(torch::Library& m) { m.def("plugin_b", log1p_kernel); }

TORCH_LIBRARY(tables, m) {
  define_all(m, kRows, 2);
  for (const Row* row = kTerminated; row->name; ++row) {
    m.def(row->name, row->kernel);
  }
  for (const auto& [name, kernel] : kArray) {
    m.def(name, Kernel{kernel});
  }
  for (int i = 0; i < 2; ++i) {
    m.def(kNames[i], kKernels[i]);
  }
  for (const Row& row : queue()) {
    m.def(row.name, row.kernel);
  }

  const std::map<std::string, Kernel> by_name = {{"a", cosh_kernel}, {"b", tanh_kernel}};
  for (auto it = by_name.begin(); it != by_name.end(); ++it) {
    m.def(("map_" + it->first + "(Tensor x) -> Tensor").c_str(), it->second);
  }

  std::unordered_map<std::string, Kernel> filled;
  filled["filled_a"] = asin_kernel;
  filled.emplace("filled_b", acos_kernel);
  for (const auto& entry : filled) {
    m.def(entry.first.c_str(), entry.second);
  }

  std::vector<std::tuple<const char*, Kernel>> tuples{{"tuple_a", atan_kernel}};
  tuples.emplace_back("tuple_b", sqrt_kernel);
  for (const auto& row : tuples) {
    m.def(std::get<0>(row), std::get<1>(row));
  }

  const std::vector<Row> rows = {{"each_a", rsqrt_kernel}, {"each_b", neg_kernel}};
  std::for_each(rows.begin(), rows.end(), [&](const Row& row) { m.def(row.name, row.kernel); });

  auto define = [&m](const char* name, auto kernel) { m.def(name, kernel); };
  define("lambda_a", sign_kernel);
  define("lambda_b", TORCH_FN(log2_kernel));
  define("lambda_c", [](const Tensor& x) { return log10_kernel(x); });

  define_each<PackA, PackB>(m);
  for (auto plugin : {plugin_a, plugin_b}) {
    plugin(m);
  }
}

}  // namespace
}  // namespace tables
