// Operator names on their way to a look-up.
#include "names.h"

#include <torch/library.h>

#include <map>
#include <memory>
#include <optional>

namespace names {
namespace {

Tensor remote_constant(const Tensor& x) { return call(kRemote, x); }
Tensor returned(const Tensor& x) { return call(remote_name(), x); }
Tensor conditional(const Tensor& x, bool up) { return call(up ? "ceil" : "floor", x); }

Tensor assigned_in_branches(const Tensor& x, bool up) {
  std::string name;
  if (up) {
    name = "exp";
  } else {
    name = "log";
  }
  return call(name, x);
}

Tensor appended(const Tensor& x) {
  std::string name = "erf";
  name += "c";
  return call(name, x);
}

void choose(std::string& name) { name = "tanh"; }
Tensor out_parameter(const Tensor& x) {
  std::string name;
  choose(name);
  return call(name, x);
}

void assign(const char* from, std::string& to) { to = from; }
Tensor relay(const char* given, const Tensor& x) {
  std::string name;
  assign(given, name);
  return call(name, x);
}
Tensor relayed_out_parameter(const Tensor& x) { return relay("atanh", x); }

Tensor every_in_list(const Tensor& x) {
  for (const char* name : {"asin", "acos"}) {
    call(name, x);
  }
  return x;
}

constexpr const char* kNames[] = {"sinh", "cosh"};
Tensor constant_index(const Tensor& x) { return call(kNames[1], x); }
Tensor any_index(const Tensor& x, int64_t i) { return call(kNames[i % 2], x); }

const std::map<bool, std::string> kByFlag = {{false, "log2"}, {true, "log10"}};
Tensor from_map(const Tensor& x, bool flag) { return call(kByFlag.at(flag), x); }

const Caller kSqrt("sqrt");
const Caller kRsqrt("rsqrt");
Tensor first_object(const Tensor& x) { return kSqrt(x); }
Tensor second_object(const Tensor& x) { return kRsqrt(x); }
Tensor heap_object(const Tensor& x) { return (*std::make_unique<Caller>("atan"))(x); }

Tensor with_default(const Tensor& x, const char* name = "sigmoid") { return call(name, x); }
Tensor default_name(const Tensor& x) { return with_default(x); }
Tensor other_name(const Tensor& x) { return with_default(x, "neg"); }

Tensor local_lambda(const Tensor& x) {
  const std::string stem = "exp";
  auto run = [&](const char* ending) { return call(stem + ending, x); };
  return run("m1");
}

Tensor named_overload(const Tensor& x) {
  c10::OperatorName name{"aten::mul", "Tensor"};
  auto op = c10::Dispatcher::singleton().findOp(name);
  return op->typed<Tensor(const Tensor&, const Tensor&)>().call(x, x);
}

template <class Op>
Tensor by_struct(const Tensor& x) {
  auto op = c10::Dispatcher::singleton().findSchemaOrThrow(Op::name, Op::overload_name);
  return op.template typed<Unary>().call(x);
}

const c10::OperatorHandle& lazy_handle() {
  static const auto handle = find("trunc");
  return handle;
}
Tensor from_accessor(const Tensor& x) { return lazy_handle().typed<Unary>().call(x); }

std::optional<c10::OperatorHandle> late;
const bool kSet = (late = find("frac"), true);
Tensor set_at_load(const Tensor& x) { return late->typed<Unary>().call(x); }

auto forwarding_to(std::string name) {
  return [name](const Tensor& x) { return call(name, x); };
}

// Unresolved: each of these changes its name at run time, after giving it a known one.
Tensor from_argument(const Tensor& x, std::string name) { return call(name, x); }

Tensor sliced(const Tensor& x) { return call(std::string("sinh").substr(0, 3), x); }

Tensor overwritten(const Tensor& x, std::string other) {
  std::string name = "cos";
  name.swap(other);
  return call(name, x);
}

std::string configured = "tan";
Tensor configure(const Tensor& x, std::string name) { return configured = name, x; }
Tensor from_setting(const Tensor& x) { return call(configured, x); }

TORCH_LIBRARY(names, m) {
#define DEFINE(name) m.def(#name, &name)
  DEFINE(remote_constant);
  DEFINE(returned);
  DEFINE(conditional);
  DEFINE(assigned_in_branches);
  DEFINE(appended);
  DEFINE(out_parameter);
  DEFINE(relayed_out_parameter);
  DEFINE(every_in_list);
  DEFINE(constant_index);
  DEFINE(any_index);
  DEFINE(from_map);
  DEFINE(first_object);
  DEFINE(second_object);
  DEFINE(heap_object);
  DEFINE(default_name);
  DEFINE(other_name);
  DEFINE(local_lambda);
  DEFINE(named_overload);
  DEFINE(from_accessor);
  DEFINE(set_at_load);
  DEFINE(from_argument);
  DEFINE(sliced);
  DEFINE(overwritten);
  DEFINE(configure);
  DEFINE(from_setting);
  m.def("by_struct", &by_struct<at::_ops::lgamma>);
  m.def("first_closure", forwarding_to("digamma"));
  m.def("second_closure", forwarding_to("i0"));
  m.def("functor", Caller("sign"));
}

}  // namespace
}  // namespace names
