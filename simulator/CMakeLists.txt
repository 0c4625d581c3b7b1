# The library is preloaded into programs that know nothing of sanitizers, so it is always built without them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
foreach(part base memory text units)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/base/${part}.c)
endforeach()
add_library(oatrace-simulator MODULE ${sources})
target_include_directories(oatrace-simulator PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(oatrace-simulator PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE -O3)
target_link_options(oatrace-simulator PRIVATE -fno-sanitize=all -Wl,-z,now,-z,defs
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(oatrace-simulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

file(RELATIVE_PATH installed ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/oatrace)
target_compile_definitions(oatrace PRIVATE OATRACE_BINDIR_TO_SIMULATOR="${installed}")
add_dependencies(oatrace oatrace-simulator)
install(TARGETS oatrace-simulator LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/oatrace)
