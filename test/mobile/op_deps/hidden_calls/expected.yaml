# With `exact`, any edge that is not listed is a decoy.
exact: true
operators:
  hidden::conversion_in_braces: {must: [aten::sin], must_not: []}
  hidden::constructor_in_braces: {must: [aten::cos], must_not: []}
  hidden::nested_braces: {must: [aten::acos], must_not: []}
  hidden::omitted_member: {must: [aten::tan], must_not: []}
  hidden::given_member: {must: [], must_not: []}
  hidden::implicit_member_constructor: {must: [aten::exp], must_not: []}
  hidden::implicit_copy: {must: [aten::exp, aten::log], must_not: []}
  hidden::array_filler: {must: [aten::exp], must_not: []}
  hidden::inherited_constructor: {must: [aten::erf, aten::erfc], must_not: []}
  hidden::virtual_destructor: {must: [aten::floor], must_not: []}
  hidden::shared_destructor: {must: [aten::ceil], must_not: []}
  hidden::custom_deleter: {must: [aten::trunc], must_not: []}
  hidden::range_for: {must: [aten::tanh, aten::atan, aten::asin, aten::cosh, aten::sinh], must_not: []}
  hidden::statement_headers: {must: [aten::sigmoid, aten::neg, aten::sqrt], must_not: []}
  hidden::first_functor: {must: [aten::rsqrt], must_not: []}
  hidden::second_functor: {must: [aten::expm1], must_not: []}
  hidden::generic_in_function: {must: [aten::log1p], must_not: []}
  hidden::virtual_of_template: {must: [aten::log2], must_not: []}
  hidden::qualified_call: {must: [aten::log10], must_not: []}
  hidden::exact_type: {must: [aten::log10], must_not: []}
  hidden::never_runs: {must: [aten::exp2], must_not: []}
at_load: []
compiled_but_dead: ["aten::frac"]
