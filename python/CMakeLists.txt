find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
# nanobind's own sources are neither joined nor linted.
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)

# Makes the module _native in a folder. Any further arguments are nanobind's.
function(fluvial_python_module target folder)
  nanobind_add_module(${target} ${ARGN} NB_SUPPRESS_WARNINGS NB_DOMAIN fluvial ${sources})
  # Of Arrow it takes only the header of the C structs.
  target_include_directories(${target} SYSTEM PRIVATE
                             $<TARGET_PROPERTY:Arrow::arrow_shared,INTERFACE_INCLUDE_DIRECTORIES>)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/layers/bridge)
  target_link_libraries(${target} PRIVATE fluvial Threads::Threads)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _native UNITY_BUILD ON
                        LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

set(packages ${CMAKE_CURRENT_BINARY_DIR}/package)
fluvial_python_module(fluvial_python ${packages}/fluvial STABLE_ABI)
set_target_properties(fluvial_python PROPERTIES EXPORT_COMPILE_COMMANDS ON)

# nanobind's stable ABI starts at 3.12. A module links to no Python, so headers are all it needs.
set(FLUVIAL_PYTHON_311_HEADERS "" CACHE PATH "Python 3.11's headers, for fluvial_python_311")
if(FLUVIAL_PYTHON_311_HEADERS)
  block()
    set(Python_INCLUDE_DIRS ${FLUVIAL_PYTHON_311_HEADERS})
    fluvial_python_module(fluvial_python_311 ${CMAKE_CURRENT_BINARY_DIR}/cp311)
  endblock()
  set_target_properties(fluvial_python_311 PROPERTIES EXCLUDE_FROM_ALL ON
                        SUFFIX .cpython-311-x86_64-linux-gnu.so)
endif()

foreach(library IN ITEMS nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()

# The package is laid out as in a wheel, but of links, so that an edit of it needs no build.
file(GLOB old_entries ${packages}/fluvial/*)
foreach(entry IN LISTS old_entries)
  if(IS_SYMLINK ${entry})
    file(REMOVE ${entry})
  endif()
endforeach()
file(MAKE_DIRECTORY ${packages}/fluvial/bin)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py fluvial/*)
list(FILTER entries EXCLUDE REGEX __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${packages}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fluvial ${packages}/fluvial/bin/fluvial SYMBOLIC)

# pyarrow would load the system's libstdc++, and a process keeps the first. A wheel has its own.
if(EXISTS ${dependency_folder}/libstdc++.so.6)
  file(CONFIGURE OUTPUT ${packages}/sitecustomize.py
       CONTENT "import ctypes\n\nctypes.CDLL(r\"${dependency_folder}/libstdc++.so.6\")\n")
endif()
