# sylvite_precompile(<target> [<header>...])
#
# Parsing these is about half the time of compiling a short file. The linter reads each file without
# them, so it still notices a missing include.
function(sylvite_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <cmath> <memory> <optional> <span>
                                              <string> <vector> ${ARGN})
endfunction()
