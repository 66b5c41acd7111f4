/* A program written against release 0.1, which calls every function and sets every field. It must
 * keep compiling and passing as it stands: never edit it. */
#include <sylvite/sylvite.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int holds, int line) {
  if (holds) return;
  printf("Line %d fails. The last error was: %s\n", line, sylvite_last_error());
  exit(1);
}

#define CHECK(condition) check(condition, __LINE__)
#define OK(call) CHECK((call) == SYLVITE_OK)
#define LIST(type, ...) ((type[]){__VA_ARGS__})
#define VIEW(code, elements, ...)                                                 \
  (&(sylvite_tensor){.data = (elements),                                          \
                     .device = {.type = SYLVITE_DEVICE_CPU, .id = 0},             \
                     .ndim = sizeof LIST(int64_t, __VA_ARGS__) / sizeof(int64_t), \
                     .dtype = {code, 8 * sizeof *(elements), 1},                  \
                     .shape = LIST(int64_t, __VA_ARGS__)})
#define FLOATS(...) VIEW(SYLVITE_FLOAT, __VA_ARGS__)
#define INTEGERS(...) VIEW(SYLVITE_INT, __VA_ARGS__)
#define HOLDS(array, ...)                                                        \
  for (size_t i = 0; i < sizeof LIST(double, __VA_ARGS__) / sizeof(double); ++i) \
  CHECK(fabs((array)[i] - LIST(double, __VA_ARGS__)[i]) < 1e-4)

static float table[] = {1, 2, 10, 20, 100, 200};
static int32_t rows[] = {0, 2, 1, 2};
static int64_t starts[] = {0, 3, 4};
static float out[12];
static int64_t integers[12];
static sylvite_shape shape;

static void bags(sylvite_context* context) {
  const sylvite_tensor *weight = FLOATS(table, 3, 2), *indices = INTEGERS(rows, 4);
  const sylvite_tensor* offsets = INTEGERS(starts, 3);
  sylvite_embedding_bag_options mean = {.struct_size = sizeof mean,
                                        .mode = SYLVITE_BAG_MEAN,
                                        .include_last_offset = 1,
                                        .has_padding_idx = 1,
                                        .padding_idx = -2,
                                        .per_sample_weights = FLOATS(LIST(float, 2, 4, 9, 1), 4),
                                        .offset2bag = INTEGERS(integers, 4),
                                        .bag_size = INTEGERS(integers + 4, 2)};
  OK(sylvite_embedding_bag(context, weight, indices, offsets, FLOATS(out, 2, 2), &mean));
  HOLDS(out, 201, 402, 100, 200);
  HOLDS(integers, 0, 0, 0, 1, 2, 1);
  sylvite_embedding_bag_shapes shapes = {.struct_size = sizeof shapes};
  OK(sylvite_embedding_bag_shape(weight, indices, offsets, &shapes, &mean));
  CHECK(shapes.out.ndim == 2 && shapes.offset2bag.sizes[0] == 4 && shapes.bag_size.sizes[0] == 2 &&
        shapes.max_indices.dtype.bits == 64 && shapes.out.dtype.lanes == 1);

  const sylvite_embedding_bag_options window = {.struct_size = sizeof window,
                                                .mode = SYLVITE_BAG_MAX,
                                                .max_indices = INTEGERS(integers, 2, 2),
                                                .total_rows = 3,
                                                .first_row = 1};
  const sylvite_bag_lookup lookups[] = {
      {.weight = weight, .indices = indices, .offsets = INTEGERS(starts, 2), .options = NULL},
      {FLOATS(table + 2, 2, 2), INTEGERS(rows, 2, 2), NULL, &window}};
  const sylvite_embedding_bag_tables_options none = {.struct_size = sizeof none};
  OK(sylvite_embedding_bag_tables(context, lookups, 2, FLOATS(out, 2, 4), &none));
  HOLDS(out, 111, 222, 100, 200, 100, 200, 100, 200);
  HOLDS(integers, 2, 2, 2, 2);
  OK(sylvite_embedding_bag_tables_shape(lookups, 2, &shape, &none));
  HOLDS(shape.sizes, 2, 4);

  rows[3] = 3;
  CHECK(sylvite_embedding_bag(context, weight, indices, offsets, FLOATS(out, 2, 2), &mean) ==
        SYLVITE_INDEX_OUT_OF_RANGE);
  CHECK(strstr(sylvite_last_error(), "indices[3]") != NULL);
  rows[3] = 2;
}

