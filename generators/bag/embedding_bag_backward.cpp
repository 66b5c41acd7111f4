#include "generators/bag/embedding_bag_backward.h"

#include "generators/bag/entry_order.h"
#include "generators/common/elementwise.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// For each entry, in the order of their keys: its bag, or -1, and what to multiply by.
class TermsGenerator : public KernelGenerator<TermsGenerator> {
 public:
  // `routed` has, for a weight, the row that must have won.
  GeneratorParam<std::string> variant{"variant", "weighted"};

  Input<Buffer<int64_t, 1>> keys{"keys"};
  Input<Buffer<int64_t, 1>> owners{"owners"};
  Input<Buffer<int64_t, 1>> sizes{"sizes"};
  Input<bool> mean{"mean"};
  Input<Buffer<void, 1>> weights{"weights"};
  Input<bool> has_weights{"has_weights"};
  Input<int> first_row{"first_row"};
  Output<Func> terms{"terms", 1};

  void configure() {
    weights.set_type(type);
    terms.set_type({Int(32), type});
  }

  void generate() {
    const Var k("k");
    const auto bag_at = [&](const Expr& position) {
      return cast<int32_t>(clamped_read(owners, {entry_of(keys(position))}));
    };
    const Expr row = row_of(keys(k));
    Expr counts = is_row(row);
    Expr factor = row + first_row;
    if (variant.value() == "routed") {
      // A row that a bag names twice wins once.
      const Expr before = max(k - 1, 0);
      counts = counts && (k == 0 || row != row_of(keys(before)) || bag_at(k) != bag_at(before));
      factor = select(counts, factor, Int(32).min());
    } else {
      const Expr size = only_if(mean, clamped_read(sizes, {bag_at(k)}), 1);
      factor =
          only_if(has_weights, clamped_read(weights, {entry_of(keys(k))}), 1) / cast(type, size);
    }
    terms(k) = Tuple(select(is_row(row), bag_at(k), -1), factor);

    start_at_zero(keys, owners, sizes, weights, Func(terms).output_buffers().front());
    (for_cuda() ? schedule_cuda_elementwise : schedule_cpu_terms)(terms);
  }
};

// The gradient of each entry's weight. `rows` is negative for an entry that gets none.
class DotsGenerator : public PlainGenerator<DotsGenerator> {
 public:
  Input<Buffer<void, 2>> table{"table"};
  Input<Buffer<void, 2>> grad_out{"grad_out"};
  Input<int> width{"width"};  // May be 0, which no buffer's extent can.
  Input<Buffer<int32_t, 1>> rows{"rows"};
  Input<Buffer<int64_t, 1>> owners{"owners"};
  Input<Buffer<int64_t, 1>> sizes{"sizes"};
  Input<bool> mean{"mean"};
  Output<Buffer<void, 1>> dots{"dots"};

  void configure() {
    table.set_type(type);
    grad_out.set_type(second_type);
    dots.set_type(accumulator());
  }

  void generate() {
    const Var entry("entry");
    const Expr row = clamped_read(rows, {entry});
    const Expr bag = cast<int32_t>(clamped_read(owners, {entry}));
    const Expr counts = row >= 0 && bag >= 0;
    const auto term = [&](const Expr& column) {
      return widen(promised_read(table, {column, row})) *
             widen(promised_read(grad_out, {column, bag}));
    };
    RowReduction stages = reduce_rows(entry, width, counts, Reducer::sum(accumulator()),
                                      [&](const Expr& column) { return Fields{term(column)}; });
    // On the CPU, a row that does not fill a vector is faster one column at a time.
    const Expr is_narrow = width < RowReduction::kLanes;
    RDom column(0, width);
    column.where(counts);
    const Expr total = for_cuda() ? stages.total(entry)
                                  : select(is_narrow, sum(term(column)), stages.total(entry));
    const Expr size = only_if(mean && counts, clamped_read(sizes, {bag}), 1);
    dots(entry) = total / cast(accumulator(), size);

    start_at_zero(table, grad_out, rows, owners, sizes, dots);
    allow_any_strides(table, grad_out);
    if (for_cuda()) return schedule_cuda(stages, Func(dots));
    schedule_cpu_dots(stages, dots, is_narrow, ImageParam(table), ImageParam(grad_out),
                      ImageParam(rows), get_pipeline());
  }
};

// The gradient of max for long bags, on the CPU: adds each element of grad_out to the row of `sums`
// that `targets` names, unless that is negative.
class ScatterGenerator : public PlainGenerator<ScatterGenerator> {
 public:
  Input<Buffer<void, 2>> grad_out{"grad_out"};
  Input<Buffer<int32_t, 2>> targets{"targets"};
  Output<Buffer<void, 2>> sums{"sums"};

  void configure() {
    grad_out.set_type(type);
    sums.set_type(type);
  }

  void generate() {
    const Var column("column"), row("row");
    RDom bag(0, targets.dim(1).extent(), "bag");
    const Expr target = clamped_read(targets, {column, bag});
    bag.where(target >= 0);
    sums(column, row) = undef(type);
    sums(column, unsafe_promise_clamped(target, 0, sums.dim(1).max())) += grad_out(column, bag);

    start_at_zero(grad_out, targets, sums);
    allow_any_strides(grad_out, sums);
    schedule_cpu_scatter(sums);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::TermsGenerator, embedding_bag_terms)
HALIDE_REGISTER_GENERATOR(sylvite::generators::DotsGenerator, embedding_bag_dots)
HALIDE_REGISTER_GENERATOR(sylvite::generators::ScatterGenerator, embedding_bag_scatter)
