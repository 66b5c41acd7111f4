/* Sylvite's C API. Needs no set-up call, never aborts and prints only if asked.
 *
 * Each operator is one function, with a shape function beside it that runs the same checks on
 * sizes and types alone. An options struct starts with its own size, and zero is every default.
 * Any other value sets a flag, and some flags are 64 bits wide so that no struct has padding:
 *
 *   sylvite_matmul_options options = {sizeof options};
 *   options.transpose_b = 1;
 *   if (sylvite_matmul(NULL, &a, &b, &out, &options) != SYLVITE_OK) puts(sylvite_last_error());
 */
#ifndef SYLVITE_SYLVITE_H_
#define SYLVITE_SYLVITE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, as "major.minor.patch". */
const char* sylvite_version(void);

/* ---- Errors ---- */

/* After a failure, inputs are unchanged and outputs are unspecified. */
typedef enum sylvite_status {
  SYLVITE_OK = 0,
  SYLVITE_INVALID_ARGUMENT = 1,
  SYLVITE_INDEX_OUT_OF_RANGE = 2,
  SYLVITE_UNSUPPORTED = 3, /* A type, device, instruction set or size beyond this library. */
  SYLVITE_OUT_OF_MEMORY = 4,
  SYLVITE_DEVICE_ERROR = 5
} sylvite_status;

/* What this thread's latest failed call got wrong. Valid until its next failure. */
const char* sylvite_last_error(void);

/* ---- Tensors ---- */

enum { SYLVITE_MAX_RANK = 16 };

enum { SYLVITE_DEVICE_CPU = 1, SYLVITE_DEVICE_CUDA = 2 };

typedef struct sylvite_device {
  int32_t type; /* A DLPack device type. Zero also means the CPU. */
  int32_t id;
} sylvite_device;

enum {
  SYLVITE_INT = 0,
  SYLVITE_UINT = 1,
  SYLVITE_FLOAT = 2,
  SYLVITE_BFLOAT = 4,
  SYLVITE_COMPLEX = 5
};

/* f32 is {SYLVITE_FLOAT, 32, 1}. */
typedef struct sylvite_dtype {
  uint8_t code; /* A DLPack type code. */
  uint8_t bits;
  uint16_t lanes; /* Always 1. */
} sylvite_dtype;

/* A borrowed view, laid out as DLPack's DLTensor. Each size is below 2^31. */
typedef struct sylvite_tensor {
  void* data; /* Aligned to the element, or its real part. May be null when a size is 0. */
  sylvite_device device;
  int32_t ndim;
  sylvite_dtype dtype;
  const int64_t* shape;
  const int64_t* strides; /* In elements, of any sign. Null means row-major. */
  uint64_t byte_offset;
} sylvite_tensor;

/* Shape functions read only ndim, dtype and shape. There a size may be SYLVITE_UNKNOWN_SIZE, or
 * any lower number as a symbol of the caller's choosing. */
enum { SYLVITE_UNKNOWN_SIZE = -1 };

/* What a shape function reports for one output. */
typedef struct sylvite_shape {
  int32_t ndim;
  sylvite_dtype dtype;
  int64_t sizes[SYLVITE_MAX_RANK];
} sylvite_shape;

/* ---- Contexts ---- */

/* Owns threads and scratch memory for one device. It serves one call at a time, and refuses a
 * second. Operators also take a null context, from any thread: the CPU with the defaults. */
typedef struct sylvite_context sylvite_context;

enum {
  SYLVITE_ISA_BEST = 0,
  SYLVITE_ISA_BASELINE = 1,    /* Any x86-64, or any AArch64. */
  SYLVITE_ISA_AVX2 = 2,        /* With FMA and F16C. */
  SYLVITE_ISA_AVX512 = 3,      /* F, CD, BW, DQ and VL. */
  SYLVITE_ISA_AVX512_DOT = 4,  /* Also the bf16 and int8 dot products, as in Zen 4. */
  SYLVITE_ISA_AVX512_VNNI = 5, /* Between those two: only int8's, as in Cascade Lake. */
  SYLVITE_ISA_NEON_DOT = 6     /* AArch64 with f16 and the int8 dot products, as in Graviton 2. */
};

