# Tools for `./run lint`, kept apart so that building does not download them.
name: fluvial-lint
channels:
  - conda-forge
dependencies:
  - clang-tools=22
  # For the headers that belong to the compiler, without which clang-tidy parses nothing.
  - clang=22
  - biome=2.4
