#include "generators/bag/embedding_bag_entries.h"

#include <cstdint>

#include "generators/bag/bag_pieces.h"
#include "generators/bag/reads_lookups.h"
#include "generators/common/elementwise.h"
#include "protocol/faults.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using protocol::kOutsideWindow, protocol::kSkipped;

// The callers' indices and offsets. A missing or empty one is given as any one element.
template <class Derived>
class ReadsEntries : public ReadsLookups<Derived> {
 public:
  GeneratorParam<std::string> variant{"variant", ""};

  GeneratorInput<Buffer<void, 3>> indices{"indices"};  // Both as read_at takes them.
  GeneratorInput<Buffer<void, 3>> offsets{"offsets"};
  GeneratorInput<int> first_entry{"first_entry"};  // Its position in the prepared array.

  void configure() {
    indices.set_type(this->type);
    offsets.set_type(this->second_type);
  }

 protected:
  void constrain() {
    as_memory(indices);
    as_memory(offsets);
  }

  Expr index(const Expr& entry, const Expr& t) {
    const Expr i = max(min(entry, this->get(&TableDescription::entries, t) - 1), 0);
    const Expr length = this->get(&TableDescription::bag_length, t);
    const Expr bag = only_if(length > 0, i / max(length, 1), 0);
    return cast<int64_t>(
        read_at(indices, this->get(&TableDescription::indices_offset, t) +
                             bag * this->get(&TableDescription::bag_stride, t) +
                             (i - bag * length) * this->get(&TableDescription::indices_stride, t)));
  }

  Expr offset(const Expr& bag, const Expr& t) {
    const Expr i = max(min(bag, this->get(&TableDescription::offset_count, t) - 1), 0);
    return cast<int64_t>(read_at(offsets, this->get(&TableDescription::offsets_offset, t) +
                                              i * this->get(&TableDescription::bag_stride, t)));
  }

  // What goes at position x of a block of the prepared array.
  Expr check(const Expr& x, const Expr& block) {
    const Expr start = block * this->tile_rows;
    // The bounds fill whole blocks, so each takes one branch for all of its positions.
    return only_if(start < first_entry, bound(start + x), row(start + x, start));
  }

  Preparation prepare(GeneratorOutput<Buffer<int32_t, 2>>& prepared) {
    const Var x("x"), block("block");
    Func checked("checked");
    checked(x, block) = check(x, block);
    const Least least = least_of_blocks(checked, this->tile_rows / Least::kThreads);
    // Offsets out of order could make every bag as long as all the entries, so those near a bad
    // one are made empty.
    const Expr has_bad_offset = least.of_block(least.block) < fault_at(first_entry);
    prepared(x, least.block) = select(has_bad_offset, 0, checked(x, least.block));
    constrain();
    prepared.dim(0).set_bounds(0, this->tile_rows).dim(1).set_min(0);
    return {checked, least, prepared};
  }

  Fault describe(const Expr& position, const Expr& culprit) {
    const Expr in_offsets = position < first_entry;
    const Expr t = only_if(in_offsets, this->table_of_bag(position),
                           this->table_of_entry(position - first_entry));
    const Expr i = position - select(in_offsets, t * (this->bags + 1),
                                     first_entry + this->get(&TableDescription::first_entry, t));
    const Expr total_rows = this->get(&TableDescription::total_rows, t);
    return Fault{.culprit = culprit,
                 .lookup = this->get(&TableDescription::number, t),
                 .where = select(in_offsets, int{protocol::kInOffsets},
                                 total_rows != this->get(&TableDescription::rows, t),
                                 int{protocol::kInIndicesOfWindow}, int{protocol::kInIndices}),
                 .position = i,
                 .limit = select(in_offsets, this->get(&TableDescription::entries, t), total_rows),
                 .bag_length = this->get(&TableDescription::bag_length, t),
                 .value = select(in_offsets, offset(i, t), index(i, t)),
                 .previous = offset(i - 1, t)};
  }

 private:
  Expr bound(const Expr& position) {
    const Expr t = min(this->table_of_bag(position), this->last_table());
    const Expr i = position - t * (this->bags + 1);
    const Expr entries = this->get(&TableDescription::entries, t);
    const Expr count = this->get(&TableDescription::offset_count, t);
    const Expr given = offset(i, t);
    const Expr is_bad =
        given < 0 || given > entries || select(i == 0, given != 0, given < offset(i - 1, t));
    const Expr implied = select(i >= this->bags, entries,
                                min(i, this->bags) * this->get(&TableDescription::bag_length, t));
    return select(i < count && is_bad, fault_at(position),
                  this->get(&TableDescription::first_entry, t) +
                      select(i < count, cast<int32_t>(given), implied));
  }

