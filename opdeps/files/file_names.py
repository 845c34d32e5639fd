"""The default names of what opdeps writes."""

DEFAULT_OUTPUT = "opdeps-out"
SELECTION_FILE = "selected_ops.yaml"
OP_DEPS_FILE = "op_deps.yaml"
REPORT_FILE = "report.html"
BASELINE_FILE = "opdeps-baseline.json"
WITHDRAWN_SUFFIX = ".stale"  # Added to a selection's name when a later analysis could make none.
COSTS_FILE = "opdeps-costs.json.xz"
