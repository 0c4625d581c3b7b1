# liboatrace.so and liboatrace.a, made of the same objects. Both offer the public functions and nothing else.
set(public_symbols "oatrace_[a-z]*") # protobuf-c's begin with oatrace__

add_library(oatrace_shared SHARED)
target_link_libraries(oatrace_shared PRIVATE oatrace_objects)
set_target_properties(oatrace_shared PROPERTIES EXPORT_NAME oatrace VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})

# An archive ignores visibility, so the objects are joined into one, in which every other name is made local.
set(joined ${PROJECT_BINARY_DIR}/oatrace.o)
set(join ${CMAKE_LINKER} -r -o ${joined} $<TARGET_OBJECTS:oatrace_objects>)
# Apple's linker does both jobs by itself, for whatever is hidden.
if(NOT APPLE)
  # Section groups go, or a user's linker could drop ours for its own, which our local names cannot reach.
  list(APPEND join COMMAND ${CMAKE_OBJCOPY} --remove-section=.group --localize-hidden --wildcard
       --keep-global-symbol=${public_symbols} ${joined})
  configure_file(cmake/exports.map.in exports.map @ONLY)
  target_link_options(oatrace_shared PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map)
  set_target_properties(oatrace_shared PROPERTIES LINK_DEPENDS ${PROJECT_BINARY_DIR}/exports.map)
endif()
add_custom_command(OUTPUT ${joined} COMMAND ${join} DEPENDS oatrace_objects $<TARGET_OBJECTS:oatrace_objects>
                   COMMENT "Joining the library's objects" COMMAND_EXPAND_LISTS VERBATIM)
add_library(oatrace_static STATIC ${joined})

# Plain flags rather than packages, so that users of the shared library need none of our dependencies' files.
set(private_folders ${CODECS_STATIC_LIBRARY_DIRS} ${DRM_STATIC_LIBRARY_DIRS})
list(REMOVE_ITEM private_folders ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} "")
list(TRANSFORM private_folders PREPEND -L)
set(private_libraries ${CODECS_STATIC_LIBRARIES} ${DRM_STATIC_LIBRARIES} csv)
list(REMOVE_ITEM private_libraries m)
list(TRANSFORM private_libraries PREPEND -l)
set(private_flags ${private_folders} ${private_libraries} -lm -pthread)
list(REMOVE_DUPLICATES private_flags)
target_link_libraries(oatrace_static INTERFACE ${private_flags})

foreach(kind shared static)
  set_target_properties(oatrace_${kind} PROPERTIES OUTPUT_NAME oatrace LINKER_LANGUAGE C)
  target_include_directories(oatrace_${kind} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
