- id: poolcast-check
  name: poolcast check
  description: Find mistakes in the repository's autoscale formulas
  # The whole repository, since a change to one file of variables can break a formula in another.
  entry: poolcast check .
  language: rust
  pass_filenames: false
  types: [text]
