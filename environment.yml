# The compiler and the libraries that Fluvial is built with. `./run` creates this environment.
name: fluvial
channels:
  - conda-forge
dependencies:
  - libarrow=25
  - libarrow-compute=25
  - libparquet=25
  - simdjson=4.6
  - nlohmann_json=3.12
  - croaring=4.7
  - libiconv=1.18
  - libutf8proc=2.11
  - re2
  - zlib=1.3
  - libduckdb=1.5.1
  - libsqlite=3
  - libpq=18
  - libcurl>=8.14
  - openssl=3
  - pugixml=1.15
  - azure-identity-cpp
  - cpp-httplib=0.43
  - cli11=2.7
  - libedit=3.1
  - gxx_linux-64=15
  - cmake=4
  - ninja=1
  - ccache=4
  - mold=2
  - gtest=1.18
  - patchelf
  - nanobind=2.12
  - python=3.12
  - pip
