#include "runtime/bag/table_format.h"

#include "runtime/core/error.h"

namespace sylvite::runtime {

namespace {

std::int64_t within_limit(const Shape& table, std::int64_t size, const char* what) {
  if (size > kMaxExtent) {
    unsupported(table.name, " has shape ", table.sizes, ", so a row would have ", size, what,
                ", but the limit is ", kMaxExtent);
  }
  return size;
}

}  // namespace

TableFormat read_format(const char* name, std::int32_t format) {
  if (format < SYLVITE_TABLE_FLOAT || format > SYLVITE_TABLE_ROWWISE_4BIT) {
    invalid(name, " is ", format, ", but it must be one of SYLVITE_TABLE_*");
  }
  return {format == SYLVITE_TABLE_FLOAT ? 0 : (format == SYLVITE_TABLE_ROWWISE_8BIT ? 8 : 4)};
}

Shape unpacked_shape(const Shape& table, TableFormat format) {
  if (!format.is_quantised()) {
    if (table.type == u8) {
      unsupported(table.name,
                  " is uint8, but it must be f16, bf16, f32 or f64, unless table_format names a "
                  "quantised format");
    }
    check_float(table.name, table.type);
    check_rank(table, 2);
    return table;
  }
  if (table.type != u8)
    invalid(table.name, " is ", table.type, ", but a quantised table must be uint8");
  check_rank(table, 2);
  const std::int64_t bytes = table.sizes[1];
  if (is_number(bytes) && bytes < format.trailer_bytes()) {
    invalid(table.name, " has rows of ", bytes, " bytes, but with ", format.code_bits,
            "-bit codes the scale and bias alone take ", format.trailer_bytes());
  }
  const std::int64_t width =
      !is_number(bytes) ? kUnknownSize : (bytes - format.trailer_bytes()) * 8 / format.code_bits;
  return {"the unpacked table", f32, {table.sizes[0], within_limit(table, width, " columns")}};
}

Shape packed_shape(const Shape& weight, TableFormat format) {
  if (!is_float(weight.type) || weight.type == f64) {
    unsupported(weight.name, " is ", weight.type, ", but it must be f16, bf16 or f32");
  }
  check_rank(weight, 2);
  const std::int64_t width = weight.sizes[1];
  if (is_number(width) && width * format.code_bits % 8 != 0) {
    invalid(weight.name, " has width ", width, ", but for 4-bit codes it must be even");
  }
  const std::int64_t bytes =
      !is_number(width) ? kUnknownSize : width * format.code_bits / 8 + format.trailer_bytes();
  return {"packed", u8, {weight.sizes[0], within_limit(weight, bytes, " bytes")}};
}

}  // namespace sylvite::runtime
