# sylvite_precompile(<target> [<header>...])
#
# Parsing these is about half the time of compiling a short file. The linter reads each file without
# them, so it still notices a missing include.
function(sylvite_precompile target)
  target_precompile_headers(
    ${target} PRIVATE <algorithm> <cmath> <condition_variable> <deque> <functional> <locale> <memory>
    <mutex> <optional> <ranges> <span> <sstream> <thread> <vector> ${ARGN})
endfunction()
