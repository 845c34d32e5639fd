# With `exact`, any edge that is not listed is a decoy.
exact: true
operators:
  holders::converted_to_optional: {must: [aten::cos], must_not: []}
  holders::made_in_variant: {must: [aten::cos], must_not: []}
  holders::first_of_variant: {must: [aten::sin], must_not: []}
  holders::default_in_tuple: {must: [aten::sin], must_not: []}
  holders::never_made: {must: [], must_not: []}
  holders::copied_tuple: {must: [aten::tan], must_not: []}
  holders::copied_optional: {must: [aten::tan], must_not: []}
  holders::default_argument_of_copy: {must: [aten::exp], must_not: []}
  holders::inherited_from_namesake: {must: [aten::ceil], must_not: []}
  holders::inherited_twice: {must: [aten::ceil, aten::erf], must_not: []}
  holders::inherited_const_parameter: {must: [aten::trunc, aten::erf], must_not: []}
  holders::array_length: {must: [aten::log], must_not: []}
at_load: []
