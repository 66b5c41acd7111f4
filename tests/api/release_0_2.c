/* A program written against release 0.2, which calls every function that it added and sets every
 * new field. It must keep compiling and passing as it stands: never edit it. */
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

static float out[12];
static sylvite_shape shape;

static void square(void* work, int64_t i) { ((int64_t*)work)[i] = i * i; }

static void count_call(void* state, const sylvite_call_record* record) {
  CHECK(record->struct_size >= 48 && strcmp(record->name, "softmax") == 0);
  CHECK(*record->tensors && *record->kernel && record->error == NULL && record->seconds >= 0);
  ++*(int*)state;
}

static void contexts(sylvite_context* context) {
  int64_t squares[3] = {0};
  OK(sylvite_context_parallel_for(context, 3, square, squares));
  HOLDS(squares, 0, 1, 4);
  OK(sylvite_context_release_scratch(context));
  OK(sylvite_context_release_scratch(NULL));

  int calls = 0;
  sylvite_set_logger(count_call, &calls);
  OK(sylvite_softmax(context, FLOATS(out, 2), FLOATS(out, 2), NULL));
  sylvite_set_logger(NULL, NULL);
  OK(sylvite_softmax(context, FLOATS(out, 2), FLOATS(out, 2), NULL));
  CHECK(calls == 1);

  const int32_t sets[] = {SYLVITE_ISA_AVX512_VNNI, SYLVITE_ISA_NEON_DOT};
  for (int i = 0; i < 2; ++i) {
    const sylvite_context_options options = {.struct_size = sizeof options, .isa = sets[i]};
    sylvite_context* held = NULL;
    const sylvite_status status = sylvite_context_create(&options, &held);
    CHECK(status == SYLVITE_OK || status == SYLVITE_UNSUPPORTED);
    sylvite_context_destroy(held);
  }
}

static void tables(sylvite_context* context) {
  float table[] = {1, 2, 10, 20, 100, 200};
  OK(sylvite_use_huge_pages(FLOATS(table, 3, 2)));
  const sylvite_bag_lookup lookups[] = {
      {.weight = FLOATS(table, 3, 2), .indices = VIEW(SYLVITE_UINT, LIST(uint32_t, 0, 2), 1, 2)},
      {.weight = FLOATS(table, 2, 1), .indices = INTEGERS(LIST(int64_t, 1, 1), 1, 2)}};
  const sylvite_tensor* grad_out = FLOATS(LIST(float, 1, 2, 3), 1, 3);
  const sylvite_embedding_bag_gradients first = {.struct_size = sizeof first,
                                                 .weight = FLOATS(out, 3, 2)};
  const sylvite_embedding_bag_gradients second = {.struct_size = sizeof second,
                                                  .weight = FLOATS(out + 6, 2, 1)};
  const sylvite_embedding_bag_gradients* const gradients[] = {&first, &second};
  OK(sylvite_embedding_bag_tables_backward(context, grad_out, lookups, 2, gradients, NULL));
  HOLDS(out, 1, 2, 0, 0, 1, 2, 0, 6);

  sylvite_embedding_bag_gradient_shapes a = {.struct_size = sizeof a}, b = a;
  sylvite_embedding_bag_gradient_shapes* const shapes[] = {&a, &b};
  OK(sylvite_embedding_bag_tables_backward_shape(grad_out, lookups, 2, shapes, NULL));
  CHECK(a.weight.sizes[0] == 3 && b.weight.sizes[0] == 2);
}

static void updates(sylvite_context* context) {
  float table[] = {1, 2, 10, 20}, squares[4] = {0}, momentum[4] = {0};
  const sylvite_tensor *weight = FLOATS(table, 2, 2), *row = INTEGERS(LIST(int32_t, 1), 1);
  const sylvite_tensor* values = FLOATS(LIST(float, 2, -2), 1, 2);
  sylvite_update_rows_options options = {.struct_size = sizeof options,
                                         .rule = SYLVITE_UPDATE_SGD,
                                         .maximize = 1,
                                         .weight_decay = 0.5,
                                         .decoupled_weight_decay = 1,
                                         .seed = 7};
  OK(sylvite_update_rows(context, weight, row, values, 1, &options));
  HOLDS(table, 1, 2, 7, 8);
  OK(sylvite_update_rows_shape(weight, row, values, 1, &shape, &options));
  CHECK(shape.ndim == 2 && shape.sizes[0] == 2);

  options = (sylvite_update_rows_options){.struct_size = sizeof options,
                                          .rule = SYLVITE_UPDATE_ADAGRAD,
                                          .squares = FLOATS(squares, 2, 2),
                                          .has_eps = 1,
                                          .eps = 2};
  OK(sylvite_update_rows(context, weight, row, values, 2, &options));
  HOLDS(table, 1, 2, 6, 9);
  HOLDS(squares, 0, 0, 4, 4);
  options.rule = SYLVITE_UPDATE_ROWWISE_ADAGRAD;
  options.squares = FLOATS(squares, 2);
  OK(sylvite_update_rows(context, weight, row, values, 2, &options));
  HOLDS(table, 1, 2, 5, 10);

  options = (sylvite_update_rows_options){.struct_size = sizeof options,
                                          .rule = SYLVITE_UPDATE_ADAM,
                                          .squares = FLOATS(squares + 2, 1, 2),
                                          .momentum = FLOATS(momentum, 1, 2),
                                          .has_betas = 1,
                                          .beta1 = 0.5,
                                          .beta2 = 0,
                                          .steps_taken = 1};
  OK(sylvite_update_rows(context, FLOATS(table, 1, 2), NULL, values, 1.5, &options));
  HOLDS(table, 0, 3);
  HOLDS(momentum, 1, -1);
}

