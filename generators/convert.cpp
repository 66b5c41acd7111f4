#include "generators/convert.h"

#include "generators/elements.h"
#include "generators/kernel_generator.h"

namespace sylvite::generators {

using namespace Halide;

Convert convert(const Func& input, Type output_type) {
  Convert s;
  s.widened(s.x, s.y, s.z) = widen(input(s.x, s.y, s.z));
  s.converted(s.x, s.y, s.z) = round_to(output_type, s.widened(s.x, s.y, s.z));
  return s;
}

namespace {

class ConvertGenerator : public KernelGenerator<ConvertGenerator> {
 public:
  GeneratorParam<std::string> variant{"variant", "strided"};

  Input<Buffer<void, 3>> input{"input"};
  Output<Buffer<void, 3>> output{"output"};

  void configure() { input.set_type(type); }

  void generate() {
    Convert stages = convert(input, output.type());
    output = stages.converted;
    start_at_zero(input, output);
    allow_any_strides(input, output);
    schedule_cpu(stages, ImageParam(input), tile().lanes);
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::ConvertGenerator, convert)
