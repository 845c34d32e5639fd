"""libclang's syntax tree, and the questions that every runtime's extractor asks of it."""
