#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>
#include <functional>
#include <map>
#include <string>

namespace stored {
using at::Tensor;
using Kernel = Tensor (*)(const Tensor&);

extern Kernel first_hook;
extern Kernel second_hook;
void set_callback(std::function<Tensor(const Tensor&)> callback);
Tensor run_callback(const Tensor& x);

struct Erased {
  std::atomic<void*> address{nullptr};
  Tensor operator()(const Tensor& x) const { return reinterpret_cast<Kernel>(address.load())(x); }
};
extern Erased erased;

template <class Tag>
struct Stub {
  static Kernel kernel;
};
struct Up;
struct Down;
template <>
Kernel Stub<Up>::kernel;
template <>
Kernel Stub<Down>::kernel;

struct Backend {
  virtual ~Backend() = default;
  virtual Tensor run(const Tensor& x) const = 0;
};
Backend*& backend();

template <class Tag>
class Registry {
 public:
  static Registry& get() {
    static Registry registry;
    return registry;
  }
  bool add(const std::string& name, Kernel kernel) { return kernels_[name] = kernel; }
  Kernel find(const std::string& name) const { return kernels_.at(name); }

 private:
  std::map<std::string, Kernel> kernels_;
};

struct Table {
  Kernel forward;
  Kernel backward;
};
extern const Table kTable;

}  // namespace stored
