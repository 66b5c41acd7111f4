// A program of the build, linked with each room's generators. It writes the C++ type of a
// generator's kernels without compiling one, which is all that the runtime needs to be compiled.
//
//   <program> HEADER -g GENERATOR target=TARGET [PARAMETER=VALUE...]
#include <Halide.h>

#include <exception>
#include <fstream>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

std::string c_type(const Halide::Parameter& argument) {
  if (argument.is_buffer()) return "halide_buffer_t*";
  return Halide::type_to_c_type(argument.type(), false);
}

// In the kernel's order: the inputs, and then a buffer for each value of each output.
std::vector<Halide::Parameter> kernel_arguments(Halide::Internal::AbstractGenerator& generator) {
  const Halide::Pipeline pipeline = generator.build_pipeline();
  std::vector<Halide::Parameter> arguments;
  for (const auto& declared : generator.arginfos()) {
    if (declared.dir != Halide::Internal::ArgInfoDirection::Input) continue;
    for (const auto& input : generator.input_parameter(declared.name)) arguments.push_back(input);
  }
  for (const Halide::Func& output : pipeline.outputs()) {
    for (const auto& buffer : output.output_buffers()) arguments.push_back(buffer.parameter());
  }
  return arguments;
}

void write_signature(const std::string& path, const std::string& name,
                     std::span<const std::string> settings) {
  Halide::GeneratorParamsMap parameters;
  for (const std::string& setting : settings) {
    const auto equals = setting.find('=');
    parameters[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  const Halide::GeneratorContext context{Halide::Target(parameters["target"])};
  parameters.erase("target");
  const auto generator = Halide::Internal::GeneratorRegistry::create(name, context);
  if (!generator) throw std::runtime_error("this program has no generator named " + name);
  generator->set_generatorparam_values(parameters);

  std::ofstream header(path);
  header.exceptions(std::ios::failbit | std::ios::badbit);
  header << "// Written by generators/common/write_signature.cpp.\n#pragma once\n\n"
         << "#include <HalideRuntime.h>\n\n"
         << "using " << name << "_signature = int(\n    const void* /*user_context*/";
  for (const Halide::Parameter& argument : kernel_arguments(*generator)) {
    header << ",\n    " << c_type(argument) << " /*" << argument.name() << "*/";
  }
  header << ");\n" << std::flush;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 3 || words[1] != "-g") {
    throw std::runtime_error("the arguments are HEADER -g GENERATOR [PARAMETER=VALUE...]");
  }
  write_signature(words[0], words[2], std::span(words).subspan(3));
} catch (const Halide::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << "write_signature: " << error.what() << '\n';
  return 1;
}
