#include "generators/convert.h"

#include "generators/elements.h"
#include "generators/kernel_generator.h"

namespace sylvite::generators {

using namespace Halide;

Convert convert(const Func& input, Type output_type, bool saturate) {
  Convert s;
  const Expr value = input.type() == UInt(8) ? input(s.x, s.y, s.z) : widen(input(s.x, s.y, s.z));
  s.converted(s.x, s.y, s.z) = (saturate ? round_to_finite : round_to)(output_type, value);
  return s;
}

namespace {

class ConvertGenerator : public KernelGenerator<ConvertGenerator> {
 public:
  enum class Method { rounding, saturating };
  GeneratorParam<Method> variant{
      "variant",
      Method::rounding,
      {{"rounding", Method::rounding}, {"saturating", Method::saturating}}};

  Input<Buffer<void, 3>> input{"input"};
  Output<Buffer<void, 3>> output{"output"};

  void configure() {
    input.set_type(type);
    output.set_type(second_type);
  }

  void generate() {
    Convert stages = convert(input, output.type(), variant == Method::saturating);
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
