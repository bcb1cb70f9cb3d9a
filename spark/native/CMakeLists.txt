# The engine is linked in whole, so that the library exports nothing but its JNI function.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fluvial_jni SHARED EXCLUDE_FROM_ALL ${sources})
target_include_directories(fluvial_jni SYSTEM PRIVATE ${FLUVIAL_JNI_HEADERS}
                                                      ${FLUVIAL_JNI_HEADERS}/linux)
target_link_libraries(fluvial_jni PRIVATE fluvial_cluster fluvial_sql)
target_precompile_headers(fluvial_jni REUSE_FROM fluvial_headers)
# Java unloads a library with its class loader, while threads may still hold its thread-local objects.
target_link_options(fluvial_jni PRIVATE LINKER:--no-undefined LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The precompiled header was made without CMake's usual definition for a shared library.
set_target_properties(fluvial_jni PROPERTIES DEFINE_SYMBOL "")
