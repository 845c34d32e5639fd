// A custom ExecuTorch kernel: multiply a signal by a gain, and clip it.

#include <executorch/extension/kernel_util/make_boxed_from_unboxed_functor.h>
#include <executorch/runtime/kernel/kernel_includes.h>

#include <algorithm>

namespace audio {

using executorch::aten::Tensor;
using executorch::runtime::KernelRuntimeContext;

Tensor& gain_out(
    KernelRuntimeContext& context, const Tensor& samples, double gain, double limit, Tensor& out) {
  ET_KERNEL_CHECK(
      context,
      executorch::runtime::resize_tensor(out, samples.sizes()) == executorch::runtime::Error::Ok,
      InvalidArgument,
      out);
  // Each of the two switches has 9 cases, so a full build has this loop 81 times.
  ET_SWITCH_REALHBF16_TYPES(samples.scalar_type(), context, "gain_input", In, [&] {
    ET_SWITCH_REALHBF16_TYPES(out.scalar_type(), context, "gain_output", Out, [&] {
      const In* input = samples.const_data_ptr<In>();
      Out* output = out.mutable_data_ptr<Out>();
      for (ssize_t i = 0; i < samples.numel(); ++i) {
        const double scaled = static_cast<double>(input[i]) * gain;
        output[i] = static_cast<Out>(std::clamp(scaled, -limit, limit));
      }
    });
  });
  return out;
}

} // namespace audio

EXECUTORCH_LIBRARY(audio, "gain.out", audio::gain_out);
