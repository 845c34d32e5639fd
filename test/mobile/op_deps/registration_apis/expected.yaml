# With `exact`, any edge that is not listed is a decoy.
exact: true
operators:
  apis::parsed: {must: [aten::sin], must_not: []}
  apis::key_argument: {must: [aten::cos], must_not: []}
  apis::device_type: {must: [aten::tan], must_not: []}
  apis::helper: {must: [aten::exp], must_not: []}
  apis::wrapped: {must: [aten::log], must_not: []}
  apis::unboxed: {must: [aten::sqrt], must_not: []}
  apis::boxed: {must: [aten::rsqrt], must_not: []}
  apis::overloads.first: {must: [aten::erf], must_not: []}
  apis::overloads.second: {must: [aten::erfc], must_not: []}
  apis::made: {must: [aten::ceil], must_not: []}
  apis::on_heap: {must: [aten::floor], must_not: []}
  apis::legacy_constructor: {must: [aten::sinh], must_not: []}
  apis::legacy_options: {must: [aten::cosh], must_not: []}
  apis::legacy_catch_all: {must: [aten::asin], must_not: []}
  apis::legacy_lambda: {must: [aten::acos], must_not: []}
  apis::raw.out_of_band: {must: [aten::atan], must_not: []}
at_load: []
