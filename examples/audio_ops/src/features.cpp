#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/fft_rfft.h>
#include <ATen/ops/hamming_window.h>
#include <ATen/ops/hann_window.h>
#include <audio/ops.h>

#include <cmath>

namespace audio {
namespace {
using at::Tensor;

Tensor hann(int64_t size) { return at::hann_window(size); }
Tensor hamming(int64_t size) { return at::hamming_window(size); }

Tensor (*const kWindows[])(int64_t) = {hann, hamming};

double to_mel(double hertz) { return 2595 * std::log10(1 + hertz / 700); }

Tensor to_decibels(const Tensor& power) { return power.clamp_min(1e-10).log10() * 10; }

}  // namespace

Tensor spectrogram(const Tensor& samples, int64_t size, Window window) {
  const Tensor frames = samples.unfold(-1, size, size / 2);
  return at::fft_rfft(frames * kWindows[static_cast<int>(window)](size)).abs().square();
}

Tensor mel_filters(int64_t bins, int64_t bands, double rate) {
  Tensor filters = at::empty({bins, bands}, at::kFloat);
  float* weight = filters.data_ptr<float>();
  const double spacing = to_mel(rate / 2) / (bands + 1);
  for (int64_t bin = 0; bin < bins; ++bin) {
    const double position = to_mel(rate / 2 * bin / (bins - 1)) / spacing;
    for (int64_t band = 1; band <= bands; ++band) {
      *weight++ = std::max(0.0, 1 - std::abs(position - band));
    }
  }
  return filters;
}

Tensor log_mel(const Tensor& samples, int64_t size, int64_t bands, double rate) {
  static const auto power = typed_op<Tensor(const Tensor&, int64_t, bool)>("audio::spectrogram");
  static const auto filters = typed_op<Tensor(int64_t, int64_t, double)>("audio::mel_filters");
  const Tensor spectrum = power.call(samples, size, false);
  return to_decibels(spectrum.matmul(filters.call(spectrum.size(-1), bands, rate)));
}

Tensor dct(const Tensor& frames, int64_t kept) {
  const int64_t size = frames.size(-1);
  Tensor basis = at::empty({size, kept}, at::kFloat);
  float* weight = basis.data_ptr<float>();
  for (int64_t i = 0; i < size * kept; ++i) {
    weight[i] = 2 * std::cos(M_PI / size * (i / kept + 0.5) * (i % kept));
  }
  return frames.matmul(basis);
}

Tensor mfcc(const Tensor& samples, int64_t kept, double rate) {
  static const auto mel =
      typed_op<Tensor(const Tensor&, int64_t, int64_t, double)>("audio::log_mel");
  static const auto cosines = typed_op<Tensor(const Tensor&, int64_t)>("audio::dct");
  return cosines.call(mel.call(samples, 400, 40, rate), kept);
}

Tensor deltas(const Tensor& frames) { return frames.diff(1, -2); }

Tensor from_pcm16(const Tensor& pcm) { return pcm.to(at::kFloat) / 32768; }

}  // namespace audio
