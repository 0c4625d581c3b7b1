# Adds the HTML export's viewer to library_sources, as a header. Without dygraphs it is empty, and the export says so.
find_file(OATRACE_DYGRAPHS dygraph.min.js PATHS /usr/local/share /usr/share PATH_SUFFIXES javascript/dygraphs
          NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "dygraph.min.js of dygraphs 2, or its folder; OFF for no HTML export")

set(dygraphs "")
if(OATRACE_DYGRAPHS)
  get_filename_component(dygraphs ${OATRACE_DYGRAPHS} ABSOLUTE)
  if(IS_DIRECTORY ${dygraphs})
    string(APPEND dygraphs /dygraph.min.js)
  endif()
  if(NOT EXISTS ${dygraphs})
    message(FATAL_ERROR "There is no ${dygraphs}; set OATRACE_DYGRAPHS to dygraph.min.js, or to OFF")
  endif()

  # The licence lies beside the script in a release, above it in npm's package, and among the documents in Debian's.
  get_filename_component(folder ${dygraphs} DIRECTORY)
  set(dygraphs_notice ${PROJECT_SOURCE_DIR}/packaging/dygraphs-notice.txt)
  foreach(place ../../doc/libjs-dygraphs/copyright ../LICENSE.txt LICENSE.txt)
    if(EXISTS ${folder}/${place})
      set(dygraphs_notice ${folder}/${place})
    endif()
  endforeach()
else()
  message(STATUS "Without dygraphs there is no HTML export; install libjs-dygraphs or set OATRACE_DYGRAPHS")
endif()

set(page ${PROJECT_SOURCE_DIR}/analyzer/export/page)
file(GLOB page_files CONFIGURE_DEPENDS ${page}/*)
add_custom_command(
  OUTPUT ${generated}/html_page.h
  COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DDYGRAPHS=${dygraphs} -DNOTICE=${dygraphs_notice}
          -DOUTPUT=${generated}/html_page.h -P ${CMAKE_CURRENT_LIST_DIR}/embed_page.cmake
  DEPENDS ${page_files} ${dygraphs} ${dygraphs_notice} ${CMAKE_CURRENT_LIST_DIR}/embed_page.cmake
  VERBATIM)
list(APPEND library_sources ${generated}/html_page.h)