enum {
  SYLVITE_MATMUL_AUTO = 0,    /* A BLAS for large products, if the context has one. */
  SYLVITE_MATMUL_KERNELS = 1, /* Never a BLAS. */
  SYLVITE_MATMUL_BLAS = 2     /* A BLAS for every product that it can take. */
};

/* Calls task(work, i) once for each i in [0, count), on any threads and in any order, and returns
 * when all have finished. count is at most the context's `threads`. */
typedef void (*sylvite_parallel_for)(void* state, int32_t count,
                                     void (*task)(void* work, int32_t i), void* work);

typedef struct sylvite_context_options {
  size_t struct_size;
  /* Zero means as many as affinity, CPU quota and OMP_NUM_THREADS allow, divided among the threads
   * that are calling Sylvite at the time. */
  int32_t threads;
  int32_t isa; /* SYLVITE_ISA_*. One that the processor lacks is refused as unsupported. */

  /* The host's own threads. With these, Sylvite starts none. */
  sylvite_parallel_for parallel_for;
  void* parallel_for_state;

  /* The host's allocator for scratch memory, on the context's device: both functions or neither.
   * Several threads may call them at once. `allocate` returns null on failure. */
  void* (*allocate)(void* state, size_t bytes, size_t alignment);
  void (*deallocate)(void* state, void* memory);
  void* allocator_state;

  /* Where every tensor of a call must be. A CUDA context ignores `threads`, `isa` and
   * `parallel_for`. */
  sylvite_device device;

  /* A shared library, as dlopen takes it. On the CPU: a CBLAS with 32-bit integers, for f32
   * and f64, and by default none. On CUDA: cuBLAS, by default the installed one. */
  const char* blas_library;
  int64_t matmul_backend; /* SYLVITE_MATMUL_* */
} sylvite_context_options;

/* `options` may be null, here and everywhere. */
sylvite_status sylvite_context_create(const sylvite_context_options* options,
                                      sylvite_context** context);
void sylvite_context_destroy(sylvite_context* context);

/* On CUDA, later calls are queued on this CUstream or cudaStream_t, and return without waiting.
 * Null, the default, is the legacy default stream. */
sylvite_status sylvite_context_set_stream(sylvite_context* context, void* stream);

/* Waits for the context's stream. Returns the first bad index or offset that a kernel has met; if
 * you wait by other means, the context's next call returns it instead. Does nothing on the CPU. */
sylvite_status sylvite_context_synchronize(sylvite_context* context);

/* Frees the context's scratch now, where it would otherwise shrink over later calls. Null means the
 * process's shared contexts, unless a call has one. On CUDA this waits for the work that uses the
 * scratch, keeps what a captured graph uses, and does nothing during a capture of the stream. */
sylvite_status sylvite_context_release_scratch(sylvite_context* context);

/* The main kernel of the context's latest call, or "" if it needed none. Names are for people to
 * read, and change between releases. */
const char* sylvite_context_last_kernel(const sylvite_context* context);

/* Calls task(work, i) once for each i in [0, count) on a CPU context's threads, in any order, and
 * returns when all have finished. A task may call operators with this same context. They then run
 * on the task's thread. */
sylvite_status sylvite_context_parallel_for(sylvite_context* context, int64_t count,
                                            void (*task)(void* work, int64_t i), void* work);

/* ---- Logging ---- */

/* One finished call of an operator. Its strings last until the logger returns. */
typedef struct sylvite_call_record {
  size_t struct_size;
  const char* name;    /* The operator's. */
  const char* tensors; /* Their names, types and shapes, for people to read. */
  const char* kernel;  /* As from sylvite_context_last_kernel. */
  const char* error;   /* As from sylvite_last_error, or null if the call succeeded. */
  double seconds;      /* On CUDA, the time that queuing the work took. */
} sylvite_call_record;

typedef void (*sylvite_logger)(void* state, const sylvite_call_record* record);

/* From now on, each call of an operator, on any context, ends by calling `logger` on its own
 * thread. Null stops that. Until this is called, SYLVITE_LOG=1 in the environment logs to stderr.
 */
void sylvite_set_logger(sylvite_logger logger, void* state);

/* ---- embedding_bag ---- */

enum { SYLVITE_BAG_SUM = 0, SYLVITE_BAG_MEAN = 1, SYLVITE_BAG_MAX = 2 };

