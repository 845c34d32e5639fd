- id: opdeps-check
  name: opdeps check
  description: Fails if the operator selection outgrows the baseline. It needs no build.
  entry: opdeps check --no-binaries
  language: python
  pass_filenames: false
  files: '\.(c|cc|cpp|cxx|c\+\+|C|mm|h|hh|hpp|inc|inl|ptl|pt|pt2|ff|ya?ml|json|txt|toml)$'
