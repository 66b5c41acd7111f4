// The bag algorithm on CUDA, for one table or several, on the entries that embedding_bag_entries.h
// prepares. A tile's rows are the entries in a group, and its vectors the adjacent columns that
// a thread loads at once. Where that is 1, a thread still has several columns, which lie apart.
#include "generators/bag/bag_pieces.h"
#include "generators/bag/embedding_bag.h"
#include "generators/bag/fault_relay.h"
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
  // With these the output is all of memory, and each item's row is at an offset in it.
  Input<Buffer<int64_t, 1>> places{"places"};
  Input<bool> has_places{"has_places"};
  Input<int> first_item{"first_item"};
  Input<int> most_vectors{"most_vectors", 1, 1, INT32_MAX};  // In a row of any table.
  // See fault_relay.h. There are no blocks of findings if another launch relays them.
  Input<Buffer<int32_t, 2>> findings{"findings"};
  Input<int> blocks_of_findings{"blocks_of_findings"};
  Input<Buffer<uint64_t, 0>> first_word{"first_word"};
  Output<Buffer<void, 3>> output{"output"};  // (column in a vector, vector, item)
  Output<Buffer<uint64_t, 2>> record{"record"};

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

    const int lanes = are_apart() ? protocol::kColumnsApart : int{tile_vectors};
    RDom r(0, most_vectors, 0, output.dim(2).extent(), 0,
           select(items_are_pieces, 1, last_table() + 1));
    // No stretch has entries of two tables.
    const Expr table =
        only_if(items_are_pieces, table_of_entry((first_item + r.y) / 2 * stretch), r.z);
    const Var lane("lane"), x("x"), y("y");
    const Expr width = get(&TableDescription::width, table);
    r.where(are_apart() ? r.x < min(threads_for(width), width) : r.x * lanes < width);

    // Where each item's results begin, as a vector and a row of the output.
    const Expr item = r.z * (bags + 1) + first_item + r.y, number = r.x * lanes + lane;
    const Expr place = only_if(has_places, promised_read(places, {x}), 0);
    const Expr first = select(items_are_pieces, 0, of(&TableDescription::first_column, x)) +
                       cast<int32_t>(place & ((1 << kPageBits) - 1));
    Func start("start");
    start(x) = Tuple(first / int{tile_vectors}, cast<int32_t>(place >> kPageBits));
    const Expr own = are_apart() ? column_of(number, of(&TableDescription::width, item)) : r.x;
    output(lane, x, y) = undef(output.type());
    output(lane, unsafe_promise_clamped(start(item)[0] + own, 0, output.dim(1).max()),
           unsafe_promise_clamped(select(has_places, start(item)[1], r.y), 0,
                                  output.dim(2).max())) = stages.pooled(number, item);

    FaultRelay relay = relay_fault(findings, blocks_of_findings, first_word());
    record = relay.record;

    as_memory(tables);
    as_memory(weights);
    start_at_zero(winners, bounds, indices, counted_sizes, pooled_pieces, places, output);
    allow_any_strides(winners, counted_sizes);
    output.dim(0).set_extent(lanes);
    if (are_apart()) allow_any_strides(output);
    // For short bags, finding the table and the piece would be most of the work.
    const Expr usual_case = last_table() <= 0 && !items_are_pieces && !has_places;
    const bool has_wide_accesses = !are_apart() || tile_rows >= 4;
    schedule_cuda(
        stages, Consumer::updating(output, {lane, r.x, r.y, r.z}),
        {lanes, {pieces.spans, own_, start}, usual_case, true, has_wide_accesses, are_apart()},
        get_pipeline());
    schedule_cuda_beside(relay, get_pipeline());
  }

 private:
  [[nodiscard]] bool are_apart() const { return tile_vectors == 1; }

  // That is also how far apart a thread's columns are. Among 4-bit codes it is even, so that they
  // are all in the same half of a byte.
  [[nodiscard]] Expr threads_for(const Expr& width) const {
    const int multiple = form.value() == "codes4" ? 2 : 1,
              columns = multiple * protocol::kColumnsApart;
    return (width + columns - 1) / columns * multiple;
  }

  // The algorithm numbers each thread's columns one after another. In place of any past the row's
  // end, a thread takes its first again.
  [[nodiscard]] Expr column_of(const Expr& number, const Expr& width) const {
    if (!are_apart()) return number;
    const Expr first = min(number / protocol::kColumnsApart, width - 1);
    const Expr column = first + number % protocol::kColumnsApart * threads_for(width);
    return select(column < width, column, first);
  }

  template <class Field>
  Expr of(Field TableDescription::* field, const Expr& item) {
    return field_of(fields_at(own_(item)), field);
  }

  Bags describe(const BagPieces& pieces) {
    const TableFormat format(form, type);
    const Var any("item");
    own_(any) = Tuple(words_of(table_of_bag(pieces.bag(any))));
    const auto load = [this, format](const Expr& number, const Expr& row, const Expr& item) {
      const Expr width = of(&TableDescription::width, item), column = column_of(number, width);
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
    const auto weight = [this](const Expr& entry, const Expr& item) {
      const Expr own = clamp(entry - of(&TableDescription::first_entry, item), 0,
                             of(&TableDescription::entries, item) - 1);
      return read_at(weights, of(&TableDescription::weights_offset, item) +
                                  own * of(&TableDescription::weights_stride, item));
    };
    const auto end = [this, &pieces](const Expr& item) {
      if (!are_apart()) return pieces.end(item);
      return select(of(&TableDescription::rows, item) > 0, pieces.end(item), 0);
    };
    const auto size = [this, &pieces](const Expr& item) {
      return only_if(sizes_are_counted,
                     cast<int32_t>(promised_read(counted_sizes, {pieces.bag(item)})),
                     pieces.length(item));
    };
    return {
        .load = load,
        .decode =
            [this, format](const Fields& loaded, const Expr& number) {
              return format.decode(loaded, are_apart() ? number / protocol::kColumnsApart : number);
            },
        .indices = indices,
        .weight = weight,
        .entries = indices.dim(0).extent(),
        .begin = std::bind_front(&BagPieces::begin, &pieces),
        .end = end,
        .size = size,
        .mean =
            [this](const Expr& item) {
              return !items_are_pieces && of(&TableDescription::mean, item) != 0;
            },
        .first_row = [this](const Expr& item) { return of(&TableDescription::first_row, item); },
        .group = tile_rows,
        .reads_row_0 = are_apart(),
        .pieces = std::bind_front(&BagPieces::pieces, &pieces),
        .piece =
            [this, &pieces](const Expr& number, const Expr& i, const Expr& item) {
              const Expr column = column_of(number, of(&TableDescription::width, item));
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
