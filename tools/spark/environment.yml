# Java for `./run test spark`, kept apart so that building does not download it.
name: fluvial-spark
channels:
  - conda-forge
dependencies:
  - openjdk=17
  - maven=3.9
