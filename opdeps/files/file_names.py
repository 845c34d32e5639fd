"""The default names of what opdeps writes, and the suffixes of the sources that it reads."""

DEFAULT_OUTPUT = "opdeps-out"
SELECTION_FILE = "selected_ops.yaml"
OP_DEPS_FILE = "op_deps.yaml"
REPORT_FILE = "report.html"
BASELINE_FILE = "opdeps-baseline.json"
WITHDRAWN_SUFFIX = ".stale"  # Added to a selection's name when a later analysis could make none.
COSTS_FILE = "opdeps-costs.json.xz"
WHITELIST_HEADER = "opdeps_whitelist.h"

# The suffixes of the files that the analysis parses, and of the others that a build may compile.
SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C", ".CPP", ".cppm", ".c", ".mm")
HEADER_SUFFIXES = (".h", ".hpp", ".hh", ".hxx", ".h++")
FRAGMENT_SUFFIXES = (".inl", ".ipp", ".tpp", ".inc")
GPU_SUFFIXES = (".cu", ".hip", ".metal")
OTHER_SUFFIXES = (".s", ".S", ".sx", ".asm", ".m")