  // Each table's entries start a block.
  Expr row(const Expr& position, const Expr& start_of_block) {
    const Expr t = this->table_of_entry(start_of_block - first_entry);
    const Expr entry = position - first_entry - this->get(&TableDescription::first_entry, t);
    const Expr entries = this->get(&TableDescription::entries, t);
    const Expr end = only_if(this->get(&TableDescription::offset_count, t) > this->bags,
                             cast<int32_t>(clamp(offset(this->bags, t), 0, entries)),
                             select(this->bags > 0, entries, 0));
    const Expr named = index(entry, t);
    const Expr in_window = cast<int32_t>(named) - this->get(&TableDescription::first_row, t);
    return select(
        entry >= end, kSkipped, named < 0 || named >= this->get(&TableDescription::total_rows, t),
        fault_at(position), cast<int32_t>(named) == this->get(&TableDescription::padding_row, t),
        kSkipped, in_window < 0 || in_window >= this->get(&TableDescription::rows, t),
        kOutsideWindow, in_window);
  }
};

class PrepareGenerator : public ReadsEntries<PrepareGenerator> {
 public:
  Output<Buffer<int32_t, 2>> prepared{"prepared"};  // In blocks of tile_rows.
  Output<Buffer<int32_t, 1>> earliest{"earliest"};  // The least of each.

  void generate() {
    Preparation stages = prepare(prepared);
    earliest(stages.least.block) = stages.least.of_block(stages.least.block);
    earliest.dim(0).set_bounds(0, prepared.dim(1).extent());
    schedule_cuda(stages, earliest, get_pipeline());
  }
};

class ReportGenerator : public ReadsEntries<ReportGenerator> {
 public:
  Input<int> culprit{"culprit"};
  Input<Buffer<int32_t, 1>> candidates{"candidates"};
  Input<Buffer<uint64_t, 0>> first_word{"first_word"};  // Of the record, as it stands.
  Output<Buffer<uint64_t, 2>> record{"record"};

  void generate() {
    FaultReport stages = report_fault(candidates, first_word(), [&](const Expr& position) {
      return describe(position, culprit);
    });
    record = stages.record;
    constrain();
    schedule_cuda(stages);
  }
};

// Both of those in one launch. No block can see what another finds, so one that finds a fault
// checks all before it again, and reports if they have none.
class PrepareAndReportGenerator : public ReadsEntries<PrepareAndReportGenerator> {
 public:
  Input<int> culprit{"culprit"};
  Input<Buffer<uint64_t, 0>> first_word{"first_word"};
  Output<Buffer<int32_t, 2>> prepared{"prepared"};
  Output<Buffer<uint64_t, 2>> record{"record"};  // (word, block), and every block has the same.

  void generate() {
    Preparation stages = prepare(prepared);
    const Least& own = stages.least;
    const Expr least = own.of_block(own.block);
    const Expr has_fault = least < protocol::kOutsideWindow;
    const int turns = tile_rows / Least::kThreads;

    OwnReport report;
    Least& earlier = report.earlier;
    RDom turn(0, prepared.dim(1).extent() * turns, "turn");
    turn.where(turn < select(has_fault, own.block * turns, 0));
    const Expr thread = own.y * Least::kSide + own.x;
    earlier.of_thread(own.x, own.y, own.block) = 0;
    earlier.of_thread(own.x, own.y, own.block) =
        min(earlier.of_thread(own.x, own.y, own.block),
            check(turn % turns * Least::kThreads + thread, turn / turns));
    const RDom side(0, Least::kSide);
    earlier.of_row(own.x, own.block) = minimum(earlier.of_thread(own.x, side, own.block));
    // Decided once, before any word is written: the host may clear the record at any moment.
    const Expr is_earliest =
        has_fault && minimum(earlier.of_row(side, own.block)) >= protocol::kOutsideWindow;
    report.writes(own.block) = only_if(is_earliest, first_word() == 0, false);

    // The first word goes last, since it tells later kernels that the record is taken.
    const std::vector<Expr> words = words_of_fault(describe(least ^ Int(32).min(), culprit));
    const int count = static_cast<int>(words.size());
    RDom from_end(0, count);
    from_end.where(report.writes(own.block));
    record(own.x, own.block) = undef<uint64_t>();
    record(count - 1 - from_end, own.block) = mux(count - 1 - from_end, words);
    record.dim(0).set_bounds(0, count).dim(1).set_bounds(0, prepared.dim(1).extent());
    report.record = record;
    schedule_cuda(stages, report, get_pipeline());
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
HALIDE_REGISTER_GENERATOR(sylvite::generators::PrepareAndReportGenerator,
                          embedding_bag_prepare_and_report)
HALIDE_REGISTER_GENERATOR(sylvite::generators::DescribeGenerator, embedding_bag_describe)
HALIDE_REGISTER_GENERATOR(sylvite::generators::ReportGenerator, embedding_bag_report)
HALIDE_REGISTER_GENERATOR(sylvite::generators::SizesGenerator, embedding_bag_sizes)
HALIDE_REGISTER_GENERATOR(sylvite::generators::OwnersGenerator, embedding_bag_owners)
