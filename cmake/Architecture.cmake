# Accepts x86-64 and AArch64 Linux as the target, and sets SYLVITE_ON_ARM for the second.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "Sylvite builds for x86-64 and AArch64 Linux only.")
endif()
string(COMPARE EQUAL "${CMAKE_SYSTEM_PROCESSOR}" aarch64 SYLVITE_ON_ARM)

# The groups of CPU kernels in an archive, each of which has a folder in kernels/.
if(SYLVITE_ON_ARM)
  set(SYLVITE_CPU_GROUPS neon)
  set(SYLVITE_CUDA OFF CACHE BOOL "Include the CUDA kernels")
  if(SYLVITE_CUDA)
    message(FATAL_ERROR "Sylvite has no CUDA kernels for AArch64: set -DSYLVITE_CUDA=OFF.")
  endif()
else()
  set(SYLVITE_CPU_GROUPS baseline avx2 avx512)
endif()
