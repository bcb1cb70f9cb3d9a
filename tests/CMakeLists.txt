find_package(GTest REQUIRED)

# Tests spend their time in the library, so optimising them would only slow the build.
add_compile_options(-O0)

add_library(fluvial_test_main OBJECT support/main.cc)
target_include_directories(fluvial_test_main PUBLIC .)
target_link_libraries(fluvial_test_main PUBLIC fluvial_base GTest::gmock)
target_precompile_headers(fluvial_test_main PRIVATE ${FLUVIAL_COMMON_HEADERS} <gmock/gmock.h>)

# Makes the program NAME_test of tests/NAME, linked to the layer named second. Any further
# arguments are more sources.
function(fluvial_test name layer)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_executable(${name}_test ${sources} ${ARGN})
  target_link_libraries(${name}_test PRIVATE fluvial_test_main fluvial_${layer})
  target_precompile_headers(${name}_test REUSE_FROM fluvial_test_main)
  # The precompiled header is position-independent library code, and must match.
  set_target_properties(${name}_test PROPERTIES POSITION_INDEPENDENT_CODE OFF
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${name}_test PRIVATE -fPIC)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 --gtest_fail_if_no_test_linked)
endfunction()

fluvial_test(base base)
fluvial_test(storage storage)
fluvial_test(protocol protocol)
fluvial_test(expr expr)
target_compile_definitions(expr_test PRIVATE
                           FLUVIAL_EXPRESSIONS_PAGE="${PROJECT_SOURCE_DIR}/docs/expressions.md")
# Fluvial's side of spark/test_expressions.py.
add_executable(evaluate_expressions expr/evaluate/main.cc)
target_link_libraries(evaluate_expressions PRIVATE fluvial_expr)
add_dependencies(expr_test evaluate_expressions)
fluvial_test(formats formats)
fluvial_test(table api)
set_source_files_properties(table/flat_writers_test.cc PROPERTIES COMPILE_DEFINITIONS
                            FILES_OF_WRITERS="${CMAKE_CURRENT_SOURCE_DIR}/table/writers")
fluvial_test(sql sql)
target_compile_definitions(sql_test PRIVATE SQL_SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}/sql")
fluvial_test(ops api table/observed_store.cc table/table_fixture.cc)
set(fixtures table/observed_store.cc table/table_fixture.cc ops/ops_fixture.cc)
fluvial_test(bridge bridge ${fixtures})
fluvial_test(faults api ${fixtures})

# The soak test runs this one for long, and the linker takes the templates that a test shares with
# the library from the test. So it alone is optimised, which the shared header does not allow.
file(GLOB simulation CONFIGURE_DEPENDS simulation/*.cc)
add_executable(simulation_test ${simulation} ${fixtures} faults/memory_store.cc
               faults/faulty_store.cc faults/memory_catalog.cc support/main.cc)
target_include_directories(simulation_test PRIVATE .)
target_link_libraries(simulation_test PRIVATE fluvial_api GTest::gmock)
target_compile_options(simulation_test PRIVATE -O2)
set_target_properties(simulation_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_precompile_headers(simulation_test PRIVATE ${FLUVIAL_COMMON_HEADERS} <gmock/gmock.h>)
add_test(NAME simulation COMMAND simulation_test --gtest_brief=1)

fluvial_test(fuzz sql)

# Only clang has libFuzzer. With another compiler its entry points are just compiled.
if(FLUVIAL_SANITIZE STREQUAL address)
  add_executable(fuzzer fuzz/driver/main.cc fuzz/seeds.cc fuzz/targets.cc)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzzer OBJECT fuzz/driver/main.cc)
endif()
target_include_directories(fuzzer PRIVATE .)
target_link_libraries(fuzzer PRIVATE fluvial_sql)
