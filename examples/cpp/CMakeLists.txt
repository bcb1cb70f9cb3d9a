cmake_minimum_required(VERSION 3.25)
project(FluvialExample LANGUAGES CXX)

find_package(Fluvial REQUIRED)
find_package(Arrow REQUIRED)  # Only for fluvial/arrow.h, and in any version.

add_executable(example example.cc)
target_link_libraries(example PRIVATE Fluvial::fluvial Arrow::arrow_shared)