static void recurrence(sylvite_context* context) {
  const sylvite_tensor *a = FLOATS(LIST(float, 2, 3), 2), *b = FLOATS(LIST(float, 1, 1), 2);
  const sylvite_linear_recurrence_options options = {
      .struct_size = sizeof options, .initial = FLOATS(LIST(float, 1), 1), .reverse = 1};
  const sylvite_tensor* h = FLOATS(out, 2);
  OK(sylvite_linear_recurrence(context, a, b, 0, h, &options));
  OK(sylvite_linear_recurrence_backward(context, b, a, h, 0, FLOATS(out + 2, 2), FLOATS(out + 4, 2),
                                        FLOATS(out + 6, 1), &options));
  HOLDS(out, 9, 4, 4, 3, 1, 3, 9);
  OK(sylvite_linear_recurrence_shape(a, b, 0, &shape, &options));
  sylvite_shape of_b, of_initial;
  OK(sylvite_linear_recurrence_backward_shape(b, a, h, 0, &shape, &of_b, &of_initial, &options));
  CHECK(shape.sizes[0] == 2 && of_b.sizes[0] == 2 && of_initial.sizes[0] == 1);
}

/* One step, in which softplus and silu of 20 are 20, and the state does not decay. */
static void selective(sylvite_context* context) {
#define STEP(value) FLOATS(LIST(float, value), 1, 1, 1)
  const sylvite_tensor *u = STEP(0.5F), *delta = STEP(19), *B = STEP(0.1F), *C = STEP(0.5F);
  const sylvite_tensor *A = FLOATS(LIST(float, 0), 1, 1), *grad_out = STEP(0.05F);
  const sylvite_selective_scan_options options = {.struct_size = sizeof options,
                                                  .D = FLOATS(LIST(float, 2), 1),
                                                  .z = STEP(20),
                                                  .delta_bias = FLOATS(LIST(float, 1), 1),
                                                  .initial_state = STEP(1),
                                                  .delta_softplus = 1};
  OK(sylvite_selective_scan(context, u, delta, A, B, C, FLOATS(out, 1, 1, 1),
                            FLOATS(out + 1, 1, 1, 1), &options));
  HOLDS(out, 40, 2);
  sylvite_shape s[9];
  OK(sylvite_selective_scan_shape(u, delta, A, B, C, &s[0], &s[1], &options));
  CHECK(s[0].ndim == 3 && s[1].ndim == 3);

  const sylvite_selective_scan_gradients gradients = {.struct_size = sizeof gradients,
                                                      .u = FLOATS(out, 1, 1, 1),
                                                      .delta = FLOATS(out + 1, 1, 1, 1),
                                                      .A = FLOATS(out + 2, 1, 1),
                                                      .B = FLOATS(out + 3, 1, 1, 1),
                                                      .C = FLOATS(out + 4, 1, 1, 1),
                                                      .D = FLOATS(out + 5, 1),
                                                      .z = FLOATS(out + 6, 1, 1, 1),
                                                      .delta_bias = FLOATS(out + 7, 1),
                                                      .initial_state = FLOATS(out + 8, 1, 1, 1)};
  OK(sylvite_selective_scan_backward(context, grad_out, STEP(0.5F), u, delta, A, B, C, &gradients,
                                     &options));
  HOLDS(out, 4, 0.05, 20, 10, 2, 0.5, 0.1, 0.05, 1);
  const sylvite_selective_scan_gradient_shapes shapes = {sizeof shapes, &s[0], &s[1], &s[2], &s[3],
                                                         &s[4],         &s[5], &s[6], &s[7], &s[8]};
  OK(sylvite_selective_scan_backward_shape(grad_out, NULL, u, delta, A, B, C, &shapes, &options));
  CHECK(shapes.A->ndim == 2 && shapes.D->ndim == 1 && shapes.initial_state->ndim == 3);
}

