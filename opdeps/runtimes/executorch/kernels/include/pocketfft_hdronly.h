// Enough of pocketfft's interface to parse the optimized FFT kernels without that submodule.
#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace pocketfft {
using shape_t = std::vector<std::size_t>;
using stride_t = std::vector<std::ptrdiff_t>;
template <typename T, typename... Arguments> void r2c(const Arguments&...) {}
template <typename T, typename... Arguments> void c2r(const Arguments&...) {}
} // namespace pocketfft
