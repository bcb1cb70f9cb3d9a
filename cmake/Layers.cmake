# Parsing these headers is most of the time that a source file takes to compile.
set(FLUVIAL_COMMON_HEADERS
    <algorithm> <chrono> <format> <functional> <map> <memory> <mutex> <optional> <ranges> <set>
    <span> <string> <thread> <unordered_map> <unordered_set> <variant> <vector>
    <arrow/array.h> <arrow/builder.h> <arrow/record_batch.h> <arrow/compute/api.h>
    <nlohmann/json.hpp>)

add_library(fluvial_common INTERFACE)
target_include_directories(fluvial_common INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fluvial_common INTERFACE Arrow::arrow_shared
                      ArrowCompute::arrow_compute_shared nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(fluvial_common INTERFACE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)

add_library(fluvial_headers OBJECT ${PROJECT_SOURCE_DIR}/cmake/empty.cc)
target_link_libraries(fluvial_headers PRIVATE fluvial_common)
target_precompile_headers(fluvial_headers PRIVATE ${FLUVIAL_COMMON_HEADERS})

# Makes the library fluvial_NAME of src/NAME, on top of the libraries that follow the name.
# Its headers are reached through a folder that links to it alone, so that a file can include
# only the layers below its own.
function(fluvial_layer name)
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${folder} ${view}/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(fluvial_${name} STATIC ${sources})
  target_include_directories(fluvial_${name} PUBLIC ${view})
  target_link_libraries(fluvial_${name} PUBLIC fluvial_common ${ARGN})
  target_precompile_headers(fluvial_${name} REUSE_FROM fluvial_headers)
endfunction()
