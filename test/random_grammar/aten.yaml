# The leaves. All of them accept a float tensor with any values.
aten:
  # Each also has an in-place method.
  unary: >
    abs absolute acos acosh arccos arccosh arcsin arcsinh arctan arctanh asin asinh atan atanh ceil
    cos cosh deg2rad digamma erf erfc erfinv exp exp2 expm1 fix floor frac i0 lgamma log log10 log1p
    log2 negative rad2deg reciprocal relu round rsqrt sgn sigmoid sign sin sinc sinh sqrt square tan
    tanh trunc
  binary: >
    arctan2 atan2 dot fmax fmin heaviside hypot inner kron logaddexp logaddexp2 logical_and
    logical_or logical_xor matmul maximum minimum nextafter outer vdot
  overloaded:
    {add: +, sub: "-", mul: "*", div: /, remainder: "%", lt: <, le: <=, gt: ">", ge: ">=", eq: ==, ne: "!="}
  special:
    (-x): [neg]
    (2 - x): [empty_like, fill_.Scalar, sub_.Tensor]
    (Tensor{x} += x): [add_.Tensor]
    (Tensor{x} *= 2): [mul_.Scalar]
    (Tensor{x} /= x): [div_.Tensor]
    x.sum(): [sum]
    x.sum(0): [sum.dim_IntList]
    at::mean(x): [mean]
    x.pow(2): [pow.Tensor_Scalar]
    at::pow(2, x): [pow.Scalar]
    x.view({-1}): [view]
    at::cat({x, x}): [cat]
    at::zeros({2}): [zeros]
