// softmax: its entry points, and the steps that serve both the CPU and CUDA.
#include "tables/softmax.h"

#include <cmath>

#include "runtime/context/call.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/rows/lengths.h"
#include "runtime/rows/row_pass.h"
#include "runtime/staging/zeros.h"

namespace sylvite::runtime {

namespace {

enum Position : std::uint8_t { kInput, kLengths, kOut };
using Pass = RowPass<3>;
using SoftmaxKernel = decltype(softmax_kernels)::value_type;

// `T` is Shape or Tensor.
template <class T>
struct Arguments {
  Arguments(const sylvite_tensor* given_input, const sylvite_softmax_options* given_options)
      : options(read_options(given_options)),
        input("input", given_input),
        lengths(read_optional<T>("lengths", options.lengths)),
        scale(options.has_scale != 0 ? options.scale : 1) {
    constexpr double kLargestScale = 1e38;  // The kernel's multiple of it is still an f32.
    check_rows(input);
    if (lengths) {
      check_index(lengths->name, lengths->type);
      check_broadcasts_to(*lengths, Sizes(input.sizes.begin(), input.sizes.end() - 1));
    }
    if (std::isnan(scale) || std::abs(scale) > kLargestScale) {
      invalid("scale is ", scale, ", but it must be from ", -kLargestScale, " to ", kLargestScale);
    }
  }

  sylvite_softmax_options options;
  T input;
  std::optional<T> lengths;
  double scale;
};

// Rows that are all as long as the pass has columns.
void run_on_cpu(Worker& worker, const SoftmaxKernel& kernel, Pass rows, double scale) {
  std::optional<StandIn> input, out;
  if (rows.needs_copy(kInput)) rows.stage(input, worker, kInput);
  if (rows.needs_copy(kOut)) rows.stage(out, worker, kOut);
  worker.run(kernel.run, rows.buffer(kInput), input ? 0 : rows.to_next_band(), rows.to_output(),
             KernelBuffer({rows.tensors[kInput].data, i32}, {{1, 0}, {1, 0}, {1, 0}}), false, scale,
             rows.buffer(kOut));
  if (out) out->write_back(worker);
}

// Neighbours of one length go to the kernel together.
void run_by_lengths(Worker& worker, const SoftmaxKernel& kernel, const Pass& band, double scale) {
  const Loop<3>& rows = band.rows[0];
  const auto length_of = [&](std::int64_t row) {
    return band.tensors[kLengths].as<std::int32_t>()[rows.at(row)[kLengths]];
  };
  for (std::int64_t first = 0, end = 0; first < rows.extent; first = end) {
    const std::int64_t length = length_of(first);
    while (end < rows.extent && length_of(end) == length) ++end;
    const Pass some{band.tensors + rows.at(first),
                    {length, band.columns.strides},
                    {{end - first, rows.strides}}};
    if (length > 0) run_on_cpu(worker, kernel, some, scale);
    if (length == band.columns.extent) continue;
    write_zeros(worker, some.tensors[kOut] + band.columns.at(length)[kOut],
                {{band.columns.extent - length, {band.columns.strides[kOut]}},
                 {end - first, {rows.strides[kOut]}}});
  }
}

const char* softmax_cpu(Worker& leader, const Pass& pass, const Arguments<Tensor>& given,
                        bool in_place) {
  const SoftmaxKernel& kernel =
      find_row_kernel(softmax_kernels, leader.target, given.input.type, pass.columns.extent);
  for_each_band(leader, pass, in_place, [&](Worker& worker, const Pass& band) {
    if (given.lengths) return run_by_lengths(worker, kernel, band, given.scale);
    run_on_cpu(worker, kernel, band, given.scale);
  });
  return kernel.name;
}

const char* softmax_cuda(Worker& worker, Pass pass, const Arguments<Tensor>& given) {
  std::optional<StandIn> input, out;
  if (!pass.columns.fits_kernel()) {
    pass.stage(input, worker, kInput);
    pass.stage(out, worker, kOut);
  }
  const SoftmaxKernel& kernel = find_row_kernel(softmax_kernels, worker.target,
                                                pass.tensors[kInput].type, pass.columns.extent);
  for_each_launch(pass, [&](const Pass& launch) {
    const auto along = [&](int d) { return launch.along(launch.rows[d], kLengths); };
    worker.run(kernel.run, launch.buffer(kInput), 0, 0,
               KernelBuffer({launch.tensors[kLengths].data, i32}, {along(0), along(1), along(2)}),
               given.lengths.has_value(), given.scale, launch.buffer(kOut));
  });
  if (out) out->write_back(worker);
  return kernel.name;
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_softmax(sylvite_context* context, const sylvite_tensor* input,
                               const sylvite_tensor* out, const sylvite_softmax_options* options) {
  return run_operator("softmax", context, [&](Call& call) {
    const Arguments<Tensor> given(input, options);
    const Tensor result("out", out);
    check_type_of(result, given.input);
    check_sizes(result, given.input.sizes);
    const bool in_place = is_exactly(result, given.input);
    check_disjoint({result}, {in_place ? MaybeTensor() : given.input, given.lengths});
    call.check_devices({given.input, given.lengths, result});
    if (result.empty()) return;

    Worker& worker = call.worker();
    std::optional<CheckedLengths> lengths;
    if (given.lengths) lengths.emplace(worker, *given.lengths, result.sizes[result.rank() - 1]);
    const Tensor unread("lengths", given.input.elements(), {}, {});
    const Pass pass =
        Pass::over({&given.input, lengths ? &lengths->as_column() : &unread, &result});
    call.report_kernel(call.on_cuda() ? softmax_cuda(worker, pass, given)
                                      : softmax_cpu(worker, pass, given, in_place));
  });
}

sylvite_status sylvite_softmax_shape(const sylvite_tensor* input, sylvite_shape* out,
                                     const sylvite_softmax_options* options) {
  return guarded("softmax", [&] {
    const Arguments<Shape> given(input, options);
    required("out", out) = to_api(given.input.type, given.input.sizes);
  });
}
