# The server of `./run test catalog`. It stands alone, since for root it is installed elsewhere.
name: fluvial-postgres
channels:
  - conda-forge
dependencies:
  - postgresql=18
