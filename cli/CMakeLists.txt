# In the order that `oatrace --help` lists them.
set(commands devices metrics record mark control info verify report stalls diff check convert simulate)
if(NOT OATRACE_RECORDER)
  foreach(command devices record mark control simulate)
    list(REMOVE_ITEM commands ${command})
    string(APPEND left_out "\"${command}\",")
  endforeach()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(command ${commands})
  list(APPEND sources commands/${command}.c)
  string(APPEND command_list "X(${command})")
endforeach()
set_source_files_properties(main.c PROPERTIES COMPILE_DEFINITIONS "CLI_COMMANDS=${command_list};CLI_LEFT_OUT=${left_out}")

add_executable(oatrace ${sources})
target_link_libraries(oatrace PRIVATE oatrace_objects)
