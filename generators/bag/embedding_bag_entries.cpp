#include "generators/bag/embedding_bag_entries.h"

#include <cstdint>

#include "generators/bag/bag_pieces.h"
#include "generators/bag/fault_relay.h"
#include "generators/bag/reads_lookups.h"
#include "generators/common/elementwise.h"
#include "protocol/faults.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using protocol::kCheckedInBlock, protocol::kOutsideWindow, protocol::kSkipped;

class PrepareGenerator : public ReadsLookups<PrepareGenerator> {
 public:
  GeneratorParam<std::string> variant{"variant", ""};

  // The caller's, as read_at takes them. A missing or empty one is given as any one element.
  Input<Buffer<void, 3>> indices{"indices"};
  Input<Buffer<void, 3>> offsets{"offsets"};
  Input<int> first_entry{"first_entry"};  // Its position in the prepared array.
  Input<int> culprit{"culprit"};
  Output<Buffer<int32_t, 2>> prepared{"prepared"};  // (position, block)
  Output<Buffer<int32_t, 2>> findings{"findings"};  // (word, block)

  void configure() {
    indices.set_type(type);
    offsets.set_type(second_type);
  }

  void generate() {
    const Var x("x"), block("block");
    const Expr i = block * kCheckedInBlock + x;
    // The bounds fill whole blocks, so each takes one branch for all of its positions.
    const Expr has_bounds = block * kCheckedInBlock < first_entry;
    Func checked("checked");
    checked(x, block) = only_if(has_bounds, bound(i), row(i, block * kCheckedInBlock));
    Least least = least_of_blocks(checked, kCheckedInBlock / Least::kThreads);
    const Expr earliest = least.of_block(least.block);
    // Offsets out of order could make every bag as long as all the entries, so those near a bad
    // one are made empty.
    prepared(x, least.block) = select(earliest < fault_at(first_entry), 0, checked(x, least.block));
    // A stage of its own, or Halide would move its loads out from under the condition.
    Func described("described");
    RDom field(0, protocol::kFaultWords);
    field.where(is_fault(earliest));
    described(x, least.block) = 0;
    described(field, least.block) = mux(field, describe(position_of_fault(earliest)).fields());
    findings(x, least.block) = select(x == 0, earliest, described(max(x - 1, 0), least.block));

    as_memory(indices);
    as_memory(offsets);
    prepared.dim(0).set_bounds(0, kCheckedInBlock).dim(1).set_min(0);
    findings.dim(0).set_bounds(0, protocol::kFindingWords);
    findings.dim(1).set_bounds(0, prepared.dim(1).extent());
    schedule_cuda(least, {checked, prepared, described, findings}, get_pipeline());
  }

 private:
  Expr index(const Expr& entry, const Expr& t) {
    const Expr i = max(min(entry, get(&TableDescription::entries, t) - 1), 0);
    const Expr length = get(&TableDescription::bag_length, t);
    const Expr bag = only_if(length > 0, i / max(length, 1), 0);
    return cast<int64_t>(
        read_at(indices, get(&TableDescription::indices_offset, t) +
                             bag * get(&TableDescription::bag_stride, t) +
                             (i - bag * length) * get(&TableDescription::indices_stride, t)));
  }

  Expr offset(const Expr& bag, const Expr& t) {
    const Expr i = max(min(bag, get(&TableDescription::offset_count, t) - 1), 0);
    return cast<int64_t>(read_at(offsets, get(&TableDescription::offsets_offset, t) +
                                              i * get(&TableDescription::bag_stride, t)));
  }

  Expr bound(const Expr& position) {
    const Expr t = min(table_of_bag(position), last_table());
    const Expr i = position - t * (bags + 1);
    const Expr entries = get(&TableDescription::entries, t);
    const Expr count = get(&TableDescription::offset_count, t);
    const Expr given = offset(i, t);
    const Expr is_bad =
        given < 0 || given > entries || select(i == 0, given != 0, given < offset(i - 1, t));
    const Expr implied =
        select(i >= bags, entries, min(i, bags) * get(&TableDescription::bag_length, t));
    return select(
        i < count && is_bad, fault_at(position),
        get(&TableDescription::first_entry, t) + select(i < count, cast<int32_t>(given), implied));
  }

  // Each table's entries start a block.
  Expr row(const Expr& position, const Expr& start_of_block) {
    const Expr t = table_of_entry(start_of_block - first_entry);
    const Expr entry = position - first_entry - get(&TableDescription::first_entry, t);
    const Expr entries = get(&TableDescription::entries, t);
    const Expr end =
        only_if(get(&TableDescription::offset_count, t) > bags,
                cast<int32_t>(clamp(offset(bags, t), 0, entries)), select(bags > 0, entries, 0));
    const Expr named = index(entry, t);
    const Expr in_window = cast<int32_t>(named) - get(&TableDescription::first_row, t);
    return select(entry >= end, kSkipped,
                  named < 0 || named >= get(&TableDescription::total_rows, t), fault_at(position),
                  cast<int32_t>(named) == get(&TableDescription::padding_row, t), kSkipped,
                  in_window < 0 || in_window >= get(&TableDescription::rows, t), kOutsideWindow,
                  in_window);
  }

