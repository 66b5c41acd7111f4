// pack_table and unpack_table: their entry points, and the steps that serve both the CPU and CUDA.
#include <algorithm>

#include "runtime/bag/table_format.h"
#include "runtime/context/call.h"
#include "runtime/core/index_faults.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/cuda/gpu.h"
#include "runtime/staging/plane.h"
#include "tables/pack_codes.h"
#include "tables/pack_ranges.h"
#include "tables/pack_report.h"
#include "tables/unpack.h"

namespace sylvite::runtime {

namespace {

TableFormat read_quantised_format(std::int32_t format, const sylvite_table_options* options) {
  read_options(options);
  const TableFormat result = read_format("format", format);
  if (!result.is_quantised())
    invalid("format is ", format, ", but it must be one of SYLVITE_TABLE_ROWWISE_*");
  return result;
}

void check_result(const Call& call, const Tensor& result, const Shape& expected,
                  const Tensor& source) {
  if (result.type != expected.type)
    invalid(result.name, " is ", result.type, ", but it must be ", expected.type);
  check_sizes(result, expected.sizes);
  call.check_devices({source, result});
  check_disjoint({result}, {source});
}

// Some rows of a matrix.
struct Rows {
  const Plane& matrix;
  std::int64_t first, count;

  [[nodiscard]] Elements start() const { return matrix.first() + first * matrix.outer().stride; }
  [[nodiscard]] KernelBuffer buffer(std::int64_t columns) const {
    return {start(), {{columns, matrix.inner().stride}, {count, matrix.outer().stride}}};
  }
  [[nodiscard]] KernelBuffer buffer() const { return buffer(matrix.inner().extent); }
};

// Calls visit(worker, first, count) for as many rows as stay in a CPU's cache, or fit one launch.
template <class Visit>
void in_bands(Worker& leader, const Shape& weight, Visit visit) {
  const std::int64_t rows = weight.sizes[0];
  const std::int64_t elements = leader.on_cuda() ? 1 << 28 : 1 << 15;
  const std::int64_t band = ceil_div(elements, weight.sizes[1] + 16);
  leader.expect_work(static_cast<double>(rows) * static_cast<double>(weight.sizes[1] + 16) / 2);
  leader.parallel_for(ceil_div(rows, band), [&](Worker& worker, std::int64_t i) {
    visit(worker, i * band, std::min(band, rows - i * band));
  });
}

void report_any(Worker& worker, Elements faults, const Rows& rows, TableFormat format) {
  if (worker.on_cuda()) {
    const cuda::FaultRecord& record = worker.gpu->fault_record();
    return worker.run(pack_report_kernels.front().run, static_cast<int>(cuda::Culprit::pack_table),
                      rows.first, format.code_bits, KernelBuffer(faults, {{rows.count, 1}}),
                      record.first_word(), record.whole());
  }
  for (std::int64_t row = 0; row < rows.count; ++row) {
    if (faults.as<std::int32_t>()[row] != 0)
      report_unpackable_row(rows.first + row, format.code_bits);
  }
}

void pack_rows(Worker& worker, const Rows& from, const Rows& to, TableFormat format,
               const auto& to_codes) {
  const std::int64_t count = from.count;
  const Lease trailers(worker.scratch, {SYLVITE_UINT, 64}, count);
  const Lease floats(worker.scratch, f32, 2 * count);
  const Lease faults(worker.scratch, i32, count);
  KernelBuffer bias(floats, {{count, 1}});
  KernelBuffer inverse(floats + count, {{count, 1}});

  const std::int64_t width = from.matrix.inner().extent;
  const DType type = to_codes.input;
  worker.run(find_kernel(pack_ranges_kernels, worker.target, {.input = type}).run,
             width > 0 ? from.buffer() : from.matrix.buffer_or(floats.data), width,
             format.code_bits, bias, inverse, KernelBuffer(trailers, {{count, 1}}),
             KernelBuffer(faults, {{count, 1}}));
  report_any(worker, faults, from, format);

  const std::int64_t code_bytes = to.matrix.inner().extent - format.trailer_bytes();
  if (width > 0) worker.run(to_codes.run, from.buffer(), bias, inverse, to.buffer(code_bytes));
  const std::int64_t stride = to.matrix.inner().stride;
  convert(worker, {trailers.data, u8}, to.start() + code_bytes * stride,
          {{format.trailer_bytes(), {1, stride}}, {count, {8, to.matrix.outer().stride}}});
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_pack_table(sylvite_context* context, const sylvite_tensor* weight,
                                  int32_t format, const sylvite_tensor* packed,
                                  const sylvite_table_options* options) {
  return run_operator("pack_table", context, [&](Call& call) {
    const TableFormat wanted = read_quantised_format(format, options);
    const Tensor table("weight", weight);
    const Shape expected = packed_shape(table, wanted);
    const Tensor result("packed", packed);
    check_result(call, result, expected, table);
    if (result.empty()) return;

    Worker& leader = call.worker();
    const Plane from(leader, table, StandIn::For::input);
    const Plane to(leader, result, StandIn::For::output);
    const DType type = from.first().type;
    const auto& kernel =
        find_kernel(pack_codes_kernels, leader.target, {.form = wanted.form(), .input = type});
    call.report_kernel(kernel.name);
    in_bands(leader, table, [&](Worker& worker, std::int64_t first, std::int64_t count) {
      pack_rows(worker, {from, first, count}, {to, first, count}, wanted, kernel);
    });
    to.write_back(leader);
  });
}

sylvite_status sylvite_pack_table_shape(const sylvite_tensor* weight, int32_t format,
                                        sylvite_shape* packed,
                                        const sylvite_table_options* options) {
  return guarded("pack_table", [&] {
    const TableFormat wanted = read_quantised_format(format, options);
    const Shape result = packed_shape(Shape("weight", weight), wanted);
    required("packed", packed) = to_api(result.type, result.sizes);
  });
}

sylvite_status sylvite_unpack_table(sylvite_context* context, const sylvite_tensor* packed,
                                    int32_t format, const sylvite_tensor* weight,
                                    const sylvite_table_options* options) {
  return run_operator("unpack_table", context, [&](Call& call) {
    const TableFormat stored = read_quantised_format(format, options);
    const Tensor table("packed", packed);
    const Shape expected = unpacked_shape(table, stored);
    const Tensor result("weight", weight);
    check_result(call, result, expected, table);
    if (result.empty()) return;

    Worker& leader = call.worker();
    const Plane from(leader, table, StandIn::For::input);
    const Plane to(leader, result, StandIn::For::output);
    const auto& kernel =
        find_kernel(unpack_kernels, leader.target, {.form = stored.form(), .input = u8});
    call.report_kernel(kernel.name);
    in_bands(leader, result, [&](Worker& worker, std::int64_t first, std::int64_t count) {
      worker.run(kernel.run, Rows{from, first, count}.buffer(), Rows{to, first, count}.buffer());
    });
    to.write_back(leader);
  });
}

sylvite_status sylvite_unpack_table_shape(const sylvite_tensor* packed, int32_t format,
                                          sylvite_shape* weight,
                                          const sylvite_table_options* options) {
  return guarded("unpack_table", [&] {
    const TableFormat stored = read_quantised_format(format, options);
    const Shape result = unpacked_shape(Shape("packed", packed), stored);
    required("weight", weight) = to_api(result.type, result.sizes);
  });
}
