# Every kernel in the archive. The build and run-time dispatch both read this list.
# TILE is the register tile, as rows and vectors; each schedule says what its rows are.

set(floats f16 bf16 f32 f64)
set(wide_floats f32 f64)

sylvite_kernels(embedding_bag sum ISA baseline avx2 avx512 TYPES ${floats} TILE 1 8)
sylvite_kernels(embedding_bag weighted ISA baseline avx2 avx512 TYPES ${floats} TILE 1 8)
sylvite_kernels(embedding_bag max ISA baseline avx2 avx512 TYPES ${floats} TILE 1 8 STRICT)
sylvite_kernels(embedding_bag argmax ISA baseline avx2 avx512 TYPES ${floats} TILE 1 4 STRICT)

sylvite_kernels(logcumsumexp columns ISA baseline avx2 avx512 TYPES ${wide_floats} TILE 4 2)
sylvite_kernels(logcumsumexp rows ISA baseline avx2 avx512 TYPES ${wide_floats} TILE 16 2)
sylvite_kernels(logcumsumexp_sums columns ISA baseline avx2 avx512 TYPES ${wide_floats} TILE 4 2)
sylvite_kernels(logcumsumexp_sums rows ISA baseline avx2 avx512 TYPES ${wide_floats} TILE 16 2)
sylvite_kernels(logcumsumexp_sums totals ISA baseline TYPES ${wide_floats})

sylvite_kernels(matmul packed ISA baseline TYPES ${floats} TILE 4 2)
sylvite_kernels(matmul packed ISA avx2 TYPES ${floats} TILE 6 2)
sylvite_kernels(matmul packed ISA avx512 TYPES ${floats} TILE 6 4)
sylvite_kernels(matmul packed ISA avx512 TYPES ${floats} TILE 8 2)
sylvite_kernels(matmul packed ISA avx2 avx512 TYPES ${floats} TILE 8 1)
sylvite_kernels(matmul streaming ISA avx2 avx512 TYPES ${floats} TILE 4 2)
sylvite_kernels(matmul dot ISA avx2 avx512 TYPES ${floats} TILE 4 1)

# Copies wait on memory, so AVX-512 machines share AVX2's.
sylvite_kernels(convert rounding ISA baseline avx2 cuda STRICT
                TYPES f32:f32 f64:f64 f16:f32 bf16:f32 f32:f16 f32:bf16 f32:f64)
sylvite_kernels(convert saturating ISA baseline avx2 cuda STRICT TYPES f32:f16)

# ---- CUDA ----
set(outputs ${floats} f16:f32 bf16:f32)
set(index_pairs i32:i32 i32:i64 i64:i32 i64:i64)

# TILE: the rows that a thread loads together; for prepare, the positions that a block checks.
sylvite_kernels(embedding_bag_cuda sum ISA cuda TYPES ${outputs} TILE 4 1 STRICT)
sylvite_kernels(embedding_bag_cuda weighted ISA cuda TYPES ${outputs} TILE 4 1 STRICT)
sylvite_kernels(embedding_bag_cuda max ISA cuda TYPES ${outputs} TILE 4 1 STRICT)
sylvite_kernels(embedding_bag_cuda argmax ISA cuda TYPES f16:i64 bf16:i64 f32:i64 f64:i64 TILE 4 1 STRICT)
sylvite_kernels(embedding_bag_prepare all ISA cuda TYPES ${index_pairs} TILE 1024 1)
sylvite_kernels(embedding_bag_report all ISA cuda TYPES ${index_pairs})
sylvite_kernels(embedding_bag_sizes all ISA cuda TYPES i32:i64)
sylvite_kernels(embedding_bag_owners all ISA cuda TYPES i32:i64)

# TILE: the steps and lanes of a block. f64 takes half the steps, to fit shared memory. Only the
# shapes that have a kernel for their sums can take a scan that is longer than they are.
set(narrow f16 bf16 f32)
sylvite_kernels(logcumsumexp_blocked columns ISA cuda TYPES ${narrow} TILE 16 256)
sylvite_kernels(logcumsumexp_blocked columns ISA cuda TYPES ${narrow} TILE 256 16)
sylvite_kernels(logcumsumexp_blocked rows ISA cuda TYPES ${narrow} TILE 128 32)
sylvite_kernels(logcumsumexp_blocked vectors ISA cuda TYPES f32 TILE 128 32)
sylvite_kernels(logcumsumexp_blocked rows ISA cuda TYPES ${narrow} TILE 1024 4)
sylvite_kernels(logcumsumexp_blocked rows ISA cuda TYPES ${narrow} TILE 4096 1)
sylvite_kernels(logcumsumexp_blocked_sums columns ISA cuda TYPES ${narrow} TILE 256 16)
sylvite_kernels(logcumsumexp_blocked_sums rows ISA cuda TYPES ${narrow} TILE 4096 1)
sylvite_kernels(logcumsumexp_blocked columns ISA cuda TYPES f64 TILE 8 256)
sylvite_kernels(logcumsumexp_blocked columns ISA cuda TYPES f64 TILE 128 16)
sylvite_kernels(logcumsumexp_blocked rows ISA cuda TYPES f64 TILE 128 16)
sylvite_kernels(logcumsumexp_blocked rows ISA cuda TYPES f64 TILE 1024 2)
sylvite_kernels(logcumsumexp_blocked rows ISA cuda TYPES f64 TILE 2048 1)
sylvite_kernels(logcumsumexp_blocked_sums columns ISA cuda TYPES f64 TILE 128 16)
sylvite_kernels(logcumsumexp_blocked_sums rows ISA cuda TYPES f64 TILE 2048 1)
sylvite_kernels(logcumsumexp_blocked_sums totals ISA cuda TYPES ${wide_floats} TILE 16 16)
sylvite_kernels(logcumsumexp_blocked_sums totals ISA cuda TYPES ${wide_floats} TILE 256 1)
sylvite_kernels(logcumsumexp_blocked_sums carries ISA cuda TYPES ${wide_floats} TILE 16 16)
sylvite_kernels(logcumsumexp_blocked_sums carries ISA cuda TYPES ${wide_floats} TILE 256 1)

# TILE: the side of a block's square.
sylvite_kernels(matmul_cuda tiled ISA cuda TYPES ${outputs} TILE 64 1)
sylvite_kernels(matmul_cuda tiled ISA cuda TYPES ${outputs} TILE 16 1)

# ---- Extern stages ----
sylvite_kernels(matmul_blas cblas ISA baseline TYPES ${wide_floats})
sylvite_kernels(matmul_blas cublas ISA cuda TYPES ${outputs})
sylvite_kernels(matmul_pointers all ISA cuda TYPES i64)
