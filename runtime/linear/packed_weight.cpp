#include "runtime/linear/packed_weight.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "runtime/core/error.h"
#include "runtime/linear/row_codes.h"
#include "runtime/staging/convert.h"

namespace sylvite::runtime {

namespace {

using protocol::kPanelColumns;

constexpr std::array kMagic = {'S', 'Y', 'L', 'V', 'L', 'I', 'N', '\0'};
constexpr std::uint32_t kVersion = 1;

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version, format;
  std::uint32_t type_code, type_bits;  // Of the input.
  std::int64_t columns, depth;
  std::array<std::uint64_t, 3> zeros;
};
using HeaderBytes = std::array<std::byte, PackedWeight::kHeaderBytes>;
static_assert(std::endian::native == std::endian::little);

// Of a header that has the right version.
bool is_sound(const Header& h) {
  const DType type{static_cast<std::uint8_t>(h.type_code), static_cast<std::uint8_t>(h.type_bits)};
  return h.format <= SYLVITE_WEIGHT_INT8 && (h.type_code | h.type_bits) <= UINT8_MAX &&
         (h.format == SYLVITE_WEIGHT_FLOAT ? is_float(type) : type == f32) &&
         std::min(h.columns, h.depth) >= 0 && std::max(h.columns, h.depth) <= kMaxExtent &&
         std::ranges::count(h.zeros, 0) == std::ssize(h.zeros);
}

void copy_rows(Worker& worker, const PlainWeight& from, Elements to, std::int64_t row_stride) {
  convert(worker, from.first, to,
          {{from.depth.extent, {from.depth.stride, 1}},
           {from.columns.extent, {from.columns.stride, row_stride}}});
}

// `words` has a row of words for each of the panel's columns.
void transpose_into(Worker& worker, const PlainWeight& words, Elements panel) {
  convert(worker, words.first, panel,
          {{words.columns.extent, {words.columns.stride, 1}},
           {words.depth.extent, {words.depth.stride, kPanelColumns}}});
}

// Makes each row's words in scratch. `from` is f32 in dense rows or, for bf16, any f32 or bf16.
void pack_words(Worker& worker, const PlainWeight& from, const PackedWeight& to, float* scales,
                Elements panel) {
  const std::int64_t rows = from.columns.extent;
  const std::int64_t stride = round_up(to.depth, protocol::kCodeRun);
  const Lease terms(worker.scratch, to.format == WeightFormat::int8 ? i8 : bf16, rows * stride);
  if (to.format == WeightFormat::int8) {
    RowCodes codes(worker, from.first, from.columns, to.depth);
    codes.write(worker, 0, to.depth, terms, protocol::kWeightCodeOffset);
    std::copy_n(codes.scales.begin(), rows, scales);
  } else {
    for (std::int64_t row = 0; row < rows; ++row) {
      terms.as<std::uint16_t>()[row * stride + 2 * to.steps() - 1] = 0;
    }
    copy_rows(worker, from, terms, stride);
  }
  transpose_into(worker, {{terms.data, f32}, {rows, stride / to.terms_in_word()}, {to.steps(), 1}},
                 panel);
}

void pack_panel(Worker& worker, PlainWeight from, const PackedWeight& to, std::int64_t number) {
  const std::int64_t first = number * kPanelColumns;
  const Elements panel{to.first_panel + number * to.panel_bytes(), to.word_type()};
  float* const scales = to.scales != nullptr ? to.scales + first : nullptr;
  from.columns.extent = std::min<std::int64_t>(kPanelColumns, to.columns - first);
  if (scales != nullptr) {
    std::fill_n(scales, kPanelColumns, 0.0F);
    std::fill_n(scales, from.columns.extent, protocol::kLeastRowSize / protocol::kLargestCode);
  }
  if (to.depth == 0) return;
  from.first = from.first + first * from.columns.stride;
  if (from.columns.extent < kPanelColumns) std::memset(panel.data, 0, to.panel_bytes());
  if (to.format == WeightFormat::floats) return transpose_into(worker, from, panel);
  if (to.format == WeightFormat::bf16 && from.first.type != f16) {
    return pack_words(worker, from, to, scales, panel);
  }
  const Lease wide(worker.scratch, f32, from.columns.extent * to.depth);
  copy_rows(worker, from, wide, to.depth);
  pack_words(worker, {wide, {from.columns.extent, to.depth}, {to.depth, 1}}, to, scales, panel);
}

}  // namespace

PackedWeight PackedWeight::from_header(const Tensor& bytes) {
  if (bytes.count < kHeaderBytes) {
    invalid(bytes.name, " has ", bytes.count, " bytes, but a packed weight's header alone has ",
            kHeaderBytes);
  }
  HeaderBytes copy;
  for (std::int64_t i = 0; i < kHeaderBytes; ++i) copy[i] = bytes.data[i * bytes.strides[0]];
  const auto header = std::bit_cast<Header>(copy);
  if (header.magic != kMagic) {
    invalid(bytes.name, " is uint8, but it does not start as pack_linear's results do");
  }
  if (header.version > kVersion) {
    unsupported(bytes.name, " is packed in version ", header.version,
                " of the format, but Sylvite ", sylvite_version(), " reads up to version ",
                kVersion);
  }
  if (header.version == 0 || !is_sound(header)) invalid(bytes.name, " has a damaged header");
  const PackedWeight weight{
      static_cast<WeightFormat>(header.format),
      {static_cast<std::uint8_t>(header.type_code), static_cast<std::uint8_t>(header.type_bits)},
      header.columns,
      header.depth};
  if (const double needed = weight.stored_bytes(); needed != static_cast<double>(bytes.count)) {
    invalid(bytes.name, " has ", bytes.count, " bytes, but that is too ",
            needed > static_cast<double>(bytes.count) ? "few" : "many", " for the (",
            weight.columns, ", ", weight.depth, ") weight that its header describes");
  }
  return weight;
}

void PackedWeight::write_header(Elements bytes, std::int64_t stride) const {
  const auto header =
      std::bit_cast<HeaderBytes>(Header{kMagic, kVersion, static_cast<std::uint32_t>(format),
                                        input_type.code, input_type.bits, columns, depth});
  for (std::int64_t i = 0; i < kHeaderBytes; ++i) bytes.data[i * stride] = header[i];
}

double PackedWeight::stored_bytes() const {
  const std::int64_t each = panel_bytes() + (format == WeightFormat::int8 ? step_bytes() : 0);
  return kHeaderBytes + static_cast<double>(panels()) * static_cast<double>(each);
}

std::int64_t PackedWeight::body_bytes() const {
  return static_cast<std::int64_t>(stored_bytes()) - kHeaderBytes;
}

bool PackedWeight::is_addressable(const Tensor& bytes) const {
  return bytes.strides[0] == 1 &&
         reinterpret_cast<std::uintptr_t>(bytes.data) % word_type().bytes() == 0;
}

void PackedWeight::place_body(std::byte* body) {
  const bool has_scales = format == WeightFormat::int8;
  scales = has_scales ? reinterpret_cast<float*>(body) : nullptr;
  first_panel = body + (has_scales ? panels() * step_bytes() : 0);
}

void pack_body(Worker& leader, const PlainWeight& from, const PackedWeight& to) {
  if (to.body_bytes() == 0) return;
  leader.parallel_for(to.panels(), [&](Worker& worker, std::int64_t number) {
    pack_panel(worker, from, to, number);
  });
}

}  // namespace sylvite::runtime
