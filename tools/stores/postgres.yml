# The server of `./run test catalog`. It stands alone, since root has to copy it for another user.
name: fluvial-postgres
channels:
  - conda-forge
dependencies:
  - postgresql=18
