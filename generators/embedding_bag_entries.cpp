#include "generators/embedding_bag_entries.h"

#include <cstdint>

#include "generators/elementwise.h"
#include "generators/kernel_generator.h"
#include "generators/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

constexpr int kSkipped = -1;
constexpr int kOutsideWindow = -2;

Expr fault_at(const Expr& position) { return position + Int(32).min(); }

Least least_of_stretches(const Func& values, const Expr& turns) {
  Least s;
  const RDom turn(0, turns);
  const RDom side(0, Least::kSide);
  s.of_thread(s.x, s.y, s.stretch) =
      minimum(values((turn * Least::kSide + s.y) * Least::kSide + s.x, s.stretch));
  s.of_row(s.x, s.stretch) = minimum(s.of_thread(s.x, side, s.stretch));
  s.of_stretch(s.stretch) = minimum(s.of_row(side, s.stretch));
  return s;
}

// A caller's indices and offsets. A missing or empty one is given as any one element.
template <class Derived>
class ReadsEntries : public PlainGenerator<Derived> {
 public:
  GeneratorInput<Buffer<void, 2>> indices{"indices"};  // (length, bags), or (entries, 1).
  GeneratorInput<Buffer<void, 1>> offsets{"offsets"};
  GeneratorInput<int> entries{"entries"};
  GeneratorInput<int> rows{"rows"};                // Of the whole table.
  GeneratorInput<int> first_entry{"first_entry"};  // Its position in the prepared array.

  void configure() {
    indices.set_type(this->type);
    offsets.set_type(this->second_type);
  }

 protected:
  void constrain() {
    start_at_zero(indices, offsets);
    allow_any_strides(indices, offsets);
  }
  Expr length() { return indices.dim(0).extent(); }
  Expr index(const Expr& entry) {
    return cast<int64_t>(indices(clamp(entry % length(), 0, length() - 1),
                                 clamp(entry / length(), 0, indices.dim(1).max())));
  }
  Expr offset(const Expr& i) { return cast<int64_t>(offsets(clamp(i, 0, offsets.dim(0).max()))); }
};

class PrepareGenerator : public ReadsEntries<PrepareGenerator> {
 public:
  Input<int> bags{"bags"};
  Input<int> offset_count{"offset_count"};  // 0 for 2-D indices.
  Input<int> first_row{"first_row"};
  Input<int> window_rows{"window_rows"};
  Input<int> padding_row{"padding_row"};            // Or -1.
  Output<Buffer<int32_t, 2>> prepared{"prepared"};  // In stretches of tile_rows.
  Output<Buffer<int32_t, 1>> earliest{"earliest"};  // The least of each.

  void generate() {
    const Var x("x"), stretch("stretch");
    const Expr i = stretch * tile_rows + x;
    const Expr given = offset(i);
    const Expr bad_offset =
        given < 0 || given > entries || select(i == 0, given != 0, given < offset(i - 1));
    const Expr implied =
        select(offset_count == 0, min(i, bags) * (entries / max(bags, 1)), entries);
    const Expr bound =
        only_if(i < offset_count, select(bad_offset, fault_at(i), cast<int32_t>(given)), implied);

    const Expr entry = i - first_entry;
    const Expr end =
        only_if(offset_count > bags, min(offset(bags), entries), select(bags > 0, entries, 0));
    const Expr in_window = index(entry) - first_row;
    const Expr row =
        select(index(entry) < 0 || index(entry) >= rows, fault_at(i), index(entry) == padding_row,
               kSkipped, in_window < 0 || in_window >= window_rows, kOutsideWindow,
               cast<int32_t>(in_window));
    Func checked("checked");
    checked(x, stretch) =
        select(entry < 0, bound, only_if(entry >= 0 && entry < end, row, kSkipped));
    Least least = least_of_stretches(checked, tile_rows / kBlockThreads);
    // Offsets out of order could make every bag as long as all the entries, so those near a bad
    // one are made empty.
    const Expr has_bad_offset = least.of_stretch(least.stretch) < fault_at(first_entry);
    const Expr is_bound = least.stretch * tile_rows + x < first_entry;
    prepared(x, least.stretch) = select(is_bound && has_bad_offset, 0, checked(x, least.stretch));
    earliest(least.stretch) = least.of_stretch(least.stretch);

    constrain();
    prepared.dim(0).set_bounds(0, tile_rows).dim(1).set_min(0);
    earliest.dim(0).set_bounds(0, prepared.dim(1).extent());
    schedule_cuda(least, checked, prepared, earliest);
  }
};

