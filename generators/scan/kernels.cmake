# The kernels that run along a dimension with a state.

# sylvite_scan_totals([PREFIX <prefix>] [FORM <form>] TYPES <type>...)
#
# The kernels that add up a form's sums, for a scan that is cut into segments or tiles.
function(sylvite_scan_totals)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" PREFIX "")
  set(each ${arg_UNPARSED_ARGUMENTS} BY_ARRAY)
  sylvite_kernels(${arg_PREFIX}scan_sums totals ${each} TARGETS baseline STRICT)
  list(APPEND each TARGETS cuda SET part_steps=4)
  sylvite_kernels(${arg_PREFIX}blocked_scan_sums carries ${each} TILE 4 256)
  foreach(job totals carries)
    sylvite_kernels(${arg_PREFIX}blocked_scan_sums ${job} ${each} TILE 16 64)
    sylvite_kernels(${arg_PREFIX}blocked_scan_sums ${job} ${each} TILE 1024 1)
  endforeach()
endfunction()

# sylvite_scan_kernels([PREFIX <prefix>] [FORM <form>] TYPES <type>... [NO_TOTALS])
#
# All that a form needs to take any scan on any target. The prefix is SYLVITE_REGISTER_SCAN's.
# NO_TOTALS is for a form whose sums are added by another's kernels.
function(sylvite_scan_kernels)
  cmake_parse_arguments(PARSE_ARGV 0 arg NO_TOTALS PREFIX "")
  set(each ${arg_UNPARSED_ARGUMENTS} BY_ARRAY)
  if(arg_PREFIX)
    set(generators scan scan_sums blocked_scan blocked_scan_sums)
    list(TRANSFORM generators PREPEND ${arg_PREFIX})
    sylvite_keys(protocol/scan.h VARIANT ScanJob FORM ScanKind FOR ${generators})
  endif()
  set(on_cuda ${each} TARGETS cuda SET part_steps=8)
  foreach(generator ${arg_PREFIX}scan ${arg_PREFIX}scan_sums)
    sylvite_kernels(${generator} columns ${each} TARGETS baseline avx2 avx512 TILE 8 2 STRICT)
  endforeach()
  foreach(generator ${arg_PREFIX}blocked_scan ${arg_PREFIX}blocked_scan_sums)
    sylvite_kernels(${generator} columns ${on_cuda} TILE 128 16)
    sylvite_kernels(${generator} rows ${on_cuda} TILE 1024 1)
  endforeach()
  sylvite_kernels(${arg_PREFIX}blocked_scan columns ${on_cuda} TILE 24 64)
  sylvite_kernels(${arg_PREFIX}blocked_scan rows ${on_cuda} TILE 24 32)
  sylvite_kernels(${arg_PREFIX}blocked_scan rows ${on_cuda} TILE 128 8)
  if(NOT arg_NO_TOTALS)
    sylvite_scan_totals(${ARGN})
  endif()
endfunction()

sylvite_program(scan angles.cpp blocked_scan.cpp close_sum.cpp exp_sum.cpp logcumsumexp.cpp
                shifted_sum.cpp)
sylvite_keys(protocol/scan.h VARIANT ScanJob FORM ScanKind
             FOR scan scan_sums blocked_scan blocked_scan_sums)

# The forms are in protocol/logcumsumexp.h.
sylvite_scan_kernels(FORM complex TYPES ${wide_floats})
sylvite_scan_kernels(FORM shares TYPES ${wide_floats})
sylvite_scan_kernels(FORM gradient TYPES ${wide_floats} NO_TOTALS)

# The real form is the usual one, so it has more kernels.
sylvite_scan_totals(FORM real TYPES ${wide_floats})
set(on_cpu FORM real TARGETS baseline avx2 avx512 TYPES ${wide_floats} BY_ARRAY)
foreach(generator scan scan_sums)
  sylvite_kernels(${generator} rows ${on_cpu} TILE 16 2 SET prefetch_distance=32)
  sylvite_kernels(${generator} columns ${on_cpu} TILE 8 2 SET prefetch_distance=8)
endforeach()

# TILE: the steps and lanes of a block, in which a thread takes `part_steps`. A longer scan is
# walked, or takes three passes if its shape has a kernel for the sums.
set(narrow_types FORM real TARGETS cuda TYPES f16 bf16 f32 BY_ARRAY)
set(narrow ${narrow_types} SET part_steps=16)
set(wide FORM real TARGETS cuda TYPES f64 BY_ARRAY SET part_steps=8)
foreach(generator blocked_scan blocked_scan_sums)
  sylvite_kernels(${generator} columns ${narrow} TILE 256 16)
  sylvite_kernels(${generator} columns ${wide} TILE 128 16)
  foreach(layout rows vectors)
    sylvite_kernels(${generator} ${layout} ${narrow} TILE 4096 1)
    sylvite_kernels(${generator} ${layout} ${wide} TILE 2048 1)
  endforeach()
endforeach()
sylvite_kernels(blocked_scan columns ${narrow} TILE 16 256)
sylvite_kernels(blocked_scan columns ${narrow} TILE 48 64)
sylvite_kernels(blocked_scan columns ${wide} TILE 8 256)
foreach(layout columns rows)
  sylvite_kernels(blocked_scan ${layout} ${narrow} TILE 32 128)
  sylvite_kernels(blocked_scan ${layout} ${wide} TILE 32 64)
endforeach()
# With these, a row of 16 to 3072 steps fits three tiles or fewer, and at most a third is padding.
sylvite_kernels(blocked_scan rows ${narrow_types} SET part_steps=22 TILE 22 128)
foreach(tile "64;64" "256;16" "512;8")
  sylvite_kernels(blocked_scan rows ${narrow} TILE ${tile})
endforeach()
foreach(layout rows vectors)
  sylvite_kernels(blocked_scan ${layout} ${narrow} TILE 128 32)
  sylvite_kernels(blocked_scan ${layout} ${narrow} TILE 1024 4)
  sylvite_kernels(blocked_scan ${layout} ${wide} TILE 128 16)
  sylvite_kernels(blocked_scan ${layout} ${wide} TILE 1024 2)
endforeach()

# The fast path of the real form on the CPU. TILE: the steps in a group, and the size of a block.
sylvite_program(quick_scan exp_sum.cpp grouped_sum.cpp quick_gradient.cpp quick_survey.cpp)
sylvite_keys(protocol/scan.h VARIANT ScanJob FOR quick_scan quick_scan_survey quick_scan_search)
foreach(generator quick_scan_survey quick_scan_search)
  foreach(layout rows columns)
    sylvite_kernels(${generator} ${layout} TARGETS avx2 avx512 TYPES bf16 ${wide_floats})
    # Under fast-math, LLVM takes whatever was cast from f16 to be finite.
    sylvite_kernels(${generator} ${layout} TARGETS avx2 avx512 TYPES f16 STRICT)
  endforeach()
endforeach()
set(quick TARGETS avx2 avx512 TYPES ${floats} SET prefetch_distance=16)
sylvite_kernels(quick_scan rows ${quick} TILE 16 2)
sylvite_kernels(quick_scan columns ${quick} TILE 8 2)
sylvite_kernels(quick_gradient_survey all TARGETS avx2 avx512 TYPES ${floats})
sylvite_kernels(quick_gradient all TARGETS avx2 avx512 TYPES ${floats})
