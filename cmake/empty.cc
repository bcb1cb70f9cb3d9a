// CMake wants a source file for a target that only gathers libraries or precompiles headers.
