#include "generators/bag/joint_gradient.h"

#include "generators/bag/entry_order.h"
#include "generators/bag/reads_lookups.h"
#include "generators/common/elementwise.h"
#include "generators/common/search.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using Table = protocol::GradientDescription;

template <class Derived>
class ReadsTables : public PlainGenerator<Derived> {
 public:
  GeneratorInput<Buffer<int64_t, 2>> tables{"tables"};  // (word, table)

 protected:
  Expr get(std::int64_t Table::* field, const Expr& table) {
    static constexpr Table kSample{};
    const auto word = static_cast<int>(&(kSample.*field) - &kSample.first_entry);
    start_at_zero(tables);
    return promised_read(tables, {word, table});
  }
  Expr get_int(std::int64_t Table::* field, const Expr& table) {
    return cast<int32_t>(get(field, table));
  }

  // For each `at`, the last table whose `first` is no more than `number`.
  Func table_of(const Var& at, std::int64_t Table::* first, const Expr& number) {
    const Expr last = tables.dim(1).max();
    return count_while({at}, last, last,
                       [&](const Expr& t) { return get_int(first, t + 1) <= number; });
  }
};

// As entry_keys, but a fault is left out too, since it has been reported.
class KeysGenerator : public ReadsTables<KeysGenerator> {
 public:
  Input<Buffer<int32_t, 1>> rows{"rows"};
  Output<Buffer<int64_t, 1>> keys{"keys"};

  void generate() {
    const Var entry("entry");
    const Expr row = select(entry <= rows.dim(0).max(), clamped_read(rows, {entry}), -1);
    const Expr t = table_of(entry, &Table::first_entry, entry)(entry);
    const Expr high = select(row >= 0, get_int(&Table::first_row, t) + row, Int(32).max());
    keys(entry) = (cast<int64_t>(high) << 32) | cast<int64_t>(entry);
    start_at_zero(rows, keys);
    schedule_cuda_elementwise(keys);
  }
};

// For each entry, in the order of their keys: its row of grad_out, or -1, and what to multiply by.
class TermsGenerator : public ReadsTables<TermsGenerator> {
 public:
  Input<Buffer<int64_t, 1>> keys{"keys"};
  Input<Buffer<int64_t, 1>> owners{"owners"};  // These two number the bags through the tables.
  Input<Buffer<int64_t, 1>> sizes{"sizes"};
  Input<Buffer<void, 3>> weights{"weights"};  // As read_at takes them.
  Input<int> bags{"bags"};                    // Of each table.
  Input<int> source_step{"source_step"};      // From one bag's row of grad_out to the next.
  Output<Func> terms{"terms", 1};

  void configure() {
    weights.set_type(type);
    terms.set_type({Int(32), type});
  }

  void generate() {
    const Var k("k");
    const Expr entry = entry_of(keys(k)), counts = is_row(row_of(keys(k)));
    const Expr t = table_of(k, &Table::first_entry, entry)(k);
    // After bad offsets, an entry may seem to be in another table's bag.
    const Expr bag =
        clamp(cast<int32_t>(clamped_read(owners, {entry})) - t * (bags + 1), 0, bags - 1);
    const Expr size =
        only_if(get(&Table::mean, t) != 0, clamped_read(sizes, {t * (bags + 1) + bag}), 1);
    const Expr offset = get(&Table::weights_offset, t) +
                        (entry - get(&Table::first_entry, t)) * get(&Table::weights_stride, t);
    const Expr weight =
        only_if(counts && get(&Table::has_weights, t) != 0, read_at(weights, offset), 1);
    terms(k) = Tuple(select(counts, get_int(&Table::first_source, t) + bag * source_step, -1),
                     weight / cast(type, size));
    as_memory(weights);
    start_at_zero(keys, owners, sizes, Func(terms).output_buffers().front());
    schedule_cuda_elementwise(terms);
  }
};