/* A quantised table is uint8. Each row is codes, a scale and a bias, as PyTorch packs them. */
enum {
  SYLVITE_TABLE_FLOAT = 0,
  SYLVITE_TABLE_ROWWISE_8BIT = 1, /* A row is width + 8 bytes. */
  SYLVITE_TABLE_ROWWISE_4BIT = 2  /* A row is width / 2 + 4 bytes. */
};

typedef struct sylvite_embedding_bag_options {
  size_t struct_size;
  int32_t mode;                /* SYLVITE_BAG_* */
  int32_t include_last_offset; /* The last offset ends the last bag. Ignored with 2-D indices. */
  int64_t has_padding_idx;
  int64_t padding_idx; /* Entries that name this row are skipped. -1 is the last row. */

  /* Shaped like `indices`, in weight's type or f32. For sum and mean. */
  const sylvite_tensor* per_sample_weights;

  /* Optional outputs, all int64. */
  const sylvite_tensor* offset2bag;  /* Shaped like `indices`: its bag, or -1 past the last. */
  const sylvite_tensor* bag_size;    /* (bags): entries that are not padding. */
  const sylvite_tensor* max_indices; /* (bags, width), for max: the row, or -1 if there is none. */

  /* If total_rows is not 0, `weight` is only the rows from first_row on of a table that large.
   * Entries that name its other rows are skipped, but still count towards a mean. */
  int64_t total_rows;
  int64_t first_row;

  int32_t table_format;       /* SYLVITE_TABLE_*. A quantised table counts as f32. */
  int32_t scale_grad_by_freq; /* Divide a row's gradient by the number of entries that name it. */
} sylvite_embedding_bag_options;

/* out[b] = reduce(weight[indices[j]] for j in offsets[b] .. offsets[b + 1]); zeros if empty.
 *
 * `weight` is (rows, width). `indices` is 1-D with 1-D `offsets`, or (bags, length) with null
 * `offsets`; each has 32 or 64 bits, signed or not. `out` is (bags, width), in weight's type or,
 * from a 16-bit table, f32. */
sylvite_status sylvite_embedding_bag(sylvite_context* context, const sylvite_tensor* weight,
                                     const sylvite_tensor* indices, const sylvite_tensor* offsets,
                                     const sylvite_tensor* out,
                                     const sylvite_embedding_bag_options* options);

/* The caller sets struct_size, and the shape function fills in the rest. */
typedef struct sylvite_embedding_bag_shapes {
  size_t struct_size;
  sylvite_shape out;
  sylvite_shape offset2bag;
  sylvite_shape bag_size;
  sylvite_shape max_indices;
} sylvite_embedding_bag_shapes;

sylvite_status sylvite_embedding_bag_shape(const sylvite_tensor* weight,
                                           const sylvite_tensor* indices,
                                           const sylvite_tensor* offsets,
                                           sylvite_embedding_bag_shapes* shapes,
                                           const sylvite_embedding_bag_options* options);

/* The gradients to compute. Each may be null, but the three sparse ones go together. */
typedef struct sylvite_embedding_bag_gradients {
  size_t struct_size;
  const sylvite_tensor* weight; /* Shaped like weight, in its type or, if that is 16-bit, f32. */

  /* The rows that get a gradient, ascending, and their gradients. Both have room for
   * min(indices, rows), and what they hold past the count is unspecified. */
  const sylvite_tensor* sparse_rows;   /* (room), int64 */
  const sylvite_tensor* sparse_values; /* (room, width), in a type that `weight` above may have. */
  const sylvite_tensor* sparse_count;  /* 0-D, int64 */

  const sylvite_tensor* per_sample_weights; /* Shaped like `indices`, in weight's type or f32. */
} sylvite_embedding_bag_gradients;

/* The gradients of an embedding_bag call with the same arguments, given `grad_out`, which is like
 * its `out`. For max, options->max_indices is what that call wrote. Weight's data is read only
 * for the gradient of per_sample_weights, and may otherwise be null. */
sylvite_status sylvite_embedding_bag_backward(
    sylvite_context* context, const sylvite_tensor* grad_out, const sylvite_tensor* weight,
    const sylvite_tensor* indices, const sylvite_tensor* offsets,
    const sylvite_embedding_bag_gradients* gradients, const sylvite_embedding_bag_options* options);

