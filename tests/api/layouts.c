/* What programs that are already compiled rely on. Lines may be added here, but never changed. */
#include <sylvite/sylvite.h>

#define HOLDS(condition) _Static_assert(condition, #condition)
#define FIELD(type, field, offset, size) \
  HOLDS(offsetof(type, field) == (offset) && sizeof((type){0}.field) == (size))
#define FIXED(type, size) HOLDS(sizeof(type) == (size))
#define GROWS_FROM(type, size)    \
  FIELD(type, struct_size, 0, 8); \
  HOLDS(sizeof(type) >= (size))

FIXED(sylvite_status, 4);
HOLDS(SYLVITE_OK == 0 && SYLVITE_INVALID_ARGUMENT == 1 && SYLVITE_INDEX_OUT_OF_RANGE == 2 &&
      SYLVITE_UNSUPPORTED == 3 && SYLVITE_OUT_OF_MEMORY == 4 && SYLVITE_DEVICE_ERROR == 5);
HOLDS(SYLVITE_MAX_RANK == 16);
HOLDS(SYLVITE_DEVICE_CPU == 1 && SYLVITE_DEVICE_CUDA == 2);
HOLDS(SYLVITE_INT == 0 && SYLVITE_UINT == 1 && SYLVITE_FLOAT == 2 && SYLVITE_BFLOAT == 4 &&
      SYLVITE_COMPLEX == 5);
HOLDS(SYLVITE_UNKNOWN_SIZE == -1);
HOLDS(SYLVITE_ISA_BEST == 0 && SYLVITE_ISA_BASELINE == 1 && SYLVITE_ISA_AVX2 == 2 &&
      SYLVITE_ISA_AVX512 == 3 && SYLVITE_ISA_AVX512_DOT == 4);
HOLDS(SYLVITE_MATMUL_AUTO == 0 && SYLVITE_MATMUL_KERNELS == 1 && SYLVITE_MATMUL_BLAS == 2);
HOLDS(SYLVITE_BAG_SUM == 0 && SYLVITE_BAG_MEAN == 1 && SYLVITE_BAG_MAX == 2);
HOLDS(SYLVITE_TABLE_FLOAT == 0 && SYLVITE_TABLE_ROWWISE_8BIT == 1 &&
      SYLVITE_TABLE_ROWWISE_4BIT == 2);

FIXED(sylvite_device, 8);
FIELD(sylvite_device, type, 0, 4);
FIELD(sylvite_device, id, 4, 4);

FIXED(sylvite_dtype, 4);
FIELD(sylvite_dtype, code, 0, 1);
FIELD(sylvite_dtype, bits, 1, 1);
FIELD(sylvite_dtype, lanes, 2, 2);

FIXED(sylvite_tensor, 48);
FIELD(sylvite_tensor, data, 0, 8);
FIELD(sylvite_tensor, device, 8, 8);
FIELD(sylvite_tensor, ndim, 16, 4);
FIELD(sylvite_tensor, dtype, 20, 4);
FIELD(sylvite_tensor, shape, 24, 8);
FIELD(sylvite_tensor, strides, 32, 8);
FIELD(sylvite_tensor, byte_offset, 40, 8);

FIXED(sylvite_shape, 136);
FIELD(sylvite_shape, ndim, 0, 4);
FIELD(sylvite_shape, dtype, 4, 4);
FIELD(sylvite_shape, sizes, 8, 128);

GROWS_FROM(sylvite_context_options, 80);
FIELD(sylvite_context_options, threads, 8, 4);
FIELD(sylvite_context_options, isa, 12, 4);
FIELD(sylvite_context_options, parallel_for, 16, 8);
FIELD(sylvite_context_options, parallel_for_state, 24, 8);
FIELD(sylvite_context_options, allocate, 32, 8);
FIELD(sylvite_context_options, deallocate, 40, 8);
FIELD(sylvite_context_options, allocator_state, 48, 8);
FIELD(sylvite_context_options, device, 56, 8);
FIELD(sylvite_context_options, blas_library, 64, 8);
FIELD(sylvite_context_options, matmul_backend, 72, 8);

