// The entry points that write and inspect packed weights.
#include "runtime/context/call.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/linear/packed_weight.h"
#include "runtime/staging/convert.h"

namespace sylvite::runtime {

namespace {

PackedWeight describe(const Shape& weight, std::int32_t format,
                      const sylvite_pack_linear_options* options) {
  read_options(options);
  if (format < SYLVITE_WEIGHT_FLOAT || format > SYLVITE_WEIGHT_INT8) {
    invalid("format is ", format, ", but it must be one of SYLVITE_WEIGHT_*");
  }
  check_float(weight.name, weight.type);
  check_rank(weight, 2);
  const bool keeps_type = format == SYLVITE_WEIGHT_FLOAT;
  if (!keeps_type && weight.type == f64) {
    unsupported("weight is f64, but only f16, bf16 and f32 can be packed as bf16 or int8");
  }
  return {static_cast<WeightFormat>(format), keeps_type ? weight.type : f32, weight.sizes[0],
          weight.sizes[1]};
}

Sizes sizes_of(const PackedWeight& packed) {
  if (!is_number(packed.columns) || !is_number(packed.depth)) return {kUnknownSize};
  if (packed.stored_bytes() > kMaxExtent) {
    unsupported("weight has shape (", packed.columns, ", ", packed.depth,
                "), but the limit on a packed weight is ", kMaxExtent,
                " bytes: pack its rows in parts");
  }
  return {static_cast<std::int64_t>(packed.stored_bytes())};
}

void check_bytes(const Shape& packed) {
  if (packed.type != u8) invalid(packed.name, " is ", packed.type, ", but it must be uint8");
  check_rank(packed, 1);
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_pack_linear(sylvite_context* context, const sylvite_tensor* weight,
                                   int32_t format, const sylvite_tensor* packed,
                                   const sylvite_pack_linear_options* options) {
  return run_operator("pack_linear", context, [&](Call& call) {
    const Tensor from("weight", weight);
    PackedWeight to = describe(from, format, options);
    const Sizes sizes = sizes_of(to);
    const Tensor bytes("packed", packed);
    check_bytes(bytes);
    check_sizes(bytes, sizes);
    check_disjoint({bytes}, {from});
    call.check_devices({from, bytes});
    if (call.on_cuda()) unsupported("packed weights are for the CPU, but the context is for CUDA");

    Worker& leader = call.worker();
    leader.expect_work(static_cast<double>(from.count) / 4);
    const std::int64_t stride = bytes.strides[0];
    const Elements body = bytes.elements() + PackedWeight::kHeaderBytes * stride;
    const Lease stand_in(leader.scratch, u8, to.is_addressable(bytes) ? 0 : to.body_bytes());
    to.write_header(bytes.elements(), stride);
    to.place_body(stand_in.data != nullptr ? stand_in.data : body.data);
    pack_body(leader, {from.elements(), {to.columns, from.strides[0]}, {to.depth, from.strides[1]}},
              to);
    if (stand_in.data != nullptr) convert(leader, stand_in, body, {{to.body_bytes(), {1, stride}}});
  });
}

sylvite_status sylvite_pack_linear_shape(const sylvite_tensor* weight, int32_t format,
                                         sylvite_shape* packed,
                                         const sylvite_pack_linear_options* options) {
  return guarded("pack_linear", [&] {
    const Sizes sizes = sizes_of(describe(Shape("weight", weight), format, options));
    required("packed", packed) = to_api(u8, sizes);
  });
}

sylvite_status sylvite_inspect_packed_linear(const sylvite_tensor* packed,
                                             sylvite_packed_linear_info* info) {
  return guarded("inspect_packed_linear", [&] {
    const Tensor bytes("packed", packed);
    check_bytes(bytes);
    if (bytes.device.is_cuda()) {
      unsupported("packed is on ", bytes.device, ", but packed weights are for the CPU");
    }
    const PackedWeight weight = PackedWeight::from_header(bytes);
    write_results("info", info,
                  {.weight = to_api(weight.input_type, {weight.columns, weight.depth}),
                   .format = static_cast<std::int64_t>(weight.format)});
  });
}
