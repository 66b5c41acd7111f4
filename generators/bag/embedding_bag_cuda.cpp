// The bag algorithm on CUDA, for one table or several, on the entries that embedding_bag_entries.h
// prepares. A tile's rows are the entries in a group, and its vectors the columns of a thread.
#include "generators/bag/bag_pieces.h"
#include "generators/bag/embedding_bag.h"
#include "generators/bag/reads_lookups.h"
#include "generators/bag/table_format.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class EmbeddingBagCudaGenerator : public ReadsLookups<EmbeddingBagCudaGenerator> {
 public:
  GeneratorParam<Pooling> variant{"variant", Pooling::sum, kPoolings};

  Input<Buffer<void, 3>> tables{"tables"};  // This and `weights` are as read_at takes them.
  Input<Buffer<void, 3>> weights{"weights"};
  Input<Buffer<int64_t, 2>> winners{"winners"};  // Read only by `routed`.
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<Buffer<int32_t, 1>> indices{"indices"};
  Input<Buffer<int64_t, 1>> counted_sizes{"counted_sizes"};  // Needed only where there is padding.
  Input<bool> sizes_are_counted{"sizes_are_counted"};
  Input<int> stretch{"stretch", 1, 1, INT32_MAX};  // See bag_pieces.h for these three.
  Input<bool> items_are_pieces{"items_are_pieces"};
  Input<Buffer<void, 2>> pooled_pieces{"pooled_pieces"};
  Input<int> first_item{"first_item"};
  Input<int> most_vectors{"most_vectors", 1, 1, INT32_MAX};  // In a row of any table.
  Output<Buffer<void, 3>> output{"output"};                  // (column in a vector, vector, item)

  void configure() {
    tables.set_type(type);
    weights.set_type(variant == Pooling::routed ? Int(32) : accumulator());
    pooled_pieces.set_type(variant == Pooling::argmax ? Int(64) : accumulator());
    output.set_type(second_type);
  }

  void generate() {
    const BagPieces pieces(
        bounds, stretch, items_are_pieces, [&](const Expr& bound, const Expr& bag) {
          // Bad offsets must not lead one table to the rows that another's entries name.
          const Expr first = get(&TableDescription::first_entry, table_of_bag(bag));
          return clamp(bound, first, first + get(&TableDescription::entries, table_of_bag(bag)));
        });
    EmbeddingBag stages = embedding_bag(describe(pieces), variant, output.type());

    const int lanes = tile_vectors;
    RDom r(0, most_vectors, 0, output.dim(2).extent(), 0,
           select(items_are_pieces, 1, last_table() + 1));
    // No stretch has entries of two tables.
    const Expr table =
        only_if(items_are_pieces, table_of_entry((first_item + r.y) / 2 * stretch), r.z);
    r.where(r.x * lanes < get(&TableDescription::width, table));
    const Expr vector =
        select(items_are_pieces, 0, get(&TableDescription::first_column, r.z) / lanes) + r.x;
    const Var lane("lane"), x("x"), y("y");
    output(lane, x, y) = undef(output.type());
    output(lane, unsafe_promise_clamped(vector, 0, output.dim(1).max()), r.y) =
        stages.pooled(r.x * lanes + lane, r.z * (bags + 1) + first_item + r.y);

    as_memory(tables);
    as_memory(weights);
    start_at_zero(winners, bounds, indices, counted_sizes, pooled_pieces, output);
    allow_any_strides(winners, counted_sizes);
    output.dim(0).set_extent(lanes);
    // For short bags, finding the table and the piece would be most of the work.
    const Expr usual_case = lanes > 1 ? last_table() <= 0 && !items_are_pieces : Expr();
    const bool has_wide_accesses = lanes > 1 || tile_rows >= 4;
    schedule_cuda(stages, Consumer::updating(output, {lane, r.x, r.y, r.z}),
                  {lanes, {pieces.spans, own_}, usual_case, true, has_wide_accesses},
                  get_pipeline());
  }

 private:
  Bags describe(const BagPieces& pieces) {
    const TableFormat format(form, type);
    const Var any("item");
    own_(any) = Tuple(words_of(table_of_bag(pieces.bag(any))));
    const auto of = [this](auto field, const Expr& item) {
      return field_of(fields_at(own_(item)), field);
    };
    const auto load = [this, format, of](const Expr& column, const Expr& row, const Expr& item) {
      const Expr width = of(&TableDescription::width, item);

      const Expr start = of(&TableDescription::table_offset, item) +
                         cast<int64_t>(row) * of(&TableDescription::row_stride, item);
      const auto element = [&](const Expr& first, int further) {
        const Expr i = first + further;
        if (tile_vectors > 1) return read_at(tables, start, i);
        return read_at(tables, start + i * of(&TableDescription::column_stride, item));
      };
      Fields loaded = format.load(element, column, width);
      if (variant == Pooling::routed) loaded.push_back(promised_read(winners, {column, row}));
      return loaded;
    };
    const auto weight = [this, of](const Expr& entry, const Expr& item) {
      const Expr own = clamp(entry - of(&TableDescription::first_entry, item), 0,
                             of(&TableDescription::entries, item) - 1);
      return read_at(weights, of(&TableDescription::weights_offset, item) +
                                  own * of(&TableDescription::weights_stride, item));
    };
    const auto size = [this, &pieces](const Expr& item) {
      return only_if(sizes_are_counted,
                     cast<int32_t>(promised_read(counted_sizes, {pieces.bag(item)})),
                     pieces.length(item));
    };
    return {.load = load,
            .decode = std::bind_front(&TableFormat::decode, format),
            .indices = indices,
            .weight = weight,
            .entries = indices.dim(0).extent(),
            .begin = std::bind_front(&BagPieces::begin, &pieces),
            .end = std::bind_front(&BagPieces::end, &pieces),
            .size = size,
            .mean =
                [this, of](const Expr& item) {
                  return !items_are_pieces && of(&TableDescription::mean, item) != 0;
                },
            .first_row = [of](const Expr& item) { return of(&TableDescription::first_row, item); },
            .group = tile_rows,
            .pieces = std::bind_front(&BagPieces::pieces, &pieces),
            .piece =
                [this, of, &pieces](const Expr& column, const Expr& i, const Expr& item) {
                  Expr result = promised_read(pooled_pieces, {column, pieces.piece(i, item)});
                  if (variant != Pooling::argmax) return result;
                  // After bad offsets, this may be a piece that nothing has written.
                  const Expr row = result - of(&TableDescription::first_row, item);
                  return select(row >= 0 && row < of(&TableDescription::rows, item), result, -1);
                }};
  }

  Func own_{"own"};  // The lookup of each item's table.
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::EmbeddingBagCudaGenerator, embedding_bag_cuda)
