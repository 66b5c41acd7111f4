# Every kernel in the archive. The build and run-time dispatch both read this list.
# TILE is the register tile, as rows and vectors; each schedule says what its rows are.

set(floats f16 bf16 f32 f64)
set(wide_floats f32 f64)
set(outputs ${floats} f16:f32 bf16:f32)
set(packable f16 bf16 f32)

sylvite_kernels(embedding_bag sum ISA baseline avx2 avx512 TYPES ${floats} TILE 1 8)
sylvite_kernels(embedding_bag weighted ISA baseline avx2 avx512 TYPES ${floats} TILE 1 8)
sylvite_kernels(embedding_bag max ISA baseline avx2 avx512 TYPES ${floats} TILE 1 8 STRICT)
sylvite_kernels(embedding_bag argmax ISA baseline avx2 avx512 TYPES ${floats} TILE 1 4 STRICT)
sylvite_kernels(embedding_bag routed ISA baseline avx2 TYPES ${floats} TILE 1 4)
foreach(form 8bit 4bit)
  set(quantised FORM ${form} ISA baseline avx2 avx512 TYPES u8)
  sylvite_kernels(embedding_bag sum ${quantised} TILE 1 8)
  sylvite_kernels(embedding_bag weighted ${quantised} TILE 1 8)
  sylvite_kernels(embedding_bag max ${quantised} TILE 1 8 STRICT)
  sylvite_kernels(embedding_bag argmax ${quantised} TILE 1 4 STRICT)
endforeach()

# The forms are in scan_form.h. `gradient` adds up its sums with the kernels of `shares`.
set(cpu_scan ISA baseline avx2 avx512 TYPES ${wide_floats} BY_ARRAY)
foreach(generator logcumsumexp logcumsumexp_sums)
  sylvite_kernels(${generator} rows FORM real ${cpu_scan} TILE 16 2)
  sylvite_kernels(${generator} columns FORM real ${cpu_scan} TILE 4 2)
  foreach(form complex shares gradient)
    sylvite_kernels(${generator} columns FORM ${form} ${cpu_scan} TILE 4 2 STRICT)
  endforeach()
endforeach()
foreach(form real complex shares)
  sylvite_kernels(logcumsumexp_sums totals FORM ${form} ISA baseline TYPES ${wide_floats} BY_ARRAY STRICT)
endforeach()

sylvite_kernels(matmul packed ISA baseline TYPES ${floats} TILE 4 2)
sylvite_kernels(matmul packed ISA avx2 TYPES ${floats} TILE 6 2)
sylvite_kernels(matmul packed ISA avx512 TYPES ${floats} TILE 6 4)
sylvite_kernels(matmul packed ISA avx512 TYPES ${floats} TILE 8 2)
sylvite_kernels(matmul packed ISA avx2 avx512 TYPES ${floats} TILE 8 1)
sylvite_kernels(matmul streaming ISA avx2 avx512 TYPES ${floats} i8 TILE 4 2)
sylvite_kernels(matmul dot ISA avx2 avx512 TYPES ${floats} i8 TILE 4 1)

# These take several steps of k in one instruction.
sylvite_kernels(matmul packed FORM pairs ISA baseline avx2 TYPES i8 TILE 4 2)
sylvite_kernels(matmul packed FORM pairs ISA avx512 TYPES i8 TILE 6 4)
sylvite_kernels(matmul packed FORM pairs ISA avx512 TYPES i8 TILE 8 1)
foreach(tile "6;4" "8;1")
  sylvite_kernels(matmul packed FORM pairs ISA avx512_dot TYPES bf16 TILE ${tile})
  sylvite_kernels(matmul packed FORM quads ISA avx512_dot TYPES i8 TILE ${tile})
endforeach()

# These wait on memory, so AVX-512 machines share AVX2's.
set(everywhere ISA baseline avx2 cuda)
sylvite_kernels(embedding_bag_terms weighted ISA baseline cuda TYPES ${wide_floats} STRICT)
sylvite_kernels(embedding_bag_terms routed ISA baseline cuda TYPES i32)
sylvite_kernels(embedding_bag_dots all ${everywhere} TYPES ${outputs})
sylvite_kernels(embedding_renorm all ${everywhere} TYPES ${floats} STRICT)
sylvite_kernels(pack_ranges all ${everywhere} TYPES ${packable} STRICT)
foreach(form 8bit 4bit)
  sylvite_kernels(pack_codes all FORM ${form} ${everywhere} TYPES ${packable} STRICT)
  sylvite_kernels(unpack all FORM ${form} ${everywhere} TYPES u8)
