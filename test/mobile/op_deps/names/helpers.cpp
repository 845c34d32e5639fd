#include "names.h"

namespace names {

const char* const kRemote = "sin";
const char* remote_name() { return "cos"; }

c10::OperatorHandle find(std::string_view name) {
  const std::string qualified = "aten::" + std::string(name);
  return c10::Dispatcher::singleton().findSchemaOrThrow(qualified.c_str(), "");
}

Tensor call(const std::string& name, const Tensor& x) { return find(name).typed<Unary>().call(x); }

Caller::Caller(const char* name) : name_(name) {}

}  // namespace names
