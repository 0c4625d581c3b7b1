# liboatrace, compiled once. The program and the unit tests link the objects themselves.
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET libzstd libprotobuf-c expat libxxhash uuid zlib)
find_library(CSV_LIBRARY csv REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS format/proto/*.proto analyzer/export/*.proto)
foreach(schema ${schemas})
  get_filename_component(name ${schema} NAME_WE)
  get_filename_component(folder ${schema} DIRECTORY)
  add_custom_command(
    OUTPUT ${generated}/${name}.pb-c.c ${generated}/${name}.pb-c.h
    COMMAND ${PROTOC_C} --c_out=${generated} -I${folder} ${schema}
    DEPENDS ${schema})
  list(APPEND library_sources ${generated}/${name}.pb-c.c)
endforeach()

include(cmake/embed.cmake)

set(library_folders base engine format analyzer)
if(OATRACE_RECORDER)
  list(APPEND library_folders recorder)
endif()
foreach(folder ${library_folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(APPEND library_sources ${sources})
endforeach()
if(NOT OATRACE_RECORDER)
  list(FILTER library_sources EXCLUDE REGEX "/query_commands\\.c$") # it serves only live queries
endif()

add_library(oatrace_objects OBJECT ${library_sources})
target_include_directories(oatrace_objects PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(oatrace_objects SYSTEM PUBLIC ${generated})
target_link_libraries(oatrace_objects PUBLIC PkgConfig::CODECS ${CSV_LIBRARY} Threads::Threads m)
if(OATRACE_RECORDER)
  pkg_check_modules(DRM REQUIRED IMPORTED_TARGET libdrm)
  target_link_libraries(oatrace_objects PUBLIC PkgConfig::DRM)
  target_compile_definitions(oatrace_objects PUBLIC OATRACE_RECORDER)
endif()
