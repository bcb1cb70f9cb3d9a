add_executable(fluvial_bench main.cc log_workloads.cc merge_workloads.cc sample_table.cc
               table_workloads.cc)
target_link_libraries(fluvial_bench PRIVATE fluvial Arrow::arrow_shared Parquet::parquet_shared
                                            simdjson::simdjson)
