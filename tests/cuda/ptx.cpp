#include "cuda/ptx.h"

#include <algorithm>
#include <fstream>
#include <regex>
#include <set>

namespace sylvite_test {
namespace {

using Registers = std::set<std::string>;

Registers registers_in(const std::string& operands) {
  static const std::regex kRegister(R"(%\w+)");
  return {std::sregex_token_iterator(operands.begin(), operands.end(), kRegister), {}};
}

}  // namespace

int wide_loads_in_flight(const std::string& kernel) {
  // Its operation, destination and sources.
  const std::regex instruction(R"(\s+(?:@\S+\s+)?([a-z]\S+)\s+(\{.*?\}|\S+),(.*);)");
  const std::regex wide_load(R"(ld\.global.*\.(v4\.[bfu]32|v2\.[bfu]64))");

  std::ifstream ptx(SYLVITE_KERNEL_DIR "/cuda/" + kernel + ".device_code");
  Registers awaited;
  int in_flight = 0;
  int most = 0;
  for (std::string line; std::getline(ptx, line);) {
    if (line.find(".entry") != std::string::npos) in_flight = 0;
    std::smatch parts;
    if (!std::regex_match(line, parts, instruction)) continue;
    const std::string operation = parts[1];
    const bool reads_a_load = std::ranges::any_of(
        registers_in(parts[3]), [&](const std::string& name) { return awaited.contains(name); });
    if (reads_a_load && operation.starts_with("mov")) {
      awaited.merge(registers_in(parts[2]));  // The assembler only renames.
    } else if (reads_a_load) {
      awaited.clear();
      in_flight = 0;
    }
    if (std::regex_match(operation, wide_load)) {
      awaited.merge(registers_in(parts[2]));
      most = std::max(most, ++in_flight);
    }
  }
  return most;
}

}  // namespace sylvite_test
