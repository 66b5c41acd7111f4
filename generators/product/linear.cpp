// linear's CPU kernel, for a weight in panels. The runtime takes a long sum in slices, and asks for
// the epilogue only with the last.
#include "generators/product/linear.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "generators/product/activation.h"
#include "generators/product/panels.h"
#include "protocol/linear.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using protocol::kPanelColumns, protocol::kStripColumns, protocol::LinearForm;

class LinearGenerator : public PlainGenerator<LinearGenerator> {
 public:
  Input<Buffer<void, 2>> a{"a"};            // (k, row), padded with zeros to whole words.
  Input<Buffer<void, 4>> panels{"panels"};  // (member, column, step, panel)
  Input<int> steps{"steps"};                // May be 0, which no buffer's extent can.
  // Only int8 reads these three. The second is what the offset in the weight's codes adds to a sum.
  Input<Buffer<float, 1>> row_scales{"row_scales"};
  Input<Buffer<int32_t, 1>> row_excess{"row_excess"};
  Input<Buffer<float, 1>> column_scales{"column_scales"};
  Input<Buffer<void, 2>> addend{"addend"};  // The sums so far. May be the output.
  Input<Buffer<void, 1>> bias{"bias"};
  Input<int> activation{"activation"};
  Input<Buffer<void, 2>> residual{"residual"};
  Output<Buffer<void, 2>> output{"output"};

  void configure() {
    const int word_bits = type.value().bits(), member_bits = word_bits / word().group;
    const bool is_plain = kind() == LinearForm::plain;
    panels.set_type(is_plain ? type.value() : UInt(member_bits));
    a.set_type(protocol::is_int8(kind()) ? Int(member_bits)
                                         : (word().group == 1 ? type.value() : UInt(member_bits)));
    addend.set_type(type);
    bias.set_type(type);
    residual.set_type(type);
    output.set_type(type);
  }

  void generate() {
    start_at_zero(a, panels, row_scales, row_excess, column_scales, addend, bias, residual);
    panels.dim(0).set_extent(word().group);
    panels.dim(1).set_extent(kPanelColumns).set_stride(word().group);
    panels.dim(2).set_stride(kPanelColumns * word().group);

    sums_(column_, row_, strip_) = undef(protocol::is_int8(kind()) ? Int(32) : type.value());
    const std::vector<RowCover> covers = row_covers();
    for (const RowCover& cover : covers) multiply(cover, &cover == &covers.front());

    Func activated("activated");
    activated(column_, row_) = activate(finished_sum(), activation);
    output(column_, row_) = activated(column_, row_) + residual(column_, row_);
    start_at_zero(output);

    LinearStages stages{sums_, activated, output, activation};
    schedule_cpu(stages, tile().lanes);
    prefetch_next_strip(ImageParam(panels), covers.front().tiles, tile(), get_pipeline());
    if (get_target().arch == Target::ARM) schedule_cpu_without_masks(get_pipeline());
  }

 private:
  [[nodiscard]] LinearForm kind() const {
    return std::map<std::string, LinearForm>{{"", LinearForm::plain},
                                             {"bf16_halves", LinearForm::bf16_halves},
                                             {"bf16_pairs", LinearForm::bf16_pairs},
                                             {"int8_halves", LinearForm::int8_halves},
                                             {"int8_quads", LinearForm::int8_quads}}
        .at(form);
  }
  [[nodiscard]] WordShape word() const {
    const int group = protocol::group_size(kind());
    return {group, protocol::terms_in_word(kind()) / group};
  }
  // Codes are stored with 128 added. Arm takes that from each code, and x86 from the sum.
  [[nodiscard]] bool takes_signed_codes() const {
    return kind() == LinearForm::int8_quads && !has_offset_fours(get_target());
  }
  Expr rows() { return addend.dim(1).extent(); }
  Expr columns() { return addend.dim(0).extent(); }

