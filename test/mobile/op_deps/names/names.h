#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <string>
#include <string_view>

namespace names {
using at::Tensor;
using Unary = Tensor(const Tensor&);

extern const char* const kRemote;
const char* remote_name();
c10::OperatorHandle find(std::string_view name);
Tensor call(const std::string& name, const Tensor& x);

class Caller {
 public:
  explicit Caller(const char* name);
  Tensor operator()(const Tensor& x) const { return call(name_, x); }

 private:
  std::string name_;
};

}  // namespace names