// For each group: the key at which it begins, and where in memory its sum goes. A dense gradient
// has a group for each row, and a sparse one for each row that has keys, and then empty ones.
class GroupsGenerator : public ReadsTables<GroupsGenerator> {
 public:
  Input<Buffer<int64_t, 1>> keys{"keys"};
  Input<Buffer<int64_t, 1>> counts{"counts"};  // Of distinct rows, up to each key.
  Input<bool> sparse{"sparse"};
  Output<Func> groups{"groups", {Int(32), Int(64)}, 1};

  void generate() {
    const Var i("i");
    const Func table = table_of(i, &Table::first_group, i);
    const Expr own = i - get_int(&Table::first_group, table(i));
    const Expr first_row = get_int(&Table::first_row, table(i));
    const Expr end_row = first_row + get_int(&Table::rows, table(i));
    const Expr last = keys.dim(0).max();

    const Func of_row = count_while({i}, last, last, [&](const Expr& k) {
      return row_of(keys(k)) < first_row + select(sparse, 0, own);
    });
    const Expr earlier = only_if(sparse && of_row(i) > 0, clamped_read(counts, {of_row(i) - 1}), 0);
    const Func of_distinct = count_while({i}, last, select(sparse, last, 0), [&](const Expr& k) {
      return row_of(keys(k)) < end_row && counts(k) <= earlier + own;
    });
    groups(i) =
        Tuple(select(sparse, of_distinct(i), of_row(i)),
              get(&Table::values_offset, table(i)) + own * get(&Table::values_stride, table(i)));
    start_at_zero(keys, counts, Func(groups).output_buffers().front());
    schedule_cuda_searches(groups, {table, of_row, of_distinct});
  }
};

// Each sparse gradient's rows, and how many there are.
class RowsGenerator : public ReadsTables<RowsGenerator> {
 public:
  Input<Buffer<int64_t, 1>> keys{"keys"};
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Output<Buffer<int64_t, 3>> memory{"memory"};  // As read_at takes it.

  void generate() {
    const Var i("i"), x("x"), y("y"), z("z");
    const Expr groups = bounds.dim(0).max();
    const Func table = table_of(i, &Table::first_group, i);
    const auto has_keys = [&](const Expr& group) {
      return clamped_read(bounds, {group}) < clamped_read(bounds, {group + 1});
    };

    const RDom r(0, groups, 0, 2);
    const Expr t = table(r.x), gives_count = r.y == 1;
    const Expr own = r.x - get_int(&Table::first_group, t);
    const Expr last = tables.dim(1).max();
    const Expr end = select(t < last, get_int(&Table::first_group, min(t + 1, last)), groups);
    // The last group that has keys gives the count, or else the first.
    const Expr writes =
        !gives_count || select(has_keys(r.x), r.x + 1 == end || !has_keys(r.x + 1), own == 0);
    const Expr place = select(gives_count, get(&Table::count_offset, t),
                              get(&Table::rows_offset, t) + own * get(&Table::rows_stride, t));
    const Expr row = row_of(clamped_read(keys, {bounds(r.x)})) - get_int(&Table::first_row, t);
    const auto inside = [&](const Expr& coordinate, int d) {
      return unsafe_promise_clamped(cast<int32_t>(coordinate), 0, memory.dim(d).max());
    };
    const Expr value =
        select(has_keys(r.x), select(gives_count, own + 1, row), gives_count, 0, Int(32).max());
    memory(x, y, z) = undef<int64_t>();
    memory(0, inside(place & ((1 << kPageBits) - 1), 1), inside(place >> kPageBits, 2)) =
        select(writes, cast<int64_t>(value), undef<int64_t>());
    start_at_zero(keys, bounds, memory);
    memory.dim(1).set_stride(1).dim(2).set_stride(1 << kPageBits);
    schedule_cuda_scatter(memory, r);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::KeysGenerator, joint_keys)
HALIDE_REGISTER_GENERATOR(sylvite::generators::TermsGenerator, joint_terms)
HALIDE_REGISTER_GENERATOR(sylvite::generators::GroupsGenerator, joint_groups)
HALIDE_REGISTER_GENERATOR(sylvite::generators::RowsGenerator, joint_rows)