  // Whole tiles, a last one of each lower height, and the tiles of a call that has few columns.
  std::vector<RowCover> row_covers() {
    const Tile usual = tile();
    const int registers = usual.rows * usual.vectors;
    const Expr is_narrow = columns() <= protocol::kMostNarrowColumns;
    const Expr whole_tiles = rows() / usual.rows;
    std::vector<RowCover> covers = {{usual, 0, select(is_narrow, 0, whole_tiles), kStripColumns}};
    for (int height = 1; height < usual.rows; ++height) {
      // A lower tile is wider, so that it has enough sums in flight to hide their latency.
      const int vectors =
          std::min<int>(std::bit_floor<unsigned>(registers / height), kStripColumns / usual.lanes);
      covers.push_back({{height, vectors, usual.lanes},
                        whole_tiles * usual.rows,
                        select(!is_narrow && rows() % usual.rows == height, 1, 0),
                        kStripColumns});
    }
    const int vectors = std::min(usual.vectors, kPanelColumns / usual.lanes);
    const int height = std::min(registers / vectors, 8);
    covers.push_back(
        {{height, vectors, usual.lanes},
         0,
         select(is_narrow, (rows() + height - 1) / height, 0),
         (min(columns(), kStripColumns) + kPanelColumns - 1) / kPanelColumns * kPanelColumns});
    return covers;
  }

  // As the engine multiplies it. Only Halide's own bfloat type is matched to the instruction.
  Expr widened(const Expr& member) {
    if (kind() == LinearForm::bf16_pairs) return cast<float>(reinterpret(BFloat(16), member));
    return protocol::is_int8(kind()) ? cast<int32_t>(member) : member;
  }

  Expr weight(const Expr& column, const Expr& k, const Expr& panel) {
    const auto [group, halves] = word();
    const Expr step = unsafe_promise_clamped(k / (group * halves), 0, panels.dim(2).max());
    const Expr stored = panels(k % group, column, step, clamp(panel, 0, panels.dim(3).max()));
    const Expr is_low = k / group % 2 == 0;
    if (kind() == LinearForm::bf16_halves) {
      return reinterpret<float>(select(is_low, stored << 16, stored & Expr(0xffff0000U)));
    }
    if (takes_signed_codes()) return widened(reinterpret<int8_t>(stored ^ 128));
    if (kind() != LinearForm::int8_halves) return widened(stored);
    return widened(reinterpret<int16_t>(select(is_low, stored & 0xff, stored >> 8)));
  }

  void multiply(const RowCover& cover, bool is_usual) {
    const Var k("k"), m("m"), each_tile("each_tile"), piece("piece");
    const int height = cover.tile.rows;
    const Expr row = min(cover.first_row + each_tile * height + m, a.dim(1).max());
    const Func left = lambda(k, m, each_tile, strip_, widened(promised_read(a, {k, row})));

    // The engine's panels are the weight's, or pieces of them if a tile is narrower.
    const int width = std::min(cover.tile.columns(), kPanelColumns), pieces = kPanelColumns / width;
    const Expr panel = strip_ * (kStripColumns / kPanelColumns) + piece / pieces;
    const Func right = lambda(column_, k, piece, each_tile, strip_,
                              weight(piece % pieces * width + column_, k, panel));

    const Func zeros = lambda(column_, m, each_tile, strip_, constant(sums_.type(), 0));
    Matmul s = matmul_by_panels(left, right, width, zeros, steps * protocol::terms_in_word(kind()));
    const RDom at(0, cover.columns, 0, height, 0, cover.tiles);
    const Expr own_row = unsafe_promise_clamped(cover.first_row + at.z * height + at.y, 0,
                                                protocol::kMostLinearRows - 1);
    sums_(at.x, own_row, strip_) = s.result(at.x, at.y, at.z, strip_);
    schedule_cpu_tiles(s, Consumer::updating(sums_, {at.x, at.y, at.z, strip_}), cover.tile, word(),
                       is_usual);
  }

  Expr finished_sum() {
    const auto at_column = [&](const ImageParam& buffer, std::vector<Expr> at) {
      at[0] = unsafe_promise_clamped(at[0], 0, buffer.dim(0).max());
      return masked_load(column_ < columns(), read_directly(buffer, at));
    };
    Expr sum = sums_(column_ % kStripColumns, row_, column_ / kStripColumns);
    if (protocol::is_int8(kind())) {
      const Expr of_codes = cast<float>(takes_signed_codes() ? sum : sum - row_excess(row_));
      sum = exact_mul(exact_mul(of_codes, at_column(column_scales, {column_})), row_scales(row_));
    }
    return exact_add(exact_add(at_column(addend, {column_, row_}), sum),
                     at_column(bias, {column_}));
  }

  Var column_{"column"}, row_{"row"}, strip_{"strip"};
  Func sums_{"sums"};
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::LinearGenerator, linear)
