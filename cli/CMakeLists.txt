# In the order that `oatrace --help` lists them.
set(commands devices metrics record mark control info verify report stalls diff check convert simulate)
if(NOT OATRACE_RECORDER)
  list(REMOVE_ITEM commands devices record mark control simulate)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(command ${commands})
  list(APPEND sources commands/${command}.c)
  string(APPEND command_list "X(${command})")
endforeach()
set_source_files_properties(main.c PROPERTIES COMPILE_DEFINITIONS "CLI_COMMANDS=${command_list}")

add_executable(oatrace ${sources})
target_link_libraries(oatrace PRIVATE oatrace_objects)