typedef struct sylvite_embedding_bag_gradient_shapes {
  size_t struct_size;
  sylvite_shape weight;
  sylvite_shape sparse_rows;
  sylvite_shape sparse_values;
  sylvite_shape sparse_count;
  sylvite_shape per_sample_weights;
} sylvite_embedding_bag_gradient_shapes;

sylvite_status sylvite_embedding_bag_backward_shape(const sylvite_tensor* grad_out,
                                                    const sylvite_tensor* weight,
                                                    const sylvite_tensor* indices,
                                                    const sylvite_tensor* offsets,
                                                    sylvite_embedding_bag_gradient_shapes* shapes,
                                                    const sylvite_embedding_bag_options* options);

/* ---- Many tables ---- */

/* One table's arguments, as for sylvite_embedding_bag. It grows only through its options. */
typedef struct sylvite_bag_lookup {
  const sylvite_tensor* weight;
  const sylvite_tensor* indices;
  const sylvite_tensor* offsets;
  const sylvite_embedding_bag_options* options;
} sylvite_bag_lookup;

typedef struct sylvite_embedding_bag_tables_options {
  size_t struct_size;
} sylvite_embedding_bag_tables_options;

/* Does `count` lookups, at least one, which have the same number of bags, and writes their results
 * side by side. `out` is (bags, the sum of the widths), in a type that each of them could have. */
sylvite_status sylvite_embedding_bag_tables(sylvite_context* context,
                                            const sylvite_bag_lookup* lookups, int64_t count,
                                            const sylvite_tensor* out,
                                            const sylvite_embedding_bag_tables_options* options);

sylvite_status sylvite_embedding_bag_tables_shape(
    const sylvite_bag_lookup* lookups, int64_t count, sylvite_shape* out,
    const sylvite_embedding_bag_tables_options* options);

/* The gradients of an embedding_bag_tables call with the same lookups, given `grad_out`, which is
 * like its `out`. gradients[i] is for lookups[i], as for sylvite_embedding_bag_backward. Lookups
 * that share a table each need gradients of their own. */
sylvite_status sylvite_embedding_bag_tables_backward(
    sylvite_context* context, const sylvite_tensor* grad_out, const sylvite_bag_lookup* lookups,
    int64_t count, const sylvite_embedding_bag_gradients* const* gradients,
    const sylvite_embedding_bag_tables_options* options);

sylvite_status sylvite_embedding_bag_tables_backward_shape(
    const sylvite_tensor* grad_out, const sylvite_bag_lookup* lookups, int64_t count,
    sylvite_embedding_bag_gradient_shapes* const* shapes,
    const sylvite_embedding_bag_tables_options* options);

/* Asks the system to move the memory that `table` spans to huge pages, now or as it is first
 * written, so that lookups in it miss the TLB less. No value or address changes. Where the system
 * refuses, and for a table on CUDA, it does nothing and succeeds. */
sylvite_status sylvite_use_huge_pages(const sylvite_tensor* table);

/* ---- embedding_renorm ---- */

typedef struct sylvite_embedding_renorm_options {
  size_t struct_size;
  int64_t total_rows; /* A row window, as for embedding_bag. */
  int64_t first_row;
} sylvite_embedding_renorm_options;

/* In place, multiplies each row that `indices` names by max_norm / (norm + 1e-7), once, if its norm
 * exceeds max_norm. The norm is the p-norm for p = norm_type, which is above 0 and may be infinite.
 * `indices` is 1-D or 2-D. If one is bad, no row changes. */
sylvite_status sylvite_embedding_renorm(sylvite_context* context, const sylvite_tensor* weight,
                                        const sylvite_tensor* indices, double max_norm,
                                        double norm_type,
                                        const sylvite_embedding_renorm_options* options);

sylvite_status sylvite_embedding_renorm_shape(const sylvite_tensor* weight,
                                              const sylvite_tensor* indices, double max_norm,
                                              double norm_type, sylvite_shape* out,
                                              const sylvite_embedding_renorm_options* options);

/* ---- update_rows ---- */

enum {
  SYLVITE_UPDATE_SGD = 0,             /* w -= rate * g */
  SYLVITE_UPDATE_ADAGRAD = 1,         /* squares += g^2; w -= rate * g / (sqrt(squares) + eps) */
  SYLVITE_UPDATE_ROWWISE_ADAGRAD = 2, /* The same, but each row's one number gains mean(g^2). */
  SYLVITE_UPDATE_ADAM = 3             /* As torch.optim.SparseAdam. */
};

