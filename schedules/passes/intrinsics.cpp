#include "schedules/passes/intrinsics.h"

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

Expr intrinsic(Call::IntrinsicOp operation, Type type, const std::vector<Expr>& arguments) {
  return Call::make(type, operation, arguments, Call::PureIntrinsic);
}

}  // namespace

Expr constant(Type type, double value) { return make_const(type, value); }

Expr exact_add(const Expr& a, const Expr& b) {
  return intrinsic(Call::strict_add, a.type(), {a, b});
}
Expr exact_sub(const Expr& a, const Expr& b) {
  return intrinsic(Call::strict_sub, a.type(), {a, b});
}
Expr exact_mul(const Expr& a, const Expr& b) {
  return intrinsic(Call::strict_mul, a.type(), {a, b});
}
Expr exact_div(const Expr& a, const Expr& b) {
  return intrinsic(Call::strict_div, a.type(), {a, b});
}
Expr exact_less(const Expr& a, const Expr& b) { return intrinsic(Call::strict_lt, Bool(), {a, b}); }

Expr only_if(const Expr& condition, const Expr& value, const Expr& otherwise) {
  return intrinsic(Call::if_then_else, value.type(),
                   {condition, value, cast(value.type(), otherwise)});
}

Expr masked_load(const Expr& condition, const Expr& load) {
  return intrinsic(Call::if_then_else, load.type(), {likely(condition), load});
}

Expr read_directly(const ImageParam& buffer, const std::vector<Expr>& at) {
  return Call::make(buffer.parameter(), at);
}

Expr emulated_f16_to_f32(const Expr& value) { return float16_to_float32(value); }

// Halide's emulation copies its argument several times, which takes seconds for a large one.
Expr emulated_f32_to_f16(const Expr& value) {
  const std::string name = "f32_to_round";
  return graph_substitute(name, value, float32_to_float16(Variable::make(value.type(), name)));
}

}  // namespace sylvite::generators
