"""From the facts of all units to the operator graph."""
