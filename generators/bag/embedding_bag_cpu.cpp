// The bag's CPU kernels. The runtime has dropped the padding, and rounds most 16-bit results
// itself.
#include <functional>
#include <optional>

#include "generators/bag/column_cover.h"
#include "generators/bag/embedding_bag.h"
#include "generators/bag/table_format.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class EmbeddingBagGenerator : public KernelGenerator<EmbeddingBagGenerator> {
 public:
  GeneratorParam<Pooling> variant{"variant", Pooling::sum, kPoolings};
  GeneratorParam<int> prefetch_distance{"prefetch_distance", 16};
  // Rows of at least this many bytes are streamed, if the table is too large for the caches.
  GeneratorParam<int> streamed_bytes{"streamed_bytes", 1024};

  // (element, row, further), where the last is a second way along a row, for TableFormat::Row.
  Input<Buffer<void, 3>> table{"table"};
  Input<Buffer<int64_t, 2>> winners{"winners"};  // Read only by `routed`.
  Input<Buffer<int32_t, 1>> indices{"indices"};
  Input<Buffer<void, 1>> weights{"weights"};
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<Buffer<int32_t, 1>> sizes{"sizes"};
  Input<bool> mean{"mean"};
  Input<int> first_row{"first_row"};
  // Of the whole call, since streaming may round otherwise and chunks depend on the threads.
  Input<bool> has_long_bags{"has_long_bags"};
  Output<Buffer<void, 2>> output{"output"};

  void configure() {
    table.set_type(type);
    weights.set_type(variant == Pooling::routed ? Int(32) : accumulator());
    const Type sums = variant == Pooling::rounded ? type.value() : accumulator();
    output.set_type(variant == Pooling::argmax ? Int(64) : sums);
  }

  void generate() {
    start_at_zero(table, winners, indices, weights, bounds, sizes);
    if (using_autoscheduler()) return leave_to_autoscheduler();
    allow_any_strides(table);
    table.dim(2).set_stride(table.dim(0).stride());

    // One update for each way to cover a row. All but one of them have nothing to do.
    output(Var("column"), bag_) = undef(output.type());
    std::optional<EmbeddingBag> any;
    for (const ColumnCover& cover :
         column_covers(widest(), elements(), is_contiguous(), streams())) {
      any = pool_with(cover);
    }
    start_at_zero(output);
    prefetch_ahead(*any, ImageParam(table), ImageParam(indices), prefetch_distance, get_pipeline());
  }

 private:
  static constexpr int kStreamedRows = 8;
  using ToColumn = std::function<Expr(const Expr& position)>;

  [[nodiscard]] TableFormat format() const { return {form, type}; }
  Expr elements() { return table.dim(0).extent() - format().trailer_bytes(); }  // In a row.
  Expr width() { return elements() * format().columns_per_element(); }
  Expr is_contiguous() { return table.dim(0).stride() == 1; }
  Expr entries() { return indices.dim(0).extent(); }

  // In elements. Each half of a 4-bit table's bytes takes a register of its own.
  Tile widest() {
    Tile most = tile();
    most.vectors /= format().columns_per_element();
    return most;
  }

  // Undefined for the rarer kernels, which are built without that loop.
  Expr streams() {
    if (variant == Pooling::argmax || variant == Pooling::routed || format().code_bits() != 0)
      return {};
    constexpr int kCachedBytes = 24 << 20;
    const Expr row_bytes = cast<int64_t>(table.dim(0).extent()) * type.value().bytes();
    return row_bytes >= streamed_bytes.value() &&
           row_bytes / 64 * table.dim(1).extent() > kCachedBytes / 64 && has_long_bags;
  }

  EmbeddingBag stages_for(const ToColumn& to_column, int group) {
    const auto load = [=, this](const Expr& position, const Expr& row, const Expr& /*bag*/) {
      const Expr column = to_column(position);
      const auto element = [&](const Expr& i, int further) {
        return promised_read(table, {i, row, further});
      };
      Fields loaded = format().load(element, column, width());
      if (variant == Pooling::routed) loaded.push_back(promised_read(winners, {column, row}));
      return loaded;
    };
    // A group may reach past the last entry.
    const auto inside = [=, this](const Expr& entry) {
      return group == 1 ? entry : min(entry, entries() - 1);
    };
    const Var entry("entry");
    return embedding_bag({.load = load,
                          .decode =
                              [=, this](const Fields& loaded, const Expr& position) {
                                return format().decode(loaded, to_column(position));
                              },
                          .indices = lambda(entry, indices(inside(entry))),
                          .weight = [=, this](const Expr& of_entry,
                                              const Expr&) { return weights(inside(of_entry)); },
                          .entries = entries(),
                          .begin = [this](const Expr& bag) { return bounds(bag); },
                          .end = [this](const Expr& bag) { return bounds(bag + 1); },
                          .size = [this](const Expr& bag) { return sizes(bag); },
                          .mean = [this](const Expr&) -> Expr { return mean; },
                          .first_row = [this](const Expr&) -> Expr { return first_row; },
                          .group = group,
                          .all_rows_exist = true},
                         variant, output.type());
  }

  EmbeddingBag pool_with(const ColumnCover& cover) {
    const bool streams = cover.kind == ColumnCover::Kind::streamed;
    // Of 4-bit codes, a vector of low halves is followed by one of the same bytes' high halves.
    const int halves = format().columns_per_element(), lanes = cover.tile.lanes;
    const ToColumn to_column = [=, this](const Expr& position) {
      if (halves == 1) return cover.column(position, elements());
      const Expr of_byte = position / (halves * lanes) * lanes + position % lanes;
      return cover.column(of_byte, elements()) * halves + position / lanes % halves;
    };
    EmbeddingBag stages = stages_for(to_column, streams ? kStreamedRows : 1);
    RDom position(0, cover.positions(elements()) * halves);
    position.where(cover.is_chosen);
    const Expr column = unsafe_promise_clamped(to_column(position), 0, output.dim(0).max());
    // Where vectors overlap they store the same values, so the order does not matter.
    output(column, bag_) = stages.pooled(position, bag_);
    const Consumer consumer = Consumer::updating(output, {position.x, bag_});
    if (streams) {
      schedule_cpu_streaming(stages, consumer, lanes);
    } else {
      schedule_cpu(stages, consumer, {1, cover.tile.vectors * halves, lanes});
    }
    return stages;
  }

  void leave_to_autoscheduler() {
    output = stages_for(std::identity(), 1).pooled;
    start_at_zero(output);
    const auto [width, rows, bags, entries] = estimates<4>();
    table.set_estimates({{0, width}, {0, rows}, {0, 1}});
    winners.set_estimates({{0, width}, {0, rows}});
    indices.set_estimates({{0, entries}});
    weights.set_estimates({{0, entries}});
    bounds.set_estimates({{0, bags + 1}});
    sizes.set_estimates({{0, bags}});
    mean.set_estimate(false);
    first_row.set_estimate(0);
    has_long_bags.set_estimate(false);
    output.set_estimates({{0, width}, {0, bags}});
  }

  Var bag_{"bag"};
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::EmbeddingBagGenerator, embedding_bag)
