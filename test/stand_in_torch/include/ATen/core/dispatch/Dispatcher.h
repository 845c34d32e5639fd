// Looking an operator up by its name.
#pragma once
#include <ATen/core/Tensor.h>

#include <string>

namespace c10 {
struct OperatorName {
  OperatorName(std::string name, std::string overload_name);
  std::string name, overload_name;
};

template <class Signature>
struct TypedOperatorHandle;

template <class Result, class... Arguments>
struct TypedOperatorHandle<Result(Arguments...)> {
  Result call(Arguments...) const;
};

struct OperatorHandle {
  template <class Signature>
  TypedOperatorHandle<Signature> typed() const {
    return {};
  }
};

struct Dispatcher {
  static Dispatcher& singleton();
  OperatorHandle findSchema(const OperatorName& name);
  OperatorHandle findSchemaOrThrow(const char* name, const char* overload);
};
}  // namespace c10
