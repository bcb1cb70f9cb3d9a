# The servers of `./run test stores`, kept apart so that building does not download them.
name: fluvial-stores
channels:
  - conda-forge
dependencies:
  - minio-server=2025.01.20.14.49.07
  - nodejs=22
