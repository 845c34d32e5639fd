#include <audio/ops.h>
#include <torch/library.h>

namespace audio {
namespace {
using at::Tensor;

// Only traces shapes, so its operators are not needed on a phone.
Tensor preemphasis_meta(const Tensor& samples, double) { return samples.new_empty(samples.sizes()); }

Tensor spectrogram_cpu(const Tensor& samples, int64_t size, bool hamming) {
  return spectrogram(samples, size, hamming ? Window::Hamming : Window::Hann);
}

}  // namespace

// A selective build compiles out each of these that is not selected, and the linker then drops its
// kernel. The name has to start with its namespace, and be followed directly by the parenthesis.
#define DEFINE(schema, kernel) m.def(TORCH_SELECTIVE_SCHEMA("audio::" schema), TORCH_FN(kernel))

TORCH_LIBRARY(audio, m) {
  DEFINE("mel_filters(int bins, int bands, float rate) -> Tensor", mel_filters);
  DEFINE("log_mel(Tensor samples, int size, int bands, float rate) -> Tensor", log_mel);
  DEFINE("dct(Tensor frames, int kept) -> Tensor", dct);
  DEFINE("mfcc(Tensor samples, int kept, float rate) -> Tensor", mfcc);
  DEFINE("deltas(Tensor frames) -> Tensor", deltas);
  DEFINE("lowpass(Tensor samples, float cutoff, float rate) -> Tensor", lowpass);
  DEFINE("resample(Tensor samples, float old_rate, float new_rate) -> Tensor", resample);
  DEFINE("mu_law_encode(Tensor samples, int levels=256) -> Tensor", mu_law_encode);
  DEFINE("mu_law_decode(Tensor codes, int levels=256) -> Tensor", mu_law_decode);
  m.def(TORCH_SELECTIVE_SCHEMA("audio::spectrogram(Tensor x, int size, bool hamming) -> Tensor"));
  m.def(TORCH_SELECTIVE_SCHEMA("audio::preemphasis(Tensor x, float strength=0.97) -> Tensor"));
  m.def(TORCH_SELECTIVE_SCHEMA("audio::biquad(Tensor x, float[] b, float[] a) -> Tensor"));
}

TORCH_LIBRARY_IMPL(audio, CPU, m) {
  m.impl(TORCH_SELECTIVE_NAME("audio::spectrogram"), TORCH_FN(spectrogram_cpu));
  m.impl(TORCH_SELECTIVE_NAME("audio::preemphasis"), TORCH_FN(preemphasis));
  m.impl(TORCH_SELECTIVE_NAME("audio::biquad"), TORCH_FN(biquad));
}

TORCH_LIBRARY_IMPL(audio, Meta, m) {
  m.impl(TORCH_SELECTIVE_NAME("audio::preemphasis"), TORCH_FN(preemphasis_meta));
}

}  // namespace audio
