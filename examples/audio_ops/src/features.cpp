#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/fft_rfft.h>
#include <ATen/ops/hamming_window.h>
#include <ATen/ops/hann_window.h>
#include <audio/ops.h>

namespace audio {
namespace {

at::Tensor hann(int64_t size) { return at::hann_window(size); }
at::Tensor hamming(int64_t size) { return at::hamming_window(size); }

at::Tensor (*const kWindows[])(int64_t) = {hann, hamming};

}  // namespace

at::Tensor spectrogram(const at::Tensor& samples, int64_t size, Window window) {
  const at::Tensor frames = samples.unfold(-1, size, size / 2);
  return at::fft_rfft(frames * kWindows[static_cast<int>(window)](size)).abs().square();
}

at::Tensor to_decibels(const at::Tensor& power, double floor) {
  return power.clamp_min(floor).log10() * 10;
}

at::Tensor from_pcm16(const at::Tensor& pcm) { return pcm.to(at::kFloat) / 32768; }

}  // namespace audio
