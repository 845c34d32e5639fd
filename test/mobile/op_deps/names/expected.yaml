# With `exact`, any edge that is not listed is a decoy.
exact: true
operators:
  names::remote_constant: {must: [aten::sin], must_not: []}
  names::returned: {must: [aten::cos], must_not: []}
  names::conditional: {must: [aten::ceil, aten::floor], must_not: []}
  names::assigned_in_branches: {must: [aten::exp, aten::log], must_not: []}
  names::appended: {must: [aten::erfc], must_not: []}
  names::out_parameter: {must: [aten::tanh], must_not: []}
  names::relayed_out_parameter: {must: [aten::atanh], must_not: []}
  names::every_in_list: {must: [aten::asin, aten::acos], must_not: []}
  names::constant_index: {must: [aten::cosh], must_not: []}
  names::any_index: {must: [aten::sinh, aten::cosh], must_not: []}
  names::from_map: {must: [aten::log2, aten::log10], must_not: []}
  names::first_object: {must: [aten::sqrt], must_not: []}
  names::second_object: {must: [aten::rsqrt], must_not: []}
  names::heap_object: {must: [aten::atan], must_not: []}
  names::default_name: {must: [aten::sigmoid], must_not: []}
  names::other_name: {must: [aten::neg], must_not: []}
  names::local_lambda: {must: [aten::expm1], must_not: []}
  names::named_overload: {must: [aten::mul.Tensor], must_not: []}
  names::from_accessor: {must: [aten::trunc], must_not: []}
  names::set_at_load: {must: [aten::frac], must_not: []}
  names::by_struct: {must: [aten::lgamma], must_not: []}
  names::first_closure: {must: [aten::digamma], must_not: []}
  names::second_closure: {must: [aten::i0], must_not: []}
  names::functor: {must: [aten::sign], must_not: []}
  names::from_argument: {must: [], must_not: []}
  names::sliced: {must: [], must_not: []}
  names::overwritten: {must: [], must_not: []}
  names::configure: {must: [], must_not: []}
  names::from_setting: {must: [], must_not: []}
unresolved: [names::from_argument, names::sliced, names::overwritten, names::from_setting]
at_load: [aten::frac]