typedef struct sylvite_update_rows_options {
  size_t struct_size;
  int32_t rule;     /* SYLVITE_UPDATE_* */
  int32_t maximize; /* Step up the gradient. */

  /* The state that the rule needs, which the call updates. It is f64 if weight is, and else f32. */
  const sylvite_tensor* squares;  /* Shaped like weight or, for the row-wise rule, (rows). */
  const sylvite_tensor* momentum; /* Shaped like weight, for Adam. */

  /* Adds weight_decay * w to g. If it is decoupled, it instead takes rate times that from w. */
  double weight_decay;
  int32_t decoupled_weight_decay;

  int32_t has_eps; /* Otherwise 1e-8 for Adam, and 1e-10 for the others. */
  double eps;
  int64_t has_betas; /* Otherwise 0.9 and 0.999. */
  double beta1;
  double beta2;

  int64_t steps_taken; /* Before this one. Adam corrects its averages by it. */
  uint64_t seed; /* With that and an element's place, it decides how a 16-bit weight is rounded. */
} sylvite_update_rows_options;

/* One optimiser step, in place, on the rows of `weight` that 1-D `indices` names. Their gradients
 * are `values`, which is (indices, width), in weight's type or, if that is 16-bit, f32. If an index
 * is bad or repeated, nothing changes. Null `indices` stand for every row, in order. */
sylvite_status sylvite_update_rows(sylvite_context* context, const sylvite_tensor* weight,
                                   const sylvite_tensor* indices, const sylvite_tensor* values,
                                   double learning_rate,
                                   const sylvite_update_rows_options* options);

sylvite_status sylvite_update_rows_shape(const sylvite_tensor* weight,
                                         const sylvite_tensor* indices,
                                         const sylvite_tensor* values, double learning_rate,
                                         sylvite_shape* out,
                                         const sylvite_update_rows_options* options);

/* ---- Quantised tables ---- */

typedef struct sylvite_table_options {
  size_t struct_size;
} sylvite_table_options;

/* Quantises an f16, bf16 or f32 table to `format`, a SYLVITE_TABLE_ROWWISE_*. Refuses a row with a
 * NaN or a range that the format cannot hold; CUDA reports that as it does a bad index. */
sylvite_status sylvite_pack_table(sylvite_context* context, const sylvite_tensor* weight,
                                  int32_t format, const sylvite_tensor* packed,
                                  const sylvite_table_options* options);

sylvite_status sylvite_pack_table_shape(const sylvite_tensor* weight, int32_t format,
                                        sylvite_shape* packed,
                                        const sylvite_table_options* options);

/* `weight` is f32. */
sylvite_status sylvite_unpack_table(sylvite_context* context, const sylvite_tensor* packed,
                                    int32_t format, const sylvite_tensor* weight,
                                    const sylvite_table_options* options);

sylvite_status sylvite_unpack_table_shape(const sylvite_tensor* packed, int32_t format,
                                          sylvite_shape* weight,
                                          const sylvite_table_options* options);

/* ---- logcumsumexp ---- */

typedef struct sylvite_logcumsumexp_options {
  size_t struct_size;
  int32_t reverse;   /* Sum over j >= i. */
  int32_t exclusive; /* Leave out j = i. The empty sum gives -inf. */
} sylvite_logcumsumexp_options;

/* out[i] = log(sum(exp(input[j]) for j <= i)) along `dim`, which may count from the end.
 * `out` has the input's shape and type, and may be exactly the input. A complex result's imaginary
 * part is in [-pi, pi]. */
sylvite_status sylvite_logcumsumexp(sylvite_context* context, const sylvite_tensor* input,
                                    int64_t dim, const sylvite_tensor* out,
                                    const sylvite_logcumsumexp_options* options);

sylvite_status sylvite_logcumsumexp_shape(const sylvite_tensor* input, int64_t dim,
                                          sylvite_shape* out,
                                          const sylvite_logcumsumexp_options* options);

