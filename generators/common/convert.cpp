#include "generators/common/convert.h"

#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "protocol/convert.h"

namespace sylvite::generators {

using namespace Halide;

Convert convert(const Func& input, Type output_type, bool saturate) {
  Convert s;
  const Expr given = input(s.x, s.y, s.z);
  s.converted(s.x, s.y, s.z) =
      given.type() == output_type
          ? given
          : (saturate ? round_to_finite : round_to)(output_type, widen(given));
  return s;
}

namespace {

class ConvertGenerator : public KernelGenerator<ConvertGenerator> {
 public:
  using Overflow = protocol::Overflow;
  GeneratorParam<Overflow> variant{
      "variant",
      Overflow::to_infinity,
      {{"to_infinity", Overflow::to_infinity}, {"saturates", Overflow::saturates}}};

  Input<Buffer<void, 3>> input{"input"};
  Output<Buffer<void, 3>> output{"output"};

  void configure() {
    input.set_type(type);
    output.set_type(second_type);
  }

  void generate() {
    Convert stages = convert(input, output.type(), variant == Overflow::saturates);
    output = stages.converted;
    start_at_zero(input, output);
    allow_any_strides(input, output);
    if (for_cuda()) return schedule_cuda(stages);
    schedule_cpu(stages, ImageParam(input), tile().lanes, get_pipeline());
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::ConvertGenerator, convert)
