"""From the operator graph to the files that a selective build reads."""
