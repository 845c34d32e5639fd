#pragma once

#include <ATen/core/Tensor.h>

namespace audio {

enum class Window { Hann, Hamming };

at::Tensor spectrogram(const at::Tensor& samples, int64_t size, Window window);
at::Tensor to_decibels(const at::Tensor& power, double floor);

// The app calls this itself, before it runs the model.
TORCH_API at::Tensor from_pcm16(const at::Tensor& pcm);

}  // namespace audio
