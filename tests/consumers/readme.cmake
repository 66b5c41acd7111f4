# The README's first C++ block is a whole program, and it works.
file(READ "${README}" text)
if(NOT text MATCHES "```cpp\n([^`]+)```")
  message(FATAL_ERROR "${README} has no C++ block.")
endif()
set(SOURCE "${SCRATCH}/readme.cpp")
file(WRITE "${SOURCE}" "${CMAKE_MATCH_1}")
include("${CMAKE_CURRENT_LIST_DIR}/pkg_config.cmake")