  Fault describe(const Expr& position) {
    const Expr in_offsets = position < first_entry;
    const Expr t =
        only_if(in_offsets, table_of_bag(position), table_of_entry(position - first_entry));
    const Expr i = position - select(in_offsets, t * (bags + 1),
                                     first_entry + get(&TableDescription::first_entry, t));
    const Expr total_rows = get(&TableDescription::total_rows, t);
    return {.culprit = culprit,
            .lookup = get(&TableDescription::number, t),
            .where = select(in_offsets, int{protocol::kInOffsets},
                            total_rows != get(&TableDescription::rows, t),
                            int{protocol::kInIndicesOfWindow}, int{protocol::kInIndices}),
            .position = i,
            .limit = select(in_offsets, get(&TableDescription::entries, t), total_rows),
            .bag_length = get(&TableDescription::bag_length, t),
            .value = select(in_offsets, offset(i, t), index(i, t)),
            .previous = offset(i - 1, t)};
  }
};

// For a call that has no pooling launch to relay its fault.
class ReportGenerator : public PlainGenerator<ReportGenerator> {
 public:
  Input<Buffer<int32_t, 2>> findings{"findings"};
  Input<Buffer<uint64_t, 0>> first_word{"first_word"};  // Of the record, as it stands.
  Output<Buffer<uint64_t, 2>> record{"record"};

  void generate() {
    FaultRelay stages = relay_fault(findings, findings.dim(1).extent(), first_word());
    record = stages.record;
    schedule_cuda(stages);
  }
};

// Puts its arguments in device memory. Unlike a copy, a launch can be captured with its data.
class DescribeGenerator : public PlainGenerator<DescribeGenerator> {
 public:
  Input<int64_t[kMostLookups * kLookupWords]> words{"words"};
  Output<Buffer<int64_t, 1>> lookups{"lookups"};

  void generate() {
    const Var i("i");
    std::vector<Expr> choices(words.begin(), words.end());
    for (int bit = 1; choices.size() > 1; bit *= 2) {
      std::vector<Expr> fewer;
      for (std::size_t j = 0; j < choices.size(); j += 2) {
        fewer.push_back(
            select((i & bit) == 0, choices[j], choices[std::min(j + 1, choices.size() - 1)]));
      }
      choices = fewer;
    }
    lookups(i) = choices.front();
    start_at_zero(lookups);
    schedule_cuda_elementwise(lookups);
  }
};

// See bag_pieces.h.
class SizesGenerator : public PlainGenerator<SizesGenerator> {
 public:
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<Buffer<int32_t, 1>> rows{"rows"};
  Input<int> stretch{"stretch"};
  Input<bool> items_are_pieces{"items_are_pieces"};
  Input<Buffer<int64_t, 1>> piece_sizes{"piece_sizes"};
  Output<Buffer<int64_t, 1>> sizes{"sizes"};

  void generate() {
    const Var item("item");
    const BagPieces pieces(bounds, stretch, items_are_pieces,
                           [](const Expr& bound, const Expr&) { return bound; });
    RDom entry(0, rows.dim(0).extent());
    entry.where(entry >= pieces.begin(item) && entry < pieces.end(item));
    RDom i(0, piece_sizes.dim(0).extent());
    i.where(i < pieces.pieces(item));

    Func count("count");
    count(item) += select(rows(entry) != kSkipped, 1, 0);
    count(item) += cast<int32_t>(clamped_read(piece_sizes, {pieces.piece(i, item)}));
    sizes(item) = cast<int64_t>(count(item));
    start_at_zero(bounds, rows, piece_sizes, sizes);
    allow_any_strides(sizes);
    schedule_cuda_sizes(pieces.spans, sizes);
  }
};

// offset2bag.
class OwnersGenerator : public PlainGenerator<OwnersGenerator> {
 public:
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<int> length{"length"};
  Output<Buffer<int64_t, 2>> owners{"owners"};

  void generate() {
    const Var column("column"), row("row");
    const Expr bags = bounds.dim(0).max();
    const Func ended = count_while({column, row}, bags, bags, [&](const Expr& bag) {
      return bounds(min(bag + 1, bags)) <= row * length + column;
    });
    owners(column, row) = cast<int64_t>(select(ended(column, row) < bags, ended(column, row), -1));
    start_at_zero(bounds, owners);
    allow_any_strides(owners);
    schedule_cuda_elementwise(owners);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::PrepareGenerator, embedding_bag_prepare)
HALIDE_REGISTER_GENERATOR(sylvite::generators::DescribeGenerator, embedding_bag_describe)
HALIDE_REGISTER_GENERATOR(sylvite::generators::ReportGenerator, embedding_bag_report)
HALIDE_REGISTER_GENERATOR(sylvite::generators::SizesGenerator, embedding_bag_sizes)
HALIDE_REGISTER_GENERATOR(sylvite::generators::OwnersGenerator, embedding_bag_owners)
