# The archive is small, keeps its names to itself and needs no library of Halide's or CUDA's.
function(list_symbols result)
  execute_process(COMMAND "${NM}" --portability ${ARGN} "${ARCHIVE}" OUTPUT_VARIABLE listing
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "\n[^ \n]+ [A-Za-z] " symbols "${listing}")
  list(TRANSFORM symbols REPLACE "\n([^ ]+) . " "\\1")
  if(NOT symbols)
    message(FATAL_ERROR "nm ${ARGN} listed no symbols:\n${listing}")
  endif()
  set(${result} ${symbols} PARENT_SCOPE)
endfunction()

file(SIZE "${ARCHIVE}" bytes)
if(bytes GREATER_EQUAL 40000000)
  message(SEND_ERROR "The archive has ${bytes} bytes, but must stay under 40 MB.")
endif()

list_symbols(defined --extern-only --defined-only)
list(FILTER defined EXCLUDE REGEX "sylvite")
if(defined)
  message(SEND_ERROR "The archive defines names that are not its own: ${defined}")
endif()

list_symbols(needed --undefined-only)
list(FILTER needed INCLUDE REGEX "[Hh]alide|^png_|^jpeg_|^_*(cu[A-Z]|cuda|cublas|nvrtc)")
if(needed)
  message(SEND_ERROR "The archive needs symbols from other libraries: ${needed}")
endif()
