"""Takes from the sources of the Vulkan backend all the code that has a say in choosing a shader.

1. `planning` has the backend parsed, with any operators of the user's own.
2. `extraction` turns each function into `ir`. It does so through classes that are each built on the
   last: those of `variables`, `expressions`, `construction`, `standard_library`, `calls`,
   `statements` and `definitions`.
3. `slicing` joins the units, and cuts away all that no lookup depends on.
4. `derive` checks that the sources have the shape that this relies on, and makes the table.

The code in that table is only run later, with the tensors and arguments of a program.
"""
