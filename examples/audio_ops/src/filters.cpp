#include <ATen/Dispatch.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/upsample_linear1d.h>
#include <audio/ops.h>

#include <cmath>

namespace audio {
using at::Tensor;

Tensor preemphasis(const Tensor& samples, double strength) {
  return samples.sub(samples.roll({1}, {-1}), strength);
}

Tensor biquad(const Tensor& samples, at::ArrayRef<double> b, at::ArrayRef<double> a) {
  TORCH_CHECK(b.size() == 3 && a.size() == 3, "a biquad has three coefficients on each side");
  Tensor result = samples.clone(at::MemoryFormat::Contiguous);
  const int64_t length = result.size(-1);
  AT_DISPATCH_FLOATING_TYPES(result.scalar_type(), "biquad", [&] {
    scalar_t* data = result.data_ptr<scalar_t>();
    double first = 0, second = 0;
    for (int64_t i = 0; i < result.numel(); ++i) {
      if (i % length == 0) first = second = 0;
      const double in = data[i], out = (b[0] * in + first) / a[0];
      first = b[1] * in - a[1] * out + second;
      second = b[2] * in - a[2] * out;
      data[i] = out;
    }
  });
  return result;
}

Tensor lowpass(const Tensor& samples, double cutoff, double rate) {
  using Coefficients = at::ArrayRef<double>;
  static const auto filter =
      typed_op<Tensor(const Tensor&, Coefficients, Coefficients)>("audio::biquad");
  const double angle = 2 * M_PI * cutoff / rate;
  const double cosine = std::cos(angle), damping = std::sin(angle) / M_SQRT2;
  return filter.call(samples, {(1 - cosine) / 2, 1 - cosine, (1 - cosine) / 2},
                     {1 + damping, -2 * cosine, 1 - damping});
}

Tensor resample(const Tensor& samples, double from, double to) {
  static const auto smooth = typed_op<Tensor(const Tensor&, double, double)>("audio::lowpass");
  const Tensor source = to < from ? smooth.call(samples, to / 2, from) : samples;
  const int64_t length = std::llround(samples.size(-1) * to / from);
  return at::upsample_linear1d(source.unsqueeze(0), {length}, false).squeeze(0);
}

Tensor mu_law_encode(const Tensor& samples, int64_t levels) {
  const double mu = levels - 1;
  const Tensor squeezed = samples.sign() * (samples.abs() * mu).log1p() / std::log1p(mu);
  return ((squeezed + 1) * (mu / 2)).round().to(at::kLong);
}

Tensor mu_law_decode(const Tensor& codes, int64_t levels) {
  const double mu = levels - 1;
  const Tensor squeezed = codes * (2 / mu) - 1;
  return squeezed.sign() * (squeezed.abs() * std::log1p(mu)).expm1() / mu;
}

}  // namespace audio