static void training(sylvite_context* context) {
  const sylvite_tensor *weight = FLOATS(table, 3, 2), *indices = INTEGERS(rows, 2, 2);
  const sylvite_tensor* grad_out = FLOATS(LIST(float, 1, 2, 3, 4), 2, 2);
  float values[6], dots[4];
  const sylvite_tensor count = {.data = integers + 3, .dtype = {SYLVITE_INT, 64, 1}};
  const sylvite_embedding_bag_options options = {.struct_size = sizeof options,
                                                 .mode = SYLVITE_BAG_SUM,
                                                 .table_format = SYLVITE_TABLE_FLOAT,
                                                 .scale_grad_by_freq = 1};
  const sylvite_embedding_bag_gradients gradients = {.struct_size = sizeof gradients,
                                                     .weight = FLOATS(out, 3, 2),
                                                     .sparse_rows = INTEGERS(integers, 3),
                                                     .sparse_values = FLOATS(values, 3, 2),
                                                     .sparse_count = &count,
                                                     .per_sample_weights = FLOATS(dots, 2, 2)};
  OK(sylvite_embedding_bag_backward(context, grad_out, weight, indices, NULL, &gradients,
                                    &options));
  HOLDS(out, 1, 2, 3, 4, 2, 3);
  HOLDS(values, 1, 2, 3, 4, 2, 3);
  HOLDS(integers, 0, 1, 2, 3);
  HOLDS(dots, 5, 500, 110, 1100);
  sylvite_embedding_bag_gradient_shapes shapes = {.struct_size = sizeof shapes};
  OK(sylvite_embedding_bag_backward_shape(grad_out, weight, indices, NULL, &shapes, &options));
  CHECK(shapes.weight.sizes[0] == 3 && shapes.sparse_rows.ndim == 1 &&
        shapes.sparse_values.sizes[1] == 2 && shapes.sparse_count.ndim == 0 &&
        shapes.per_sample_weights.dtype.code == SYLVITE_FLOAT);

  float row[] = {3, 4};
  const sylvite_embedding_renorm_options last = {
      .struct_size = sizeof last, .total_rows = 3, .first_row = 2};
  OK(sylvite_embedding_renorm(context, FLOATS(row, 1, 2), indices, 1, 2, &last));
  HOLDS(row, 0.6, 0.8);
  OK(sylvite_embedding_renorm_shape(FLOATS(row, 1, 2), indices, 1, 2, &shape, &last));
  HOLDS(shape.sizes, 1, 2);
}

static void quantised_tables(sylvite_context* context) {
  const sylvite_tensor* weight = FLOATS(LIST(float, -1, 0, 0.5F, 2), 1, 4);
  const sylvite_table_options none = {.struct_size = sizeof none};
  uint8_t bytes[12];
  OK(sylvite_pack_table_shape(weight, SYLVITE_TABLE_ROWWISE_4BIT, &shape, &none));
  HOLDS(shape.sizes, 1, 6);
  OK(sylvite_pack_table(context, weight, SYLVITE_TABLE_ROWWISE_4BIT,
                        VIEW(SYLVITE_UINT, bytes, 1, 6), &none));
  HOLDS(bytes, 0x50, 0xf8, 0x66, 0x32, 0x00, 0xbc);

  const sylvite_tensor* packed = VIEW(SYLVITE_UINT, bytes, 1, 12);
  OK(sylvite_pack_table(context, weight, SYLVITE_TABLE_ROWWISE_8BIT, packed, NULL));
  HOLDS(bytes, 0x00, 0x55, 0x80, 0xff, 0xc1, 0xc0, 0x40, 0x3c, 0x00, 0x00, 0x80, 0xbf);
  OK(sylvite_unpack_table(context, packed, SYLVITE_TABLE_ROWWISE_8BIT, FLOATS(out, 1, 4), &none));
  HOLDS(out, -1, 0, 0.505882, 2);
  OK(sylvite_unpack_table_shape(packed, SYLVITE_TABLE_ROWWISE_8BIT, &shape, &none));
  HOLDS(shape.sizes, 1, 4);
}