GROWS_FROM(sylvite_embedding_bag_options, 88);
FIELD(sylvite_embedding_bag_options, mode, 8, 4);
FIELD(sylvite_embedding_bag_options, include_last_offset, 12, 4);
FIELD(sylvite_embedding_bag_options, has_padding_idx, 16, 8);
FIELD(sylvite_embedding_bag_options, padding_idx, 24, 8);
FIELD(sylvite_embedding_bag_options, per_sample_weights, 32, 8);
FIELD(sylvite_embedding_bag_options, offset2bag, 40, 8);
FIELD(sylvite_embedding_bag_options, bag_size, 48, 8);
FIELD(sylvite_embedding_bag_options, max_indices, 56, 8);
FIELD(sylvite_embedding_bag_options, total_rows, 64, 8);
FIELD(sylvite_embedding_bag_options, first_row, 72, 8);
FIELD(sylvite_embedding_bag_options, table_format, 80, 4);
FIELD(sylvite_embedding_bag_options, scale_grad_by_freq, 84, 4);

GROWS_FROM(sylvite_embedding_bag_shapes, 552);
FIELD(sylvite_embedding_bag_shapes, out, 8, 136);
FIELD(sylvite_embedding_bag_shapes, offset2bag, 144, 136);
FIELD(sylvite_embedding_bag_shapes, bag_size, 280, 136);
FIELD(sylvite_embedding_bag_shapes, max_indices, 416, 136);

GROWS_FROM(sylvite_embedding_bag_gradients, 48);
FIELD(sylvite_embedding_bag_gradients, weight, 8, 8);
FIELD(sylvite_embedding_bag_gradients, sparse_rows, 16, 8);
FIELD(sylvite_embedding_bag_gradients, sparse_values, 24, 8);
FIELD(sylvite_embedding_bag_gradients, sparse_count, 32, 8);
FIELD(sylvite_embedding_bag_gradients, per_sample_weights, 40, 8);

GROWS_FROM(sylvite_embedding_bag_gradient_shapes, 688);
FIELD(sylvite_embedding_bag_gradient_shapes, weight, 8, 136);
FIELD(sylvite_embedding_bag_gradient_shapes, sparse_rows, 144, 136);
FIELD(sylvite_embedding_bag_gradient_shapes, sparse_values, 280, 136);
FIELD(sylvite_embedding_bag_gradient_shapes, sparse_count, 416, 136);
FIELD(sylvite_embedding_bag_gradient_shapes, per_sample_weights, 552, 136);

FIXED(sylvite_bag_lookup, 32);
FIELD(sylvite_bag_lookup, weight, 0, 8);
FIELD(sylvite_bag_lookup, indices, 8, 8);
FIELD(sylvite_bag_lookup, offsets, 16, 8);
FIELD(sylvite_bag_lookup, options, 24, 8);

GROWS_FROM(sylvite_embedding_bag_tables_options, 8);

GROWS_FROM(sylvite_embedding_renorm_options, 24);
FIELD(sylvite_embedding_renorm_options, total_rows, 8, 8);
FIELD(sylvite_embedding_renorm_options, first_row, 16, 8);

GROWS_FROM(sylvite_table_options, 8);

GROWS_FROM(sylvite_logcumsumexp_options, 16);
FIELD(sylvite_logcumsumexp_options, reverse, 8, 4);
FIELD(sylvite_logcumsumexp_options, exclusive, 12, 4);

GROWS_FROM(sylvite_matmul_options, 24);
FIELD(sylvite_matmul_options, transpose_a, 8, 4);
FIELD(sylvite_matmul_options, transpose_b, 12, 4);
FIELD(sylvite_matmul_options, allow_tf32, 16, 8);

HOLDS(SYLVITE_ISA_AVX512_VNNI == 5);
HOLDS(SYLVITE_ISA_NEON_DOT == 6);
HOLDS(SYLVITE_UPDATE_SGD == 0 && SYLVITE_UPDATE_ADAGRAD == 1 &&
      SYLVITE_UPDATE_ROWWISE_ADAGRAD == 2 && SYLVITE_UPDATE_ADAM == 3);
HOLDS(SYLVITE_ACTIVATION_NONE == 0 && SYLVITE_ACTIVATION_RELU == 1 &&
      SYLVITE_ACTIVATION_GELU == 2 && SYLVITE_ACTIVATION_GELU_TANH == 3 &&
      SYLVITE_ACTIVATION_SILU == 4 && SYLVITE_ACTIVATION_SIGMOID == 5);