/* The gradient, for real types. All three tensors have one shape and type. */
sylvite_status sylvite_logcumsumexp_backward(sylvite_context* context,
                                             const sylvite_tensor* grad_out,
                                             const sylvite_tensor* input, int64_t dim,
                                             const sylvite_tensor* grad_input,
                                             const sylvite_logcumsumexp_options* options);

sylvite_status sylvite_logcumsumexp_backward_shape(const sylvite_tensor* grad_out,
                                                   const sylvite_tensor* input, int64_t dim,
                                                   sylvite_shape* grad_input,
                                                   const sylvite_logcumsumexp_options* options);

/* ---- linear_recurrence ---- */

typedef struct sylvite_linear_recurrence_options {
  size_t struct_size;
  /* h[-1], which is otherwise 0. It broadcasts to out's shape without `dim`, or with 1 there. */
  const sylvite_tensor* initial;
  int64_t reverse; /* h[t] follows from h[t + 1]. */
} sylvite_linear_recurrence_options;

/* h[t] = a[t] * h[t - 1] + b[t] along `dim` of `out`, whose shape `a` and `b` broadcast to. Where a
 * is 0, h is b whatever came before. The others have b's type or, if that is 16-bit, f32. */
sylvite_status sylvite_linear_recurrence(sylvite_context* context, const sylvite_tensor* a,
                                         const sylvite_tensor* b, int64_t dim,
                                         const sylvite_tensor* out,
                                         const sylvite_linear_recurrence_options* options);

sylvite_status sylvite_linear_recurrence_shape(const sylvite_tensor* a, const sylvite_tensor* b,
                                               int64_t dim, sylvite_shape* out,
                                               const sylvite_linear_recurrence_options* options);

/* The gradients, given the result `h` and its gradient. Any of the three may be null. b's has h's
 * shape, and the others their inputs'. All tensors have grad_out's type or, if that is 16-bit, f32.
 */
sylvite_status sylvite_linear_recurrence_backward(sylvite_context* context,
                                                  const sylvite_tensor* grad_out,
                                                  const sylvite_tensor* a, const sylvite_tensor* h,
                                                  int64_t dim, const sylvite_tensor* grad_a,
                                                  const sylvite_tensor* grad_b,
                                                  const sylvite_tensor* grad_initial,
                                                  const sylvite_linear_recurrence_options* options);

sylvite_status sylvite_linear_recurrence_backward_shape(
    const sylvite_tensor* grad_out, const sylvite_tensor* a, const sylvite_tensor* h, int64_t dim,
    sylvite_shape* grad_a, sylvite_shape* grad_b, sylvite_shape* grad_initial,
    const sylvite_linear_recurrence_options* options);

/* ---- selective_scan ---- */

/* Mamba's scan. Each channel of each sample has a state h of N numbers, from 1 to 256 of them:
 *
 *   d = delta[t] + delta_bias, through softplus if asked
 *   h = exp(d * A) * h + d * B[t] * u[t]
 *   out[t] = (dot(C[t], h) + D * u[t]) * silu(z[t])
 *
 * u, delta, z and out are (batch, channels, length), and A is (channels, N). B and C are (batch, N,
 * length), or (batch, groups, N, length) for equal groups of channels. All have u's type. If that
 * is 16-bit then A, D, delta_bias, the states and any output may be f32. */
typedef struct sylvite_selective_scan_options {
  size_t struct_size;
  const sylvite_tensor* D; /* (channels) */
  const sylvite_tensor* z;
  const sylvite_tensor* delta_bias;    /* (channels) */
  const sylvite_tensor* initial_state; /* (batch, channels, N). Otherwise zeros. */
  int64_t delta_softplus;
} sylvite_selective_scan_options;

/* `last_state` may be null. The shape function reports it as f32 beside a 16-bit u. */
sylvite_status sylvite_selective_scan(sylvite_context* context, const sylvite_tensor* u,
                                      const sylvite_tensor* delta, const sylvite_tensor* A,
                                      const sylvite_tensor* B, const sylvite_tensor* C,
                                      const sylvite_tensor* out, const sylvite_tensor* last_state,
                                      const sylvite_selective_scan_options* options);

sylvite_status sylvite_selective_scan_shape(const sylvite_tensor* u, const sylvite_tensor* delta,
                                            const sylvite_tensor* A, const sylvite_tensor* B,
                                            const sylvite_tensor* C, sylvite_shape* out,
                                            sylvite_shape* last_state,
                                            const sylvite_selective_scan_options* options);