endforeach()
sylvite_kernels(convert rounding ISA baseline avx2 cuda STRICT
                TYPES f32:f32 f64:f64 f16:f32 bf16:f32 f32:f16 f32:bf16 f32:f64 f64:f32 u8:u8)
sylvite_kernels(convert saturating ISA baseline avx2 cuda STRICT TYPES f32:f16)

# ---- CUDA ----
set(index_pairs i32:i32 i32:i64 i64:i32 i64:i64)

# TILE: the rows that a thread loads together, and the columns that it takes of each. More than one
# needs rows of whole, aligned vectors.
function(cuda_bags variant group)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "16;32;64")
  set(common embedding_bag_cuda ${variant} ISA cuda STRICT)
  sylvite_kernels(${common} TYPES ${arg_16} TILE ${group} 8)
  sylvite_kernels(${common} TYPES ${arg_32} TILE ${group} 4)
  sylvite_kernels(${common} TYPES ${arg_64} TILE ${group} 2)
  if(group EQUAL 4)
    sylvite_kernels(${common} TYPES ${arg_16} ${arg_32} ${arg_64} TILE 4 1)
  endif()
endfunction()
set(halves f16 bf16 f16:f32 bf16:f32)
set(singles f32 f32:f16 f32:bf16) # A 16-bit table's gradient may come from an f32 grad_out.
cuda_bags(sum 4 16 ${halves} 32 ${singles} 64 f64)
cuda_bags(sum 8 16 ${halves} 32 f32 64 f64)
cuda_bags(weighted 4 16 ${halves} 32 ${singles} 64 f64)
cuda_bags(max 4 16 ${halves} 32 f32 64 f64)
cuda_bags(argmax 4 16 f16:i64 bf16:i64 32 f32:i64 64 f64:i64)
sylvite_kernels(embedding_bag_cuda routed ISA cuda TYPES ${halves} ${singles} f64 TILE 4 1 STRICT)
foreach(pooling sum:f32 weighted:f32 max:f32 argmax:i64)
  string(REPLACE ":" ";" pooling ${pooling})
  list(POP_FRONT pooling variant out)
  set(common embedding_bag_cuda ${variant} ISA cuda STRICT)
  sylvite_kernels(${common} FORM 8bit TYPES u32:${out} TILE 4 4)
  sylvite_kernels(${common} FORM 4bit TYPES u32:${out} TILE 4 8)
  sylvite_kernels(${common} FORM 8bit TYPES u8:${out} TILE 4 1)
  sylvite_kernels(${common} FORM 4bit TYPES u8:${out} TILE 4 1)
endforeach()

# TILE: the positions that a block checks.
sylvite_kernels(embedding_bag_prepare all ISA cuda TYPES ${index_pairs} TILE 1024 1)
sylvite_kernels(embedding_bag_report all ISA cuda TYPES ${index_pairs})
sylvite_kernels(embedding_bag_describe all ISA cuda TYPES i64 BY_ARRAY)
sylvite_kernels(embedding_bag_sizes all ISA cuda TYPES i32:i64)
sylvite_kernels(embedding_bag_owners all ISA cuda TYPES i32:i64)
sylvite_kernels(pack_report all ISA cuda TYPES i32)

# TILE: the runs that a pass merges, and the counts that one adds.
sylvite_kernels(entry_merge all ISA cuda TYPES i64 TILE 8 1)
sylvite_kernels(entry_count all ISA cuda TYPES i64 TILE 32 1)
foreach(generator entry_keys entry_groups entry_distinct)
  sylvite_kernels(${generator} all ISA cuda TYPES i64)
endforeach()