static void layers(sylvite_context* context) {
  const sylvite_tensor* input = FLOATS(LIST(float, 1, -1), 1, 2);
  const sylvite_tensor* weight = FLOATS(LIST(float, 1, 0, 0, 2), 2, 2);
  sylvite_linear_options options = {.struct_size = sizeof options,
                                    .bias = FLOATS(LIST(float, 0, 1), 2),
                                    .residual = FLOATS(LIST(float, 10), 1),
                                    .allow_tf32 = 1};
  const struct {
    int32_t activation;
    double of_minus_one;
  } cases[] = {{SYLVITE_ACTIVATION_NONE, -1},         {SYLVITE_ACTIVATION_GELU, -0.158655},
               {SYLVITE_ACTIVATION_SILU, -0.26894},   {SYLVITE_ACTIVATION_GELU_TANH, -0.158808},
               {SYLVITE_ACTIVATION_SIGMOID, 0.26894}, {SYLVITE_ACTIVATION_RELU, 0}};
  for (int c = 0; c < 6; ++c) {
    options.activation = cases[c].activation;
    OK(sylvite_linear(context, input, weight, FLOATS(out, 1, 2), &options));
    HOLDS(out + 1, 10 + cases[c].of_minus_one);
  }
  OK(sylvite_linear_shape(input, weight, &shape, &options));
  CHECK(shape.ndim == 2 && shape.sizes[1] == 2);

  const int32_t formats[] = {SYLVITE_WEIGHT_FLOAT, SYLVITE_WEIGHT_BF16, SYLVITE_WEIGHT_INT8};
  const sylvite_pack_linear_options packing = {.struct_size = sizeof packing};
  for (int f = 0; f < 3; ++f) {
    OK(sylvite_pack_linear_shape(weight, formats[f], &shape, &packing));
    uint8_t* bytes = malloc(shape.sizes[0]);
    const sylvite_tensor* packed = VIEW(SYLVITE_UINT, bytes, shape.sizes[0]);
    OK(sylvite_pack_linear(context, weight, formats[f], packed, &packing));
    sylvite_packed_linear_info info = {.struct_size = sizeof info};
    OK(sylvite_inspect_packed_linear(packed, &info));
    CHECK(info.format == formats[f] && info.weight.sizes[0] == 2);
    OK(sylvite_linear(context, input, packed, FLOATS(out, 1, 2), &options));
    HOLDS(out, 11, 10);
    free(bytes);
  }
}

static void norms(sylvite_context* context) {
  const sylvite_tensor* input = FLOATS(LIST(float, 0, 6), 2);
  sylvite_layer_norm_options norm = {.struct_size = sizeof norm,
                                     .weight = FLOATS(LIST(float, 5, 10), 2),
                                     .bias = FLOATS(LIST(float, 1, 1), 2),
                                     .residual = FLOATS(LIST(float, 1), 1),
                                     .has_eps = 1,
                                     .eps = 16};
  OK(sylvite_layer_norm(context, input, FLOATS(out, 2), &norm));
  HOLDS(out, -2, 7);
  norm.rms = 1;
  norm.eps = 0;
  OK(sylvite_layer_norm(context, input, FLOATS(out, 2), &norm));
  HOLDS(out, 2, 15);
  OK(sylvite_layer_norm_shape(input, &shape, &norm));
  CHECK(shape.ndim == 1 && shape.sizes[0] == 2);

  const sylvite_tensor* scores = FLOATS(LIST(float, 0, 1, 9), 1, 3);
  const sylvite_softmax_options softmax = {.struct_size = sizeof softmax,
                                           .lengths = INTEGERS(LIST(int32_t, 2), 1),
                                           .has_scale = 1,
                                           .scale = log(3)};
  OK(sylvite_softmax(context, scores, FLOATS(out, 1, 3), &softmax));
  HOLDS(out, 0.25, 0.75, 0);
  OK(sylvite_softmax_shape(scores, &shape, &softmax));
  CHECK(shape.ndim == 2 && shape.sizes[1] == 3);
}

int main(void) {
  sylvite_context* context = NULL;
  OK(sylvite_context_create(NULL, &context));
  contexts(context);
  tables(context);
  updates(context);
  recurrence(context);
  selective(context);
  layers(context);
  norms(context);
  sylvite_context_destroy(context);
  return 0;
}
