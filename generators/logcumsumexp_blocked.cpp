#include "generators/logcumsumexp_blocked.h"

#include <functional>
#include <vector>

#include "generators/elementwise.h"
#include "generators/exp_sum.h"
#include "generators/kernel_generator.h"
#include "generators/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using Terms = std::function<ExpSum(const Expr& position)>;

ExpSum sum_at(const FuncRef& fields) { return ExpSum::from_fields(Tuple(fields).as_vector()); }

ExpSum choose(const Expr& condition, const ExpSum& if_true, const ExpSum& if_false) {
  return ExpSum::from_fields(
      select(condition, Tuple(if_true.fields()), Tuple(if_false.fields())).as_vector());
}

// before(i, ...) = start + terms(0) + ... + terms(i - 1), for i up to and including `count`.
void define_running(Func& before, const std::vector<Var>& at, const ExpSum& start,
                    const Terms& terms, int count) {
  const RDom i(0, count + 1);
  const auto with_first = [&](const Expr& first) {
    std::vector<Expr> position(at.begin(), at.end());
    position.front() = first;
    return before(position);
  };
  before(at) = Tuple(std::vector<Expr>(ExpSum::kFields, undef(start.sum.type())));
  const Expr previous = max(i - 1, 0);
  with_first(i) =
      Tuple(choose(i == 0, start, sum_at(with_first(previous)).plus(terms(previous))).fields());
}

// `terms` is a step of the current part; `carry` is what precedes the current tile.
void sum_upwards(BlockedScan& s, const Blocking& blocking, const Terms& terms,
                 const ExpSum& carry) {
  const ExpSum empty = ExpSum::empty(carry.sum.type());
  FuncRef total = s.part_total(s.part, s.lane, s.tile, s.slab);
  total = Tuple(empty.fields());
  total = Tuple(sum_at(total).plus(terms(RDom(0, blocking.part_steps))).fields());

  const int parts = blocking.group_parts();
  define_running(
      s.before_part, {s.part, s.group, s.lane, s.tile, s.slab}, empty,
      [&](const Expr& part) {
        return sum_at(s.part_total(s.group * parts + part, s.lane, s.tile, s.slab));
      },
      parts);
  define_running(
      s.before_group, {s.group, s.lane, s.tile, s.slab}, carry,
      [&](const Expr& group) {
        return sum_at(s.before_part(parts, group, s.lane, s.tile, s.slab));
      },
      blocking.groups());
}

void sum_downwards(BlockedScan& s, const Blocking& blocking, const Terms& terms,
                   const ExpSum& carry) {
  ExpSum start = carry;
  if (blocking.parts > 1) {
    sum_upwards(s, blocking, terms, carry);
    const Expr group = s.part / blocking.group_parts();
    start = sum_at(s.before_group(group, s.lane, s.tile, s.slab))
                .plus(sum_at(
                    s.before_part(s.part % blocking.group_parts(), group, s.lane, s.tile, s.slab)));
  }
  define_running(s.before_step, {s.step, s.part, s.lane, s.tile, s.slab}, start, terms,
                 blocking.part_steps);
}

// The input is elements in `columns`, `rows` or rows of aligned `vectors`, or else it is sums, of
// which the result is the tiles' `totals` or the `carries` that precede each.
enum class Job { columns, rows, vectors, totals, carries };

// With `kValues` the output is the logs, and otherwise the fields of sums.
template <bool kValues>
class BlockedGenerator : public KernelGenerator<BlockedGenerator<kValues>> {
 public:
  GeneratorParam<Job> variant{"variant",
                              Job::columns,
                              {{"columns", Job::columns},
                               {"rows", Job::rows},
                               {"vectors", Job::vectors},
                               {"totals", Job::totals},
                               {"carries", Job::carries}}};

  GeneratorInput<Buffer<void, 4>> input{"input"};      // (lane, step, slab, field)
  GeneratorInput<Buffer<void, 4>> carries{"carries"};  // (lane, tile, slab, field)
  GeneratorInput<bool> has_carries{"has_carries"};
  GeneratorInput<bool> exclusive{"exclusive"};
  GeneratorInput<bool> reverse{"reverse"};  // For vectors. The others take a negative stride.
  GeneratorOutput<Func> output{"output", 3};

  void configure() {
    input.set_type(this->type);
    carries.set_type(this->accumulator());
    output.set_type(kValues ? std::vector<Type>{this->type}
                            : std::vector<Type>(ExpSum::kFields, this->accumulator()));
  }

