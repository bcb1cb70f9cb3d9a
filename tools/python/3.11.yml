# The headers that the wheel for Python 3.11 is built with, and the interpreter that tests it.
name: fluvial-python-3.11
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
