# Somebody else's project, which knows liboatrace only as it is installed.
cmake_minimum_required(VERSION 3.18)
project(outside C CXX)

find_package(oatrace 0.1 REQUIRED)

foreach(language c cpp)
  add_executable(${language}-shared reports.${language})
  target_link_libraries(${language}-shared PRIVATE oatrace::oatrace)
  add_executable(${language}-static reports.${language})
  target_link_libraries(${language}-static PRIVATE oatrace::oatrace_static)
endforeach()
