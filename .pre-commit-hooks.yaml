- id: opdeps-check
  name: opdeps check
  description: Fails if the operator selection outgrows the baseline. It needs no build.
  entry: opdeps check --no-binaries
  language: python
  pass_filenames: false
  always_run: true  # A model is known by its content, not by its name.
