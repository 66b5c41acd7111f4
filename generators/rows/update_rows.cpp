#include "generators/rows/update_rows.h"

#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "generators/rows/random_rounding.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

template <class Derived>
class ReadsGradient : public PlainGenerator<Derived> {
 public:
  GeneratorInput<Buffer<void, 2>> values{"values"};  // (column, entry), already widened.
  GeneratorInput<Buffer<int32_t, 1>> rows{"rows"};
  // Only CUDA's kernels read these two. Without rows, each entry is the row of its own number. The
  // verdict is negative if the checks have failed.
  GeneratorInput<bool> has_rows{"has_rows"};
  GeneratorInput<Buffer<int32_t, 1>> verdict{"verdict"};
  GeneratorInput<double> sign{"sign"};
  GeneratorInput<double> l2{"l2"};

 protected:
  Expr number(const Expr& value) { return cast(this->accumulator(), value); }

  Expr row_of_entry(const Expr& entry, const Expr& last_row) {
    const Expr named = promised_read(rows, {entry});
    return unsafe_promise_clamped(this->for_cuda() ? only_if(has_rows, named, entry) : named, 0,
                                  last_row);
  }

  Expr may_step(const Expr& entry) {
    if (!this->for_cuda()) return cast<bool>(1);
    // Given a plain 0, Halide's bounds inference would load the verdict on the host.
    return entry <= values.dim(1).max() &&
           only_if(has_rows, clamped_read(verdict, {popcount(entry) / 32}) >= 0, true);
  }

  Expr gradient(const Expr& column, const Expr& entry, const Expr& weight) {
    const Expr given = promised_read(values, {column, entry}) * number(sign);
    return only_if(l2 == 0, given, given + weight * number(l2));
  }

  void constrain_inputs() {
    start_at_zero(values, rows, verdict);
    allow_any_strides(values);
  }
};

class UpdateRowsGenerator : public ReadsGradient<UpdateRowsGenerator> {
 public:
  Input<Buffer<void, 1>> row_squares{"row_squares"};
  Input<bool> has_row_squares{"has_row_squares"};
  Input<double> rate{"rate"};
  Input<double> kept{"kept"};  // Of a weight, by decoupled decay.
  Input<double> eps{"eps"};
  Input<double> momentum_gain{"momentum_gain"};  // 1 - beta1
  Input<double> squares_gain{"squares_gain"};    // 1 - beta2
  Input<uint64_t> key{"key"};                    // For the rounding.
  // The same memory as the output's three buffers, since Halide would store one field of a tuple
  // before it loads for the next.
  Input<Buffer<void, 2>> table{"table"};
  Input<Buffer<void, 2>> squares{"squares"};
  Input<Buffer<void, 2>> momentum{"momentum"};
  Output<Func> state{"state", 2};

  void configure() {
    values.set_type(accumulator());
    row_squares.set_type(accumulator());
    table.set_type(type);
    squares.set_type(accumulator());
    momentum.set_type(accumulator());
    state.set_type({type.value(), accumulator(), accumulator()});
  }

  void generate() {
    const Var column("column"), row("row"), entry("entry");
    const Expr own_row = row_of_entry(entry, table.dim(1).max());
    const auto old = [&](const ImageParam& buffer) {
      return widen(promised_read(buffer, {column, own_row}));
    };
    const auto over_root = [&](const Expr& x, const Expr& square) {
      return x / (sqrt(square) + number(eps));
    };
    RowStep s{.each = RDom(0, values.dim(0).extent(), 0, values.dim(1).extent())};
    const Expr of_row = promised_read(row_squares, {own_row});
    s.rate(entry) = only_if(has_row_squares, over_root(number(rate), of_row), number(rate));

    // The first field is the step's direction until the weight takes its place.
    const Expr g = gradient(column, entry, old(table));
    Fields next = {g};
    s.read = {ImageParam(table)};
    if (variant.value() == "adagrad") {
      const Expr sum = old(squares) + g * g;
      next = {over_root(g, sum), sum};
      s.read.emplace_back(ImageParam(squares));
    } else if (variant.value() == "adam") {
      const Expr second = old(squares) + (g * g - old(squares)) * number(squares_gain);
      const Expr first = old(momentum) + (g - old(momentum)) * number(momentum_gain);
      next = {over_root(first, second), second, first};
      s.read.insert(s.read.end(), {ImageParam(squares), ImageParam(momentum)});
    }
    const Expr stepped = old(table) * number(kept) - next[0] * s.rate(entry);
    next[0] = round_at_random(type, stepped, noise_at(key, own_row, column));
    s.next(column, entry) = Tuple(next);

    const Expr untouched = undef(accumulator());
    Fields stored = fields_at(s.next(s.each.x, s.each.y));
    stored.resize(3, untouched);
    if (for_cuda()) s.each.where(may_step(s.each.y));
    s.state(column, row) = {undef(type), untouched, untouched};
    s.state(s.each.x, row_of_entry(s.each.y, table.dim(1).max())) = Tuple(stored);
    state = s.state;

    constrain_inputs();
    start_at_zero(row_squares, table, squares, momentum, s.state.output_buffers().front());
    allow_any_strides(row_squares, table, squares, momentum);
    for (OutputImageParam& each : s.state.output_buffers()) allow_any_strides(each);
    if (for_cuda()) return schedule_cuda(s);
    schedule_cpu(s, tile().lanes, ImageParam(rows), ImageParam(values), get_pipeline());
  }
};

class RowSquaresGenerator : public ReadsGradient<RowSquaresGenerator> {
 public:
  Input<Buffer<void, 2>> table{"table"};
  Output<Buffer<void, 1>> squares{"squares"};

  void configure() {
    values.set_type(accumulator());
    table.set_type(type);
    squares.set_type(accumulator());
  }

  void generate() {
    const Var row("row"), entry("entry");
    const Expr width = values.dim(0).extent(), last_row = table.dim(1).max();
    RowSquares s{.each_entry = RDom(0, values.dim(1).extent())};
    s.sum = reduce_rows(
        entry, width, may_step(entry), Reducer::sum(accumulator()), [&](const Expr& column) {
          const Expr weight = promised_read(table, {column, row_of_entry(entry, last_row)});
          const Expr g = gradient(column, entry, widen(weight));
          return Fields{g * g};
        });
    if (for_cuda()) s.each_entry.where(may_step(s.each_entry));
    s.squares(row) = undef(accumulator());
    s.squares(row_of_entry(s.each_entry, last_row)) += s.sum.total(s.each_entry) / number(width);
    squares = s.squares;

    constrain_inputs();
    start_at_zero(table, squares);
    allow_any_strides(table, squares);
    for_cuda() ? schedule_cuda(s) : schedule_cpu(s, ImageParam(values));
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::UpdateRowsGenerator, update_rows)
HALIDE_REGISTER_GENERATOR(sylvite::generators::RowSquaresGenerator, row_squares)
