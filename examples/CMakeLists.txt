add_executable(oatrace-query-example query_example.c query_table.c simulated_gpu.c)
target_link_libraries(oatrace-query-example PRIVATE oatrace_objects)
