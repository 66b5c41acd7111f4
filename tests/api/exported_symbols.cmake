# The archive exports, and the header declares, just the functions that are listed.
cmake_minimum_required(VERSION 3.28)
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/exported_symbols.txt" listed)

execute_process(COMMAND "${NM}" --extern-only --defined-only --format=just-symbols "${ARCHIVE}"
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" exported "${listing}")

file(STRINGS "${HEADER}" declared REGEX "^[a-z_ *]+ sylvite_[a-z0-9_]+\\(")
list(TRANSFORM declared REPLACE "^[a-z_ *]+ (sylvite_[a-z0-9_]+)\\(.*" "\\1")

foreach(found exported declared)
  foreach(name IN LISTS listed ${found})
    if(NOT name IN_LIST listed)
      message(SEND_ERROR "${name} is ${found}. If it is to stay for good, add it to "
                         "tests/api/exported_symbols.txt.")
    elseif(NOT name IN_LIST ${found})
      message(SEND_ERROR "${name} is part of the API, but is not ${found}.")
    endif()
  endforeach()
endforeach()