  void generate() {
    const int parts = kBlockThreads / this->tile_vectors;
    const Blocking blocking{
        .lanes = this->tile_vectors,
        .parts = parts,
        .part_steps = this->tile_rows / parts,
        .steps_adjacent =
            variant == Job::rows || variant == Job::vectors || this->tile_vectors == 1,
        .vector_steps = variant == Job::vectors ? 16 / input.type().bytes() : 1};
    BlockedScan s;
    const Terms terms = read_terms(s, blocking);
    if (kValues || variant == Job::carries) {
      sum_downwards(s, blocking, terms, read_carry(s));
      s.finished(s.step, s.part, s.lane, s.tile, s.slab) = finish(s);
      const Expr at = in_scan_order(s.step % blocking.tile_steps(), blocking);
      s.result(s.lane, s.step, s.slab) =
          s.finished(at % blocking.part_steps, at / blocking.part_steps, s.lane,
                     s.step / blocking.tile_steps(), s.slab);
    } else {
      sum_upwards(s, blocking, terms, ExpSum::empty(this->accumulator()));
      s.result(s.lane, s.step, s.slab) = s.before_group(blocking.groups(), s.lane, s.step, s.slab);
    }
    output = s.result;

    start_at_zero(input, carries, s.result.output_buffers().front());
    allow_any_strides(input, carries);
    for (OutputImageParam buffer : s.result.output_buffers()) allow_any_strides(buffer);
    if (variant == Job::vectors) {
      input.dim(1).set_stride(1);
      s.result.output_buffer().dim(1).set_stride(1);
    }
    schedule_cuda(s, blocking, this->get_pipeline());
  }

 private:
  // Past the ends it repeats the last lane or step, which only results that are not stored can see.
  static Expr read(const GeneratorInput<Buffer<void, 4>>& buffer, const BlockedScan& s,
                   const Expr& step, int field) {
    return buffer(min(s.lane, buffer.dim(0).max()), min(step, buffer.dim(1).max()), s.slab, field);
  }

  // Vectors are aligned only when walked forwards. They fit one tile, so it is turned round
  // instead.
  Expr in_scan_order(const Expr& step, const Blocking& blocking) {
    if (variant != Job::vectors) return step;
    return clamp(select(reverse, input.dim(1).max() - step, step), 0, blocking.tile_steps() - 1);
  }

  Terms read_terms(BlockedScan& s, const Blocking& blocking) {
    const Expr first = (s.tile * blocking.parts + s.part) * blocking.part_steps;
    if (variant == Job::totals || variant == Job::carries) {
      return [this, &s, first](const Expr& step) {
        std::vector<Expr> fields(ExpSum::kFields);
        for (int i = 0; i < ExpSum::kFields; ++i) fields[i] = read(input, s, first + step, i);
        return ExpSum::from_fields(fields);
      };
    }
    // Asked of a whole vector at once, so that it can be loaded as one.
    const Expr vector = first + s.step / blocking.vector_steps * blocking.vector_steps;
    const Expr inside = s.lane <= input.dim(0).max() && vector <= input.dim(1).max();
    const Expr element =
        input(unsafe_promise_clamped(s.lane, 0, input.dim(0).max()),
              unsafe_promise_clamped(first + s.step, 0, input.dim(1).max()), s.slab, 0);
    s.elements(s.step, s.part, s.lane, s.tile, s.slab) = only_if(inside, element, 0);
    return [this, &s, blocking](const Expr& step) {
      const Expr at = in_scan_order(s.part * blocking.part_steps + step, blocking);
      return ExpSum::of(widen(
          s.elements(at % blocking.part_steps, at / blocking.part_steps, s.lane, s.tile, s.slab)));
    };
  }

  ExpSum read_carry(const BlockedScan& s) {
    std::vector<Expr> fields = ExpSum::empty(this->accumulator()).fields();
    for (int i = 0; i < ExpSum::kFields; ++i) {
      fields[i] = only_if(has_carries, read(carries, s, s.tile, i), fields[i]);
    }
    return ExpSum::from_fields(fields);
  }

  Tuple finish(const BlockedScan& s) {
    const auto before = [&](const Expr& step) {
      return sum_at(s.before_step(step, s.part, s.lane, s.tile, s.slab));
    };
    if (!kValues) return Tuple(before(s.step).fields());
    return Tuple(
        round_to_finite(this->type, choose(exclusive, before(s.step), before(s.step + 1)).log()));
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::BlockedGenerator<true>, logcumsumexp_blocked)
HALIDE_REGISTER_GENERATOR(sylvite::generators::BlockedGenerator<false>, logcumsumexp_blocked_sums)
