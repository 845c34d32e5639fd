"""Works out which cases of its dtype switches a call of a kernel can reach.

A kernel chooses code for a dtype with a macro such as `ET_SWITCH_REAL_TYPES(dtype, context, tag,
...)`. In a selective build, each case first asks `should_include_kernel_dtype(tag, dtype)`, and
aborts if the answer is no. So the header has to say yes to every question that a program can cause.

1. `extract` reads one unit. For each function it notes every such question and every call, with
   `terms` that say how the tag, the dtype and the conditions on the way follow from the parameters.
2. `link` substitutes arguments for parameters along the calls, across units. That leaves a `table`
   with a flat list of switches for each kernel.
3. `evaluate` puts the arguments of a program's call into those terms.

For `add_out`, step 1 finds a switch with the tag "add.out" on the dtype
`get_compute_type(promoteTypes(a.dtype, b.dtype))`, and step 3 makes that Float for two Half
tensors. Helpers such as `get_compute_type` are read from the source like any other function.

Whatever has no rule becomes the term UNKNOWN, which may be any value. A switch on it keeps all its
cases, and a function that is reached other than by a plain call gets it for every argument.
"""