/* Where to put each input's gradient, which has its shape. Any may be null. */
typedef struct sylvite_selective_scan_gradients {
  size_t struct_size;
  const sylvite_tensor *u, *delta, *A, *B, *C, *D, *z, *delta_bias, *initial_state;
} sylvite_selective_scan_gradients;

/* Where to report those. Any may be null. */
typedef struct sylvite_selective_scan_gradient_shapes {
  size_t struct_size;
  sylvite_shape *u, *delta, *A, *B, *C, *D, *z, *delta_bias, *initial_state;
} sylvite_selective_scan_gradient_shapes;

/* It works the states out again from the inputs. A null `grad_last_state` stands for zeros. */
sylvite_status sylvite_selective_scan_backward(sylvite_context* context,
                                               const sylvite_tensor* grad_out,
                                               const sylvite_tensor* grad_last_state,
                                               const sylvite_tensor* u, const sylvite_tensor* delta,
                                               const sylvite_tensor* A, const sylvite_tensor* B,
                                               const sylvite_tensor* C,
                                               const sylvite_selective_scan_gradients* gradients,
                                               const sylvite_selective_scan_options* options);

sylvite_status sylvite_selective_scan_backward_shape(
    const sylvite_tensor* grad_out, const sylvite_tensor* grad_last_state, const sylvite_tensor* u,
    const sylvite_tensor* delta, const sylvite_tensor* A, const sylvite_tensor* B,
    const sylvite_tensor* C, const sylvite_selective_scan_gradient_shapes* gradients,
    const sylvite_selective_scan_options* options);

/* ---- matmul ---- */

typedef struct sylvite_matmul_options {
  size_t struct_size;
  int32_t transpose_a; /* Swap the operand's last two dimensions. No effect on a 1-D operand. */
  int32_t transpose_b;
  int64_t allow_tf32; /* cuBLAS may round f32 operands to 10 bits of fraction. */
} sylvite_matmul_options;

/* out = a @ b, as numpy.matmul: batch dimensions broadcast, and a 1-D operand is a vector.
 * `a` and `b` have one type. `out` has that type or, from 16-bit operands, f32. From int8
 * operands it is int32. */
sylvite_status sylvite_matmul(sylvite_context* context, const sylvite_tensor* a,
                              const sylvite_tensor* b, const sylvite_tensor* out,
                              const sylvite_matmul_options* options);

sylvite_status sylvite_matmul_shape(const sylvite_tensor* a, const sylvite_tensor* b,
                                    sylvite_shape* out, const sylvite_matmul_options* options);

/* The gradients of a product, given `grad_out`, which has its shape and the operands' type. Either
 * gradient may be null. Each has its operand's shape, and its type or, from 16-bit operands, f32.
 */
sylvite_status sylvite_matmul_backward(sylvite_context* context, const sylvite_tensor* grad_out,
                                       const sylvite_tensor* a, const sylvite_tensor* b,
                                       const sylvite_tensor* grad_a, const sylvite_tensor* grad_b,
                                       const sylvite_matmul_options* options);

sylvite_status sylvite_matmul_backward_shape(const sylvite_tensor* grad_out,
                                             const sylvite_tensor* a, const sylvite_tensor* b,
                                             sylvite_shape* grad_a, sylvite_shape* grad_b,
                                             const sylvite_matmul_options* options);

/* ---- linear ---- */

enum {
  SYLVITE_ACTIVATION_NONE = 0,
  SYLVITE_ACTIVATION_RELU = 1,
  SYLVITE_ACTIVATION_GELU = 2, /* By erf. */
  SYLVITE_ACTIVATION_GELU_TANH = 3,
  SYLVITE_ACTIVATION_SILU = 4,
  SYLVITE_ACTIVATION_SIGMOID = 5
};

typedef struct sylvite_linear_options {
  size_t struct_size;
  const sylvite_tensor* bias;     /* (N) */
  const sylvite_tensor* residual; /* Broadcasts to out's shape. */
  int32_t activation;             /* SYLVITE_ACTIVATION_* */
  int32_t allow_tf32;             /* As for matmul. */
} sylvite_linear_options;

