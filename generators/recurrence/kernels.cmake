# The operators that stand on the scan: linear_recurrence and selective_scan.
sylvite_program(linear_recurrence USES scan)
sylvite_scan_kernels(PREFIX recurrence_ TYPES ${wide_floats})
set(narrow TARGETS cuda TYPES f16 bf16 BY_ARRAY SET part_steps=8)
foreach(sums "" _sums)
  sylvite_kernels(recurrence_blocked_scan${sums} columns ${narrow} TILE 128 16)
  sylvite_kernels(recurrence_blocked_scan${sums} rows ${narrow} TILE 1024 1)
endforeach()
sylvite_kernels(recurrence_blocked_scan columns ${narrow} TILE 24 64)
sylvite_kernels(recurrence_blocked_scan rows ${narrow} TILE 24 32)
sylvite_kernels(recurrence_blocked_scan rows ${narrow} TILE 128 8)

# Its fast path on the CPU. It waits on memory, so AVX-512 machines share AVX2's kernels.
sylvite_program(quick_recurrence)
set(streaming all TARGETS baseline avx2 neon)
sylvite_kernels(recurrence_columns ${streaming} TYPES ${outputs} STRICT)
sylvite_kernels(recurrence_rows ${streaming} TYPES bf16 bf16:f32 ${wide_floats})
sylvite_kernels(recurrence_row_totals ${streaming} TYPES bf16 ${wide_floats})
sylvite_kernels(recurrence_rows ${streaming} TYPES f16 f16:f32 STRICT)
sylvite_kernels(recurrence_row_totals ${streaming} TYPES f16 STRICT)

sylvite_program(sum_products)
sylvite_kernels(sum_products all TARGETS ${everywhere} TYPES ${outputs} f32:f16 f32:bf16 STRICT)

# TILE: the most steps in a tile, and the vectors in a strip of its channels.
sylvite_program(selective_tile selective_step.cpp USES scan)
set(on_cpu all TARGETS baseline avx2 avx512 TYPES ${wide_floats})
sylvite_kernels(selective_tile ${on_cpu} TILE 64 2)
sylvite_kernels(selective_tile_states ${on_cpu} TILE 32 2)
sylvite_kernels(selective_tile_gradient ${on_cpu} TILE 32 2)
set(on_arm all TARGETS neon TYPES ${wide_floats})
sylvite_kernels(selective_tile ${on_arm} TILE 64 1)
sylvite_kernels(selective_tile_states ${on_arm} TILE 32 1)
sylvite_kernels(selective_tile_gradient ${on_arm} TILE 32 1)

# TILE: the steps in a chunk.
sylvite_program(selective_chunks selective_step.cpp)
foreach(gives states output gradient)
  sylvite_kernels(selective_chunk_${gives} all TARGETS cuda TYPES f32 TILE 16 1)
  sylvite_kernels(selective_chunk_${gives} all TARGETS cuda TYPES f64 TILE 8 1)
endforeach()
