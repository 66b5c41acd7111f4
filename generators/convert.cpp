#include "generators/convert.h"

#include "generators/elements.h"
#include "generators/kernel_generator.h"

namespace sylvite::generators {

using namespace Halide;

Convert convert(const Func& input, Type output_type, bool saturate) {
  Convert s;
  Expr value = widen(input(s.x, s.y, s.z));
  if (saturate) {
    constexpr float kLargestF16 = 65504;
    value = select(is_finite(value), clamp(value, -kLargestF16, kLargestF16), value);
  }
  s.converted(s.x, s.y, s.z) = round_to(output_type, value);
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

  void configure() { input.set_type(type); }

  void generate() {
    Convert stages = convert(input, output.type(), variant == Method::saturating);
    output = stages.converted;
    start_at_zero(input, output);
    allow_any_strides(input, output);
    schedule_cpu(stages, ImageParam(input), tile().lanes, get_pipeline());
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::ConvertGenerator, convert)
