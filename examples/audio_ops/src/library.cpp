#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <audio/ops.h>
#include <torch/library.h>

namespace audio {
namespace {
using at::Tensor;

template <class Signature>
auto typed_op(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Signature>();
}

// Goes through the dispatcher, so the linker cannot see which operator this needs.
Tensor log_mel(const Tensor& samples, const Tensor& filters) {
  static const auto power = typed_op<Tensor(const Tensor&, int64_t, bool)>("audio::spectrogram");
  const int64_t size = (filters.size(0) - 1) * 2;
  return to_decibels(power.call(samples, size, false).matmul(filters), 1e-10);
}

Tensor preemphasis_cpu(const Tensor& samples, double strength) {
  return samples.sub(samples.roll({1}, {-1}), strength);
}

// Only traces shapes, so its operators are not needed on a phone.
Tensor preemphasis_meta(const Tensor& samples, double) { return samples.new_empty(samples.sizes()); }

}  // namespace

TORCH_LIBRARY(audio, m) {
  m.def("spectrogram(Tensor samples, int size, bool hamming=False) -> Tensor");
  m.def("log_mel(Tensor samples, Tensor filters) -> Tensor", &log_mel);
  m.def("preemphasis(Tensor samples, float strength=0.97) -> Tensor");
}

TORCH_LIBRARY_IMPL(audio, CPU, m) {
  m.impl("spectrogram", [](const Tensor& samples, int64_t size, bool hamming) {
    return spectrogram(samples, size, hamming ? Window::Hamming : Window::Hann);
  });
  m.impl("preemphasis", TORCH_FN(preemphasis_cpu));
}

TORCH_LIBRARY_IMPL(audio, Meta, m) { m.impl("preemphasis", &preemphasis_meta); }

}  // namespace audio
