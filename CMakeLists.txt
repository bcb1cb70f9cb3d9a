cmake_minimum_required(VERSION 3.29)
project(Fluvial VERSION 0.1.0 LANGUAGES CXX)

option(FLUVIAL_DEVELOPER "Build the tests and benchmarks, and treat warnings as errors" OFF)
option(FLUVIAL_PYTHON "Build the Python package" ${FLUVIAL_DEVELOPER})

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# GCC instantiates the standard headers' templates anew for every unit, precompiled or not, which
# takes longer than most of our files do. So a name must be unique in its folder, even a private one.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 7)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries are installed")

# Options structs are meant to be filled in part, by designated initialisers.
add_compile_options(-Wall -Wextra -Wshadow=local -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(FLUVIAL_DEVELOPER)
  add_compile_options(-Werror)
endif()

set(FLUVIAL_SANITIZE "" CACHE STRING "With clang: address, which includes UBSan and the fuzzers, or thread")
if(FLUVIAL_SANITIZE)
  set(sanitizers ${FLUVIAL_SANITIZE})
  if(FLUVIAL_SANITIZE STREQUAL address)
    set(sanitizers address,undefined,fuzzer-no-link)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")
  # Its warnings are left to clang-tidy.
  add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all -w)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${sanitizers})
endif()

find_package(Threads REQUIRED)
find_package(Arrow 25 REQUIRED)
find_package(ArrowCompute REQUIRED)
find_package(Parquet REQUIRED)
find_package(simdjson REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(roaring REQUIRED)
find_package(re2 REQUIRED)
find_package(utf8proc REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CURL 8.14 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(pugixml REQUIRED)
find_package(azure-identity-cpp REQUIRED)
find_package(CLI11 REQUIRED)
find_package(SQLite3 3.35 REQUIRED)
find_path(LIBPQ_HEADERS libpq-fe.h PATH_SUFFIXES postgresql REQUIRED)
find_path(HTTPLIB_HEADERS httplib.h REQUIRED)
find_library(ICONV_LIBRARY iconv REQUIRED)

# CMake would leave out the dependencies' folder where it lies inside this tree, as ./run's does.
get_target_property(arrow_library Arrow::arrow_shared LOCATION)
cmake_path(GET arrow_library PARENT_PATH dependency_folder)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}" ${dependency_folder})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/Layers.cmake)

fluvial_layer(base utf8proc::utf8proc simdjson::simdjson ${CMAKE_DL_LIBS})
fluvial_layer(storage fluvial_base)
target_link_libraries(fluvial_storage PRIVATE CURL::libcurl OpenSSL::SSL pugixml::pugixml
                                              Azure::azure-identity)
fluvial_layer(protocol fluvial_base roaring::roaring ZLIB::ZLIB)
fluvial_layer(expr fluvial_protocol re2::re2)
fluvial_layer(columnar fluvial_protocol fluvial_storage Parquet::parquet_shared)
fluvial_layer(log fluvial_columnar fluvial_expr)
fluvial_layer(data fluvial_log)
fluvial_layer(ops fluvial_data)
fluvial_layer(formats fluvial_columnar ${ICONV_LIBRARY})
fluvial_layer(catalog fluvial_ops)
target_link_libraries(fluvial_catalog PRIVATE SQLite3::SQLite3)
# libpq is loaded when it is needed.
target_include_directories(fluvial_catalog SYSTEM PRIVATE ${LIBPQ_HEADERS})
fluvial_layer(api fluvial_catalog fluvial_formats)
fluvial_layer(sql fluvial_api)
fluvial_layer(bridge fluvial_api)
fluvial_layer(cluster fluvial_api)
fluvial_layer(server fluvial_api)
include(cmake/WebFiles.cmake)
target_sources(fluvial_server PRIVATE ${web_source})
target_include_directories(fluvial_server SYSTEM PRIVATE ${HTTPLIB_HEADERS})
target_link_libraries(fluvial_server PRIVATE OpenSSL::SSL)
# The one takes long to compile, and the other changes with the page.
set_source_files_properties(src/server/http/listener.cc ${web_source} PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE src/base/version.cc PROPERTY COMPILE_DEFINITIONS FLUVIAL_VERSION="${PROJECT_VERSION}")

add_library(fluvial SHARED)
add_library(Fluvial::fluvial ALIAS fluvial)
target_sources(fluvial PRIVATE cmake/empty.cc)
target_link_libraries(fluvial PRIVATE fluvial_sql fluvial_bridge fluvial_server)
set_property(TARGET fluvial PROPERTY
             LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,fluvial_api,fluvial_sql,fluvial_bridge,fluvial_server")
target_compile_features(fluvial INTERFACE cxx_std_20)
target_include_directories(fluvial INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:include>)
# A linker with a root of its own, as conda's has, does not follow the library's run path.
target_link_options(fluvial INTERFACE $<INSTALL_INTERFACE:LINKER:-rpath-link=${dependency_folder}>)
set_target_properties(fluvial PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(fluvial_cli ${cli_sources})
target_link_libraries(fluvial_cli PRIVATE fluvial CLI11::CLI11 Threads::Threads ${CMAKE_DL_LIBS})
# For server/serve.h.
target_include_directories(fluvial_cli PRIVATE ${PROJECT_BINARY_DIR}/layers/server)
# For the header of the C data interface alone.
target_include_directories(fluvial_cli SYSTEM PRIVATE
  $<TARGET_PROPERTY:Arrow::arrow_shared,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(fluvial_cli PROPERTIES OUTPUT_NAME fluvial)

include(cmake/Install.cmake)

if(FLUVIAL_PYTHON)
  add_subdirectory(python)
endif()

set(FLUVIAL_JNI_HEADERS "" CACHE PATH "A JDK's include folder, for fluvial_jni")
if(FLUVIAL_JNI_HEADERS)
  add_subdirectory(spark/native)
endif()

if(FLUVIAL_DEVELOPER)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
