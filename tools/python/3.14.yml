# Tests the wheel on the stable ABI with a later Python than the one that it is built with.
name: fluvial-python-3.14
channels:
  - conda-forge
dependencies:
  - python=3.14
  - python-gil
  - pip
