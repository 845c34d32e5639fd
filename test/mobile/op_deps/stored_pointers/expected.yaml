# With `exact`, any edge that is not listed is a decoy.
exact: true
operators:
  stored::first_hook: {must: [aten::sin], must_not: []}
  stored::second_hook: {must: [aten::cos], must_not: []}
  stored::callback: {must: [aten::exp], must_not: []}
  stored::erased: {must: [aten::tan], must_not: []}
  stored::stub_up: {must: [aten::ceil], must_not: []}
  stored::stub_down: {must: [aten::floor], must_not: []}
  stored::backend: {must: [aten::log], must_not: []}
  stored::registry_up: {must: [aten::sinh], must_not: []}
  stored::registry_down: {must: [aten::cosh], must_not: []}
  stored::table_forward: {must: [aten::asin], must_not: []}
  stored::table_backward: {must: [aten::acos], must_not: []}
at_load: [aten::tan]