static void scans(sylvite_context* context) {
  const sylvite_tensor* zeros = FLOATS(LIST(float, 0, 0, 0), 3);
  const sylvite_logcumsumexp_options options = {
      .struct_size = sizeof options, .reverse = 1, .exclusive = 1};
  OK(sylvite_logcumsumexp(context, zeros, -1, FLOATS(out, 3), &options));
  HOLDS(out, log(2), 0);
  CHECK(out[2] == -INFINITY);
  OK(sylvite_logcumsumexp_backward(context, FLOATS(table, 3), zeros, 0, FLOATS(out, 3), &options));
  HOLDS(out, 0, 0.5, 2.5);
  const sylvite_tensor* unknown = FLOATS(table, SYLVITE_UNKNOWN_SIZE);
  OK(sylvite_logcumsumexp_shape(unknown, 0, &shape, &options));
  HOLDS(shape.sizes, SYLVITE_UNKNOWN_SIZE);
  OK(sylvite_logcumsumexp_backward_shape(zeros, unknown, 0, &shape, &options));
  HOLDS(shape.sizes, 3);
}

static void products(sylvite_context* context) {
  const sylvite_tensor* a = FLOATS(table, 2, 1);
  sylvite_tensor b = *FLOATS(table, 1, 2);
  b.strides = LIST(int64_t, 0, -2);
  b.byte_offset = 4 * sizeof(float);
  const sylvite_matmul_options options = {
      .struct_size = sizeof options, .transpose_a = 1, .transpose_b = 1, .allow_tf32 = 1};
  OK(sylvite_matmul(context, a, &b, FLOATS(out, 1, 1), &options));
  HOLDS(out, 120);
  OK(sylvite_matmul_shape(a, &b, &shape, &options));
  HOLDS(shape.sizes, 1, 1);
  const sylvite_tensor* three = FLOATS(LIST(float, 3), 1, 1);
  OK(sylvite_matmul_backward(context, three, a, &b, FLOATS(out, 2, 1), FLOATS(out + 2, 1, 2),
                             &options));
  HOLDS(out, 300, 30, 3, 6);
  OK(sylvite_matmul_backward_shape(three, a, &b, NULL, &shape, &options));
  HOLDS(shape.sizes, 1, 2);
}

static void in_turn(void* state, int32_t count, void (*task)(void* work, int32_t i), void* work) {
  (void)state;
  for (int32_t i = 0; i < count; ++i) task(work, i);
}

static void* allocate(void* blocks, size_t bytes, size_t alignment) {
  ++*(int*)blocks;
  return aligned_alloc(alignment, bytes);
}

static void deallocate(void* blocks, void* memory) {
  --*(int*)blocks;
  free(memory);
}

int main(void) {
  int blocks = 0;
  const sylvite_parallel_for loop = in_turn;
  const sylvite_context_options options = {.struct_size = sizeof options,
                                           .threads = 2,
                                           .isa = SYLVITE_ISA_BASELINE,
                                           .parallel_for = loop,
                                           .parallel_for_state = NULL,
                                           .allocate = allocate,
                                           .deallocate = deallocate,
                                           .allocator_state = &blocks,
                                           .device = {SYLVITE_DEVICE_CPU, 0},
                                           .blas_library = NULL,
                                           .matmul_backend = SYLVITE_MATMUL_KERNELS};
  sylvite_context* contexts[2] = {NULL, NULL};
  OK(sylvite_context_create(&options, &contexts[1]));
  OK(sylvite_context_set_stream(contexts[1], NULL));
  for (int i = 0; i < 2; ++i) {
    bags(contexts[i]);
    training(contexts[i]);
    quantised_tables(contexts[i]);
    scans(contexts[i]);
    products(contexts[i]);
  }
  OK(sylvite_context_synchronize(contexts[1]));
  CHECK(strlen(sylvite_context_last_kernel(contexts[1])) > 0 && blocks > 0);
  sylvite_context_destroy(contexts[1]);
  CHECK(blocks == 0 && strchr(sylvite_version(), '.') != NULL);
  return 0;
}
