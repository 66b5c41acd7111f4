#include "generators/rows/embedding_renorm.h"

#include <cmath>

#include "generators/bag/entry_order.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// t^p, for t in [0, 1].
Expr power(const Expr& t, const Expr& p) {
  const Type type = t.type();
  const Expr zero = constant(type, 0);
  const Expr is_normal = exact_less(constant(type, type.bits() == 32 ? 0x1p-126 : 0x1p-1022), t);
  const Expr exponent = min(cast(type, min(p, Expr(1e30))) * scaled_log({t, zero}), zero);
  return only_if(p == 2, t * t, only_if(p == 1, t, select(is_normal, flushed_exp(exponent), zero)));
}

class RenormGenerator : public PlainGenerator<RenormGenerator> {
 public:
  Input<Buffer<void, 2>> table{"table"};
  Input<Buffer<int64_t, 1>> keys{"keys"};
  Input<double> max_norm{"max_norm"};
  Input<double> p{"p"};
  Output<Buffer<void, 2>> output{"output"};  // The table again.

  void configure() {
    table.set_type(type);
    output.set_type(type);
  }

  void generate() {
    Renorm s;
    const Expr width = table.dim(0).extent();
    const auto row_at = [&](const Expr& key) { return row_of(clamped_read(keys, {key})); };
    const auto element = [&](const Expr& column, const Expr& key) {
      return widen(promised_read(table, {column, row_at(key)}));
    };
    // A fault sorts first, and then no row may change. Given a plain 0, Halide's bounds inference
    // would load that key on the host.
    const Expr first_key = popcount(s.key) / 32;
    const Expr wanted = is_row(row_at(s.key)) && row_at(first_key) >= 0 &&
                        s.key <= keys.dim(0).max() &&
                        (s.key == 0 || row_at(s.key) != row_at(s.key - 1));

    const Reducer largest{{constant(accumulator(), 0)}, [](const Fields& a, const Fields& b) {
                            return Fields{running_max(a[0], b[0])};
                          }};
    s.largest = reduce_rows(s.key, width, wanted, largest, [&](const Expr& column) {
      return Fields{abs(element(column, s.key))};
    });
    const Expr scale = s.largest.total(s.key);
    s.powers = reduce_rows(
        s.key, width, wanted && !is_inf(p), Reducer::sum(accumulator()), [&](const Expr& column) {
          const Expr size = abs(element(column, s.key));
          return Fields{power(select(exact_less(size, scale), size / scale, 1), p)};
        });

    const Expr sum = cast<double>(s.powers.total(s.key));
    const Expr root = only_if(p == 2, sqrt(sum),
                              only_if(p == 1, sum, only_if(is_inf(p), Expr(1.0), pow(sum, 1 / p))));
    const Expr wide_scale = cast<double>(scale);
    // Divided through by the root, since the norm itself may overflow.
    s.factor(s.key) = select(wanted && exact_less(max_norm / root, wide_scale),
                             max_norm / root / (wide_scale + Expr(1e-7) / root), 1);

    s.each = RDom(0, width, 0, keys.dim(0).extent());
    s.each.where(s.factor(s.each.y) != 1);
    const Var column("column"), row("row");
    s.shrunk(column, row) = undef(type);
    s.shrunk(s.each.x, unsafe_promise_clamped(row_at(s.each.y), 0, table.dim(1).max())) =
        round_to(type, cast(accumulator(), element(s.each.x, s.each.y) * s.factor(s.each.y)));
    output = s.shrunk;

    start_at_zero(table, keys, output);
    allow_any_strides(table, output);
    if (for_cuda()) return schedule_cuda(s);
    schedule_cpu(s, ImageParam(table));
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::RenormGenerator, embedding_renorm)
