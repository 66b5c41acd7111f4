# The kernels that multiply matrices, and the stages through which a vendor's library does.
sylvite_program(matmul matmul_blas.cpp matmul_cpu.cpp matmul_cuda.cpp panels.cpp)
sylvite_keys(protocol/product.h VARIANT ProductMethod FORM Grouping FOR matmul matmul_cuda)
sylvite_keys(protocol/product.h FORM Grouping FOR panels)
sylvite_keys(protocol/product.h VARIANT BlasLibrary FOR matmul_blas)

sylvite_kernels(matmul packed TARGETS baseline TYPES ${floats} TILE 4 2)
sylvite_kernels(matmul packed TARGETS avx2 TYPES ${floats} TILE 6 2)
sylvite_kernels(matmul packed TARGETS avx2 TYPES ${wide_floats} TILE 2 4)
sylvite_kernels(matmul packed TARGETS avx512 TYPES ${floats} TILE 6 4)
sylvite_kernels(matmul packed TARGETS avx512 TYPES ${floats} TILE 8 2)
sylvite_kernels(matmul packed TARGETS avx2 avx512 TYPES ${floats} TILE 8 1)
sylvite_kernels(matmul streaming TARGETS avx2 avx512 TYPES ${floats} i8 TILE 4 2)
sylvite_kernels(matmul streaming TARGETS avx2 TYPES ${floats} TILE 4 1)
sylvite_kernels(matmul dot TARGETS avx2 avx512 TYPES ${floats} i8 TILE 4 1)
sylvite_kernels(matmul batched TARGETS avx2 TYPES ${floats} TILE 1 2)

# These take several steps of k in one instruction.
sylvite_kernels(matmul packed FORM pairs TARGETS baseline avx2 TYPES i8 TILE 4 2)
sylvite_kernels(matmul packed FORM pairs TARGETS avx512 TYPES i8 TILE 6 4)
sylvite_kernels(matmul packed FORM pairs TARGETS avx512 TYPES i8 TILE 8 1)
foreach(tile "6;4" "8;1")
  sylvite_kernels(matmul packed FORM pairs TARGETS avx512_dot TYPES bf16 TILE ${tile})
  sylvite_kernels(matmul packed FORM quads TARGETS avx512_dot TYPES i8 TILE ${tile})
endforeach()

sylvite_kernels(panels all TARGETS baseline avx2 avx512 TYPES ${floats})
sylvite_kernels(panels all FORM pairs TARGETS baseline avx2 avx512 TYPES i8)
sylvite_kernels(panels all FORM pairs TARGETS avx512_dot TYPES bf16)
sylvite_kernels(panels all FORM quads TARGETS avx512_dot TYPES i8)

# TILE: for `tiled` the side of a block's square, and for `direct` a thread's rows and columns.
set(products ${outputs} i8:i32)
sylvite_kernels(matmul_cuda tiled TARGETS cuda TYPES ${products} TILE 64 1)
sylvite_kernels(matmul_cuda direct TARGETS cuda TYPES ${products} TILE 4 4)
sylvite_kernels(matmul_cuda direct TARGETS cuda TYPES ${products} TILE 1 1)

sylvite_kernels(matmul_blas cblas TARGETS baseline TYPES ${wide_floats})
sylvite_kernels(matmul_blas cublas TARGETS cuda TYPES ${products})
sylvite_kernels(matmul_pointers all TARGETS cuda TYPES i64)

sylvite_program(matmul_totals)
sylvite_kernels(matmul_totals all TARGETS cuda TYPES ${wide_floats} f32:f16 f32:bf16 STRICT)

# linear. A weight's format and the processor choose the form, as in protocol/linear.h.
sylvite_program(linear activation.cpp linear_cuda.cpp row_codes.cpp USES matmul)
sylvite_keys(protocol/linear.h FORM LinearForm FOR linear)
sylvite_kernels(linear all TARGETS baseline TYPES ${wide_floats} TILE 4 2)
sylvite_kernels(linear all TARGETS avx2 TYPES ${wide_floats} TILE 6 2)
sylvite_kernels(linear all TARGETS avx512 TYPES ${wide_floats} TILE 6 4)
# Taking a word in halves needs more registers, and leaves fewer for the sums.
sylvite_kernels(linear all FORM bf16_halves TARGETS baseline TYPES f32 TILE 4 2)
sylvite_kernels(linear all FORM bf16_halves TARGETS avx2 TYPES f32 TILE 5 2)
sylvite_kernels(linear all FORM bf16_halves TARGETS avx512 TYPES f32 TILE 5 4)
sylvite_kernels(linear all FORM bf16_pairs TARGETS avx512_dot TYPES f32 TILE 6 4)
sylvite_kernels(linear all FORM int8_halves TARGETS baseline avx2 TYPES f32 TILE 4 2)
sylvite_kernels(linear all FORM int8_halves TARGETS avx512 TYPES f32 TILE 5 4)
sylvite_kernels(linear all FORM int8_quads TARGETS avx512_vnni TYPES f32 TILE 6 4)
sylvite_kernels(linear_cuda all TARGETS cuda TYPES ${floats} STRICT)

sylvite_kernels(row_scales all TARGETS baseline avx2 avx512 TYPES f32 TILE 1 2 STRICT)
sylvite_kernels(row_codes all TARGETS baseline avx2 avx512 TYPES f32:i8 f32:i16 STRICT)
