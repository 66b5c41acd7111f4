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
sylvite_kernels(convert rounding ISA baseline avx2 STRICT
                TYPES f32:f32 f64:f64 f16:f32 bf16:f32 f32:f16 f32:bf16 f32:f64)
sylvite_kernels(convert saturating ISA baseline avx2 STRICT TYPES f32:f16)
