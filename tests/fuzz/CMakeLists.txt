# Each fuzz_NAME.c is a target. With OATRACE_FUZZ, which scripts/fuzz.sh sets, libFuzzer drives it. Without, it is a
# test that replays cases/NAME.
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
if(NOT OATRACE_RECORDER)
  list(FILTER targets EXCLUDE REGEX "fuzz_messages")
endif()

add_library(fuzz_support STATIC fuzz.c commands.c)
target_link_libraries(fuzz_support PUBLIC test_support)
target_compile_definitions(fuzz_support PUBLIC FUZZ_ENGINE=$<BOOL:${OATRACE_FUZZ}>
                                               FUZZ_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(OATRACE_FUZZ)
  target_link_options(fuzz_support PUBLIC -fsanitize=fuzzer)
else()
  target_sources(fuzz_support PRIVATE replay.c)
endif()

foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE fuzz_ "" subject ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  file(GLOB cases CONFIGURE_DEPENDS cases/${subject}/*)
  add_test(NAME fuzz/${subject} COMMAND ${name} ${cases})
endforeach()
target_sources(fuzz_packets PRIVATE $<$<BOOL:${OATRACE_FUZZ}>:${CMAKE_CURRENT_SOURCE_DIR}/mutate_packets.c>)

# Failure injection: programs/inject.c becomes another program, with calls that fail on request.
function(inject_into name program)
  target_sources(${name} PRIVATE $<TARGET_OBJECTS:${program}>)
  foreach(function main strdup pthread_create drmGetDevice2 drmGetDevices2 drmGetVersion write pwrite64 fdatasync rename)
    target_link_options(${name} PRIVATE LINKER:--wrap=${function})
  endforeach()
  add_dependencies(${name} ${program})
endfunction()

inject_into(inject oatrace)
if(OATRACE_RECORDER)
  add_executable(inject_queries ../programs/inject.c)
  target_link_libraries(inject_queries PRIVATE test_support)
  set_target_properties(inject_queries PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  inject_into(inject_queries oatrace-query-example)
endif()