/* out = activation(input @ weight.T + bias) + residual, with one rounding. `input` is (..., K) and
 * `out` is (..., N). `weight` is (N, K) or, on the CPU, the bytes that sylvite_pack_linear wrote.
 * All others have the input's type. */
sylvite_status sylvite_linear(sylvite_context* context, const sylvite_tensor* input,
                              const sylvite_tensor* weight, const sylvite_tensor* out,
                              const sylvite_linear_options* options);

/* This reads no data, so a packed weight's N is unknown to it unless the bias tells. For a full
 * answer, give it the weight that sylvite_inspect_packed_linear describes. */
sylvite_status sylvite_linear_shape(const sylvite_tensor* input, const sylvite_tensor* weight,
                                    sylvite_shape* out, const sylvite_linear_options* options);

enum {
  SYLVITE_WEIGHT_FLOAT = 0, /* Loses nothing. For inputs of the weight's own type. */
  SYLVITE_WEIGHT_BF16 = 1,  /* For f32 inputs, which each call rounds to bf16. */
  SYLVITE_WEIGHT_INT8 = 2   /* For f32 inputs, whose rows each call quantises. */
};

typedef struct sylvite_pack_linear_options {
  size_t struct_size;
} sylvite_pack_linear_options;

/* Lays out an (N, K) weight on the CPU, in a SYLVITE_WEIGHT_* format, as 1-D uint8. Any processor
 * and any later release can use those bytes. They are fastest at a multiple of 64 in memory. */
sylvite_status sylvite_pack_linear(sylvite_context* context, const sylvite_tensor* weight,
                                   int32_t format, const sylvite_tensor* packed,
                                   const sylvite_pack_linear_options* options);

sylvite_status sylvite_pack_linear_shape(const sylvite_tensor* weight, int32_t format,
                                         sylvite_shape* packed,
                                         const sylvite_pack_linear_options* options);

/* The caller sets struct_size. */
typedef struct sylvite_packed_linear_info {
  size_t struct_size;
  sylvite_shape weight; /* (N, K), with the type of the inputs that it takes. */
  int64_t format;       /* SYLVITE_WEIGHT_* */
} sylvite_packed_linear_info;

/* Checks a packed weight as sylvite_linear does, and says what it holds. */
sylvite_status sylvite_inspect_packed_linear(const sylvite_tensor* packed,
                                             sylvite_packed_linear_info* info);

/* ---- layer_norm and softmax ----
 *
 * Both work along the last dimension. Their tensors of floats have one type, and `out` may be
 * exactly the input. */

typedef struct sylvite_layer_norm_options {
  size_t struct_size;
  const sylvite_tensor* weight;   /* (width) */
  const sylvite_tensor* bias;     /* (width) */
  const sylvite_tensor* residual; /* Broadcasts to the input's shape. `out` may be exactly this. */
  int32_t rms;                    /* Subtract no mean. */
  int32_t has_eps;                /* Without it, eps is 1e-5. */
  double eps;
} sylvite_layer_norm_options;

/* With x = input + residual: out = (x - mean(x)) / sqrt(variance(x) + eps) * weight + bias. */
sylvite_status sylvite_layer_norm(sylvite_context* context, const sylvite_tensor* input,
                                  const sylvite_tensor* out,
                                  const sylvite_layer_norm_options* options);

sylvite_status sylvite_layer_norm_shape(const sylvite_tensor* input, sylvite_shape* out,
                                        const sylvite_layer_norm_options* options);

typedef struct sylvite_softmax_options {
  size_t struct_size;
  /* Integers from 0 to the width, which broadcast to the input's other dimensions. A row's entries
   * from its length on are not read, and give 0. */
  const sylvite_tensor* lengths;
  int64_t has_scale; /* Without it, scale is 1. */
  double scale;
} sylvite_softmax_options;

/* out = exp(scale * input) / sum(exp(scale * input)). A row of nothing but -inf gives zeros. */
sylvite_status sylvite_softmax(sylvite_context* context, const sylvite_tensor* input,
                               const sylvite_tensor* out, const sylvite_softmax_options* options);

sylvite_status sylvite_softmax_shape(const sylvite_tensor* input, sylvite_shape* out,
                                     const sylvite_softmax_options* options);

#ifdef __cplusplus
}
#endif

#endif /* SYLVITE_SYLVITE_H_ */
