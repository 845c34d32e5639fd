# With `exact`, any edge that is not listed is a decoy.
exact: true
unresolved: [indirect::copied_table]
operators:
  indirect::free_get: {must: [aten::floor, aten::frac], must_not: []}
  indirect::first_variable_template: {must: [aten::sin], must_not: []}
  indirect::second_variable_template: {must: [aten::cos], must_not: []}
  indirect::copy_capture: {must: [aten::log], must_not: []}
  indirect::virtual_base_of_dependent_base: {must: [aten::exp], must_not: []}
  indirect::own_allocator: {must: [aten::erf, aten::erfc], must_not: []}
  indirect::linked_list: {must: [aten::tanh], must_not: []}
  indirect::optional_suffix: {must: [aten::asin, aten::asinh], must_not: []}
  indirect::copied_table: {must: [], must_not: []}
  indirect::first_wrapped: {must: [aten::ceil], must_not: []}
  indirect::second_wrapped: {must: [aten::trunc], must_not: []}
  indirect::self_registered: {must: [aten::neg], must_not: []}
