"""Works out from the sources what each of a delegate's operations can reach in XNNPACK.

1. `planning` has XNNPACK and ExecuTorch's XNNCompiler.cpp parsed, and `lowering` turns each of
   their functions into the small language of `ir`.
2. `interpreter` runs that code on sets of possible values, and takes both ways at any branch that
   they do not decide. So a CPU's features, a tensor's shape and a node's flags may be anything.
3. `memory` and `subgraph` give it XNNPACK's nodes and tensors. A tensor is known by its datatype.
4. `reaches` runs each handler with all datatypes, to find the nodes that it defines. It then runs
   the optimiser and the node's own functions on each, which may define further nodes.
5. `derive` checks that the sources have the shape that all this relies on, and makes the table.
"""