HOLDS(SYLVITE_WEIGHT_FLOAT == 0 && SYLVITE_WEIGHT_BF16 == 1 && SYLVITE_WEIGHT_INT8 == 2);

GROWS_FROM(sylvite_call_record, 48);
FIELD(sylvite_call_record, name, 8, 8);
FIELD(sylvite_call_record, tensors, 16, 8);
FIELD(sylvite_call_record, kernel, 24, 8);
FIELD(sylvite_call_record, error, 32, 8);
FIELD(sylvite_call_record, seconds, 40, 8);

GROWS_FROM(sylvite_linear_options, 32);
FIELD(sylvite_linear_options, bias, 8, 8);
FIELD(sylvite_linear_options, residual, 16, 8);
FIELD(sylvite_linear_options, activation, 24, 4);
FIELD(sylvite_linear_options, allow_tf32, 28, 4);

GROWS_FROM(sylvite_pack_linear_options, 8);

GROWS_FROM(sylvite_packed_linear_info, 152);
FIELD(sylvite_packed_linear_info, weight, 8, 136);
FIELD(sylvite_packed_linear_info, format, 144, 8);

GROWS_FROM(sylvite_layer_norm_options, 48);
FIELD(sylvite_layer_norm_options, weight, 8, 8);
FIELD(sylvite_layer_norm_options, bias, 16, 8);
FIELD(sylvite_layer_norm_options, residual, 24, 8);
FIELD(sylvite_layer_norm_options, rms, 32, 4);
FIELD(sylvite_layer_norm_options, has_eps, 36, 4);
FIELD(sylvite_layer_norm_options, eps, 40, 8);

GROWS_FROM(sylvite_softmax_options, 32);
FIELD(sylvite_softmax_options, lengths, 8, 8);
FIELD(sylvite_softmax_options, has_scale, 16, 8);
FIELD(sylvite_softmax_options, scale, 24, 8);

GROWS_FROM(sylvite_update_rows_options, 96);
FIELD(sylvite_update_rows_options, rule, 8, 4);
FIELD(sylvite_update_rows_options, maximize, 12, 4);
FIELD(sylvite_update_rows_options, squares, 16, 8);
FIELD(sylvite_update_rows_options, momentum, 24, 8);
FIELD(sylvite_update_rows_options, weight_decay, 32, 8);
FIELD(sylvite_update_rows_options, decoupled_weight_decay, 40, 4);
FIELD(sylvite_update_rows_options, has_eps, 44, 4);
FIELD(sylvite_update_rows_options, eps, 48, 8);
FIELD(sylvite_update_rows_options, has_betas, 56, 8);
FIELD(sylvite_update_rows_options, beta1, 64, 8);
FIELD(sylvite_update_rows_options, beta2, 72, 8);
FIELD(sylvite_update_rows_options, steps_taken, 80, 8);
FIELD(sylvite_update_rows_options, seed, 88, 8);

GROWS_FROM(sylvite_linear_recurrence_options, 24);
FIELD(sylvite_linear_recurrence_options, initial, 8, 8);
FIELD(sylvite_linear_recurrence_options, reverse, 16, 8);

GROWS_FROM(sylvite_selective_scan_options, 48);
FIELD(sylvite_selective_scan_options, D, 8, 8);
FIELD(sylvite_selective_scan_options, z, 16, 8);
FIELD(sylvite_selective_scan_options, delta_bias, 24, 8);
FIELD(sylvite_selective_scan_options, initial_state, 32, 8);
FIELD(sylvite_selective_scan_options, delta_softplus, 40, 8);

#define SELECTIVE_GRADIENTS(type) \
  GROWS_FROM(type, 80);           \
  FIELD(type, u, 8, 8);           \
  FIELD(type, delta, 16, 8);      \
  FIELD(type, A, 24, 8);          \
  FIELD(type, B, 32, 8);          \
  FIELD(type, C, 40, 8);          \
  FIELD(type, D, 48, 8);          \
  FIELD(type, z, 56, 8);          \
  FIELD(type, delta_bias, 64, 8); \
  FIELD(type, initial_state, 72, 8)
SELECTIVE_GRADIENTS(sylvite_selective_scan_gradients);
SELECTIVE_GRADIENTS(sylvite_selective_scan_gradient_shapes);
