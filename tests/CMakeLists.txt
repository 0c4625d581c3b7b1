pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(PYTHON3 python3 REQUIRED)

# Like file(GLOB), but a build without the recorder leaves out the files that need it or the simulator.
function(find_sources result pattern)
  file(GLOB found CONFIGURE_DEPENDS ${pattern})
  foreach(source ${found})
    file(STRINGS ${source} needs REGEX "#include .(recorder/|simulator/|oatrace/(${recorder_headers})\\.h)")
    if(NOT OATRACE_RECORDER AND (needs OR source MATCHES "/sim_[^/]*$"))
      list(REMOVE_ITEM found ${source})
    endif()
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# unit/test_*.c are cmocka programs; the other files of unit/ are helpers that they share.
find_sources(unit_tests unit/test_*.c)
find_sources(unit_helpers unit/*.c)
list(FILTER unit_helpers EXCLUDE REGEX "/test_[^/]*$")
add_library(test_support STATIC ${unit_helpers} $<TARGET_OBJECTS:oatrace_objects>)
target_link_libraries(test_support PUBLIC $<TARGET_PROPERTY:oatrace_objects,INTERFACE_LINK_LIBRARIES> PkgConfig::CMOCKA)
target_include_directories(test_support PUBLIC $<TARGET_PROPERTY:oatrace_objects,INTERFACE_INCLUDE_DIRECTORIES>)
add_dependencies(test_support oatrace_objects)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME unit/${name} COMMAND ${name})
  list(APPEND all_tests unit/${name})
endforeach()

# programs/*.c are small programs that the command-line tests run.
find_sources(programs programs/*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
endforeach()

file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(source ${cli_tests})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME cli/${name} COMMAND ${PYTHON3} -B ${source})
  list(APPEND all_tests cli/${name})
endforeach()

set(environment OATRACE_BUILD=${PROJECT_BINARY_DIR} OATRACE_REFERENCE=${OATRACE_REFERENCE}
                OATRACE_SANITIZE=${OATRACE_SANITIZE} OATRACE_SOURCE=${PROJECT_SOURCE_DIR})
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)

add_subdirectory(fuzz)
