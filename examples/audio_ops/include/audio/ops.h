#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

namespace audio {

enum class Window { Hann, Hamming };

// A call through the dispatcher hides from the linker which operator it needs.
template <class Signature>
auto typed_op(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<Signature>();
}

// features.cpp
at::Tensor spectrogram(const at::Tensor& samples, int64_t size, Window window);
at::Tensor mel_filters(int64_t bins, int64_t bands, double rate);
at::Tensor log_mel(const at::Tensor& samples, int64_t size, int64_t bands, double rate);
at::Tensor dct(const at::Tensor& frames, int64_t kept);
at::Tensor mfcc(const at::Tensor& samples, int64_t kept, double rate);
at::Tensor deltas(const at::Tensor& frames);

// filters.cpp
at::Tensor preemphasis(const at::Tensor& samples, double strength);
at::Tensor biquad(const at::Tensor& samples, at::ArrayRef<double> b, at::ArrayRef<double> a);
at::Tensor lowpass(const at::Tensor& samples, double cutoff, double rate);
at::Tensor resample(const at::Tensor& samples, double from, double to);
at::Tensor mu_law_encode(const at::Tensor& samples, int64_t levels);
at::Tensor mu_law_decode(const at::Tensor& codes, int64_t levels);

// The app calls this itself, so what it needs is kept whatever the model.
TORCH_API at::Tensor from_pcm16(const at::Tensor& pcm);

}  // namespace audio
