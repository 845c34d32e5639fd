// Enough of torchao's interface to parse the LLM kernels without that submodule.
#pragma once

namespace torchao::kernels::cpu::quantized_matmul {
using Function = void (*)(...);
Function get_int8_a_int8_b_channelwise_qmatmul(...);
Function get_fp32_a_input_channelwise_8bit_b_f32_c_matmul(...);
} // namespace torchao::kernels::cpu::quantized_matmul
