channels: [conda-forge]
dependencies:
  - python=3.11
  - fasttext=0.9
  - numpy<2
  - pyarrow