# TILE: the steps and lanes of a block, in which a thread takes `part_steps`. Only the shapes that
# have a kernel for their sums can take a scan that is longer than they are.
set(narrow FORM real ISA cuda TYPES f16 bf16 f32 SET part_steps=16)
set(wide FORM real ISA cuda TYPES f64 SET part_steps=8)
foreach(generator logcumsumexp_blocked logcumsumexp_blocked_sums)
  sylvite_kernels(${generator} columns ${narrow} TILE 256 16)
  sylvite_kernels(${generator} columns ${wide} TILE 128 16)
  foreach(layout rows vectors)
    sylvite_kernels(${generator} ${layout} ${narrow} TILE 4096 1)
    sylvite_kernels(${generator} ${layout} ${wide} TILE 2048 1)
  endforeach()
  set(tmp FORM real ISA cuda TYPES f32 SET) #TMP
  sylvite_kernels(${generator} columns ${tmp} part_steps=32 TILE 256 16) #TMP
  sylvite_kernels(${generator} columns ${tmp} part_steps=32 TILE 256 32) #TMP
  sylvite_kernels(${generator} columns ${tmp} part_steps=16 TILE 128 32) #TMP
  sylvite_kernels(${generator} columns ${tmp} part_steps=32 TILE 128 32) #TMP
  sylvite_kernels(${generator} vectors ${tmp} part_steps=32 TILE 4096 1) #TMP
  sylvite_kernels(${generator} vectors ${tmp} part_steps=16 TILE 2048 1) #TMP
endforeach()
sylvite_kernels(logcumsumexp_blocked vectors ${tmp} part_steps=32 TILE 1024 4) #TMP
sylvite_kernels(logcumsumexp_blocked vectors ${tmp} part_steps=32 TILE 1024 2) #TMP
sylvite_kernels(logcumsumexp_blocked vectors ${tmp} part_steps=16 TILE 1024 2) #TMP
sylvite_kernels(logcumsumexp_blocked vectors ${tmp} part_steps=16 TILE 1024 1) #TMP
sylvite_kernels(logcumsumexp_blocked vectors ${tmp} part_steps=16 TILE 128 16) #TMP
sylvite_kernels(logcumsumexp_blocked vectors ${tmp} part_steps=32 TILE 128 32) #TMP
sylvite_kernels(logcumsumexp_blocked columns ${narrow} TILE 16 256)
sylvite_kernels(logcumsumexp_blocked columns ${wide} TILE 8 256)
foreach(layout rows vectors)
  sylvite_kernels(logcumsumexp_blocked ${layout} ${narrow} TILE 128 32)
  sylvite_kernels(logcumsumexp_blocked ${layout} ${narrow} TILE 1024 4)
  sylvite_kernels(logcumsumexp_blocked ${layout} ${wide} TILE 128 16)
  sylvite_kernels(logcumsumexp_blocked ${layout} ${wide} TILE 1024 2)
endforeach()
foreach(form complex shares gradient)
  set(other FORM ${form} ISA cuda TYPES ${wide_floats} SET part_steps=8)
  foreach(generator logcumsumexp_blocked logcumsumexp_blocked_sums)
    sylvite_kernels(${generator} columns ${other} TILE 128 16)
    sylvite_kernels(${generator} rows ${other} TILE 1024 1)
  endforeach()
  sylvite_kernels(logcumsumexp_blocked rows ${other} TILE 64 16)
endforeach()
foreach(form real complex shares)
  foreach(job totals carries)
    set(of_sums FORM ${form} ISA cuda TYPES ${wide_floats} SET part_steps=4)
    sylvite_kernels(logcumsumexp_blocked_sums ${job} ${of_sums} TILE 64 16)
    sylvite_kernels(logcumsumexp_blocked_sums ${job} ${of_sums} TILE 1024 1)
  endforeach()
endforeach()

# TILE: for `tiled` the side of a block's square, and for `direct` a thread's rows and columns.
set(products ${outputs} i8:i32)
sylvite_kernels(matmul_cuda tiled ISA cuda TYPES ${products} TILE 64 1)
sylvite_kernels(matmul_cuda direct ISA cuda TYPES ${products} TILE 4 4)
sylvite_kernels(matmul_cuda direct ISA cuda TYPES ${products} TILE 1 1)
sylvite_kernels(matmul_cuda direct ISA cuda TYPES f32 TILE 8 1) #TMP
sylvite_kernels(matmul_cuda direct ISA cuda TYPES f32 TILE 16 1) #TMP
sylvite_kernels(matmul_cuda direct ISA cuda TYPES f32 TILE 8 2) #TMP
sylvite_kernels(matmul_cuda direct ISA cuda TYPES f32 TILE 4 2) #TMP
sylvite_kernels(matmul_cuda direct ISA cuda TYPES f32 TILE 4 1) #TMP

# ---- Extern stages ----
sylvite_kernels(matmul_blas cblas ISA baseline TYPES ${wide_floats})
sylvite_kernels(matmul_blas cublas ISA cuda TYPES ${products})
sylvite_kernels(matmul_pointers all ISA cuda TYPES i64)
