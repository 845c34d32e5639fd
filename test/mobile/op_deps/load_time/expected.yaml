# With `exact`, any edge that is not listed is a decoy.
exact: true
operators:
  loading::stored: {must: [aten::exp, aten::square], must_not: []}
  loading::surrogate: {must: [aten::floor], must_not: []}
at_load:
  [aten::ones, aten::sin, aten::cos, aten::tan, aten::sinh, aten::cosh, aten::tanh, aten::log, aten::erf]
