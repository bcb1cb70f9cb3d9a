# The compiler of `./run test sanitize` and of the fuzzers, kept apart so that building does not
# download it.
name: fluvial-sanitize
channels:
  - conda-forge
dependencies:
  - clangxx=22
  - compiler-rt=22
  # For llvm-symbolizer, which gives reports their line numbers.
  - llvm-tools=22
