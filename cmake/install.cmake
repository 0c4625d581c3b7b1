# What `cmake --install` puts where. No installed file names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS oatrace)
install(PROGRAMS scripts/oatrace-fetch-metrics TYPE BIN)
install(TARGETS oatrace_shared oatrace_static EXPORT oatrace INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

file(GLOB headers CONFIGURE_DEPENDS include/oatrace/*.h)
if(NOT OATRACE_RECORDER)
  list(FILTER headers EXCLUDE REGEX "/(${recorder_headers})\\.h$")
endif()
install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/oatrace COMPONENT headers)

install(FILES format/proto/oatrace.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/oatrace)

file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN private_flags " " private_flags)
configure_file(cmake/oatrace.pc.in packaging/oatrace.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/packaging/oatrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/oatrace)
write_basic_package_version_file(packaging/oatrace-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT oatrace NAMESPACE oatrace:: FILE oatrace-config.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/packaging/oatrace-config-version.cmake DESTINATION ${package_folder})

file(GLOB front_pages CONFIGURE_DEPENDS *.md)
install(FILES ${front_pages} TYPE DOC)
install(DIRECTORY docs TYPE DOC)

file(READ LICENSE copyright)
if(dygraphs_notice)
  file(READ ${dygraphs_notice} notice)
  string(APPEND copyright "\nThe program and the library hold a copy of dygraphs, which has this notice:\n\n${notice}")
endif()
file(WRITE ${PROJECT_BINARY_DIR}/packaging/copyright "${copyright}")
install(FILES ${PROJECT_BINARY_DIR}/packaging/copyright TYPE DOC)

# The man pages and the completion are made from what the program says of itself, so it must be able to run.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "No man pages or completion: a cross build needs CMAKE_CROSSCOMPILING_EMULATOR for those")
  return()
endif()
set(manual ${PROJECT_BINARY_DIR}/manual)
file(GLOB templates CONFIGURE_DEPENDS packaging/manual/*)
string(TIMESTAMP today %Y-%m-%d UTC)
add_custom_command(
  OUTPUT ${manual}/completion.bash
  COMMAND ${PROJECT_SOURCE_DIR}/packaging/manual/generate.sh ${manual} ${today} ${CMAKE_CROSSCOMPILING_EMULATOR}
          $<TARGET_FILE:oatrace>
  DEPENDS oatrace ${templates} scripts/oatrace-fetch-metrics
  COMMENT "Generating the man pages and the completion" VERBATIM)
add_custom_target(oatrace_manual ALL DEPENDS ${manual}/completion.bash)
install(DIRECTORY ${manual}/man1 TYPE MAN)
install(FILES ${manual}/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME oatrace)
