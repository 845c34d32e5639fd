# With `exact`, any edge that is not listed is a decoy.
exact: true
operators:
  tables::row_a: {must: [aten::sin], must_not: []}
  tables::row_b: {must: [aten::cos], must_not: []}
  tables::walk_a: {must: [aten::tan], must_not: []}
  tables::walk_b: {must: [aten::exp], must_not: []}
  tables::array_a: {must: [aten::log], must_not: []}
  tables::array_b: {must: [aten::erf], must_not: []}
  tables::parallel_a: {must: [aten::erfc], must_not: []}
  tables::parallel_b: {must: [aten::ceil], must_not: []}
  tables::queued_a: {must: [aten::floor], must_not: []}
  tables::queued_b: {must: [aten::sinh], must_not: []}
  tables::map_a: {must: [aten::cosh], must_not: []}
  tables::map_b: {must: [aten::tanh], must_not: []}
  tables::filled_a: {must: [aten::asin], must_not: []}
  tables::filled_b: {must: [aten::acos], must_not: []}
  tables::tuple_a: {must: [aten::atan], must_not: []}
  tables::tuple_b: {must: [aten::sqrt], must_not: []}
  tables::each_a: {must: [aten::rsqrt], must_not: []}
  tables::each_b: {must: [aten::neg], must_not: []}
  tables::lambda_a: {must: [aten::sign], must_not: []}
  tables::lambda_b: {must: [aten::log2], must_not: []}
  tables::lambda_c: {must: [aten::log10], must_not: []}
  tables::pack_a: {must: [aten::trunc], must_not: []}
  tables::pack_b: {must: [aten::frac], must_not: []}
  tables::plugin_a: {must: [aten::expm1], must_not: []}
  tables::plugin_b: {must: [aten::log1p], must_not: []}
at_load: []
