# The kernels for avx512_vnni are compiled for Zen 4, but run on Cascade Lake. So they may use nothing
# that Zen 4 has beyond Skylake, except VNNI.
cmake_minimum_required(VERSION 3.28)
set(later_instructions
    "vpermb|vperm[it]2b|vpmultishiftqb|vpmadd52|vpsh[lr]d|vpcompress[bw]|vpexpand[bw]|vpopcnt"
    "vpshufbitqmb|v?gf2p8|v?aes|v?pclmul|vcvtne|vdpbf16|extrq|insertq|movnts[sd]|sha1|sha256")
list(JOIN later_instructions "|" later_instructions)

file(GLOB kernels "${KERNELS}/avx512/*_avx512_vnni.o")
if(NOT kernels)
  message(FATAL_ERROR "${KERNELS} has no kernel for avx512_vnni.")
endif()
foreach(kernel IN LISTS kernels)
  execute_process(COMMAND "${OBJDUMP}" -d --no-show-raw-insn "${kernel}" OUTPUT_VARIABLE code
                  COMMAND_ERROR_IS_FATAL ANY)
  if(code MATCHES "\t((${later_instructions})[a-z0-9]*)")
    message(SEND_ERROR "${kernel} uses ${CMAKE_MATCH_1}, which Cascade Lake lacks.")
  endif()
  if(NOT code MATCHES "\tvpdpbusd")
    message(SEND_ERROR "${kernel} does not use VNNI.")
  endif()
endforeach()
