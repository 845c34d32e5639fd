// Constructors that run unwritten, as the standard library's holders do through their bases.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <optional>
#include <tuple>
#include <variant>

namespace holders {
namespace {
using at::Tensor;

thread_local Tensor input;

struct Item {
  Item() { input.sin(); }
  Item(int) {}
  Item(const Tensor& x) { x.cos(); }
  Item(const Item&) { input.tan(); }
};

void converted_to_optional(const Tensor& x) { std::optional<Item> item = x; }
void made_in_variant(const Tensor& x) { std::variant<int, Item> item(std::in_place_index<1>, x); }
void first_of_variant(const Tensor&) { std::variant<Item, int> item; }
void default_in_tuple(const Tensor&) { std::tuple<int, Item> both; }
void never_made(const Tensor&) { std::optional<Item> item; }

void copied_tuple(const Tensor&) {
  std::tuple<int, Item> both(1, 2);
  auto other = both;
}

void copied_optional(const Tensor&) {
  std::optional<Item> item(1);
  auto other = item;
}

struct Defaulted {
  Defaulted() {}
  Defaulted(const Defaulted&, Tensor = input.exp()) {}
};
void default_argument_of_copy(const Tensor&) {
  struct {
    Defaulted part;
  } whole;
  auto other = whole;
}

namespace base {
struct Layer {
  Layer() { input.floor(); }
  Layer(const Tensor& x) { x.ceil(); }
  Layer(int);
};
Layer::Layer(const int) { input.trunc(); }
}  // namespace base
struct Layer : base::Layer {
  using base::Layer::Layer;
};
void inherited_from_namesake(const Tensor& x) { Layer layer(x); }

struct Middle : base::Layer {
  using Layer::Layer;
  Tensor more = input.erf();
};
struct Last : Middle {
  using Middle::Middle;
};
void inherited_twice(const Tensor& x) { Last last(x); }

void inherited_const_parameter(const Tensor&) { Middle middle(1); }

void array_length(const Tensor& x) { char room[x.log().numel()]; }

#define DEFINE(name) m.def(#name, [](const Tensor& x) { name(input = x); })

TORCH_LIBRARY(holders, m) {
  DEFINE(converted_to_optional);
  DEFINE(made_in_variant);
  DEFINE(first_of_variant);
  DEFINE(default_in_tuple);
  DEFINE(never_made);
  DEFINE(copied_tuple);
  DEFINE(copied_optional);
  DEFINE(default_argument_of_copy);
  DEFINE(inherited_from_namesake);
  DEFINE(inherited_twice);
  DEFINE(inherited_const_parameter);
  DEFINE(array_length);
}

}  // namespace
}  // namespace holders