// Writes the earliest fault to the host's memory, as runtime/cuda/fault_record.h describes, unless
// one is there already.
class ReportGenerator : public ReadsEntries<ReportGenerator> {
 public:
  Input<int> bag_length{"bag_length"};  // 0 for 1-D indices.
  Input<bool> is_window{"is_window"};
  Input<Buffer<int32_t, 1>> candidates{"candidates"};
  Input<Buffer<uint64_t, 0>> first_word{"first_word"};  // Of the record, as it stands.
  Output<Buffer<uint64_t, 2>> record{"record"};

  void generate() {
    const Var x("x"), stretch("stretch");
    const Expr last = candidates.dim(0).max();
    Least least =
        least_of_stretches(lambda(x, stretch, candidates(min(x, last))), last / kBlockThreads + 1);
    const Expr earliest = least.of_stretch(least.stretch);
    const Expr position = earliest & Int(32).max();
    const Expr in_offsets = position < first_entry;
    const Expr value = select(in_offsets, offset(position), index(position - first_entry));
    const Expr previous = offset(position - 1);
    const std::vector<Expr> fields = {select(in_offsets, 1, is_window, 2, 0),
                                      select(in_offsets, position, position - first_entry),
                                      select(in_offsets, entries, rows),
                                      bag_length,
                                      value,
                                      value >> 32,
                                      previous,
                                      previous >> 32};
    std::vector<Expr> words;
    for (const Expr& field : fields) {
      words.push_back(cast<uint64_t>(cast<uint32_t>(field)) + Expr(uint64_t{1} << 32));
    }

    const int count = static_cast<int>(words.size());
    // Decided once, before any word is written: the host may clear the record at any moment.
    Func writes("writes");
    writes(least.stretch) = only_if(earliest < kOutsideWindow, first_word() == 0, false);
    RDom from_end(0, count);
    from_end.where(writes(least.stretch));
    record(x, least.stretch) = undef<uint64_t>();
    record(count - 1 - from_end, least.stretch) = mux(count - 1 - from_end, words);
    constrain();
    start_at_zero(candidates, record);
    schedule_cuda(least, writes, record);
  }
};

class SizesGenerator : public PlainGenerator<SizesGenerator> {
 public:
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<Buffer<int32_t, 1>> rows{"rows"};
  Output<Buffer<int64_t, 1>> sizes{"sizes"};

  void generate() {
    const Var bag("bag");
    RDom entry(0, rows.dim(0).extent());
    entry.where(entry >= bounds(bag) && entry < bounds(bag + 1));
    Func count("count");
    count(bag) += select(rows(entry) != kSkipped, 1, 0);
    sizes(bag) = cast<int64_t>(count(bag));
    start_at_zero(bounds, rows, sizes);
    allow_any_strides(sizes);
    schedule_cuda_elementwise(sizes);
  }
};

// offset2bag, by binary search.
class OwnersGenerator : public PlainGenerator<OwnersGenerator> {
 public:
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<int> length{"length"};
  Output<Buffer<int64_t, 2>> owners{"owners"};

  void generate() {
    const Var column("column"), row("row");
    const Expr bags = bounds.dim(0).max();
    const Expr bits = 32 - count_leading_zeros(bags);
    const RDom bit(0, bits);

    // The last bound that is not beyond the entry.
    Func found("found");
    found(column, row) = 0;
    const Expr trial = found(column, row) | (1 << (bits - 1 - bit));
    found(column, row) =
        select(trial <= bags && bounds(clamp(trial, 0, bags)) <= row * length + column, trial,
               found(column, row));
    owners(column, row) = cast<int64_t>(select(found(column, row) < bags, found(column, row), -1));
    start_at_zero(bounds, owners);
    allow_any_strides(owners);
    schedule_cuda_elementwise(owners);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::PrepareGenerator, embedding_bag_prepare)

HALIDE_REGISTER_GENERATOR(sylvite::generators::ReportGenerator, embedding_bag_report)
HALIDE_REGISTER_GENERATOR(sylvite::generators::SizesGenerator, embedding_bag_sizes)
HALIDE_REGISTER_GENERATOR(sylvite::generators::OwnersGenerator, embedding_bag_owners)
