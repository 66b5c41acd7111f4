// Embeds sentences with all-MiniLM-L6-v2, and no framework.
//
//   sylvite_minilm model.safetensors f32|bf16|int8 < tokens > embeddings
//
// Each line of the input is one sentence's token ids, and each line of the output its embedding.
// minilm.py fetches the model, tokenises text, and checks the results against PyTorch.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <iterator>
#include <sstream>

#include "minilm/encoder.h"
#include "minilm/safetensors.h"

namespace {

constexpr std::size_t kBatch = 32;  // Sentences.

struct Batch {
  std::vector<std::int32_t> tokens, offsets{0};
};

std::vector<Batch> read_batches(std::istream& lines) {
  std::vector<Batch> batches;
  int number = 0;
  for (std::string line; std::getline(lines, line); ++number) {
    if (number % kBatch == 0) batches.emplace_back();
    auto& [tokens, offsets] = batches.back();
    std::istringstream words(line);
    std::copy(std::istream_iterator<std::int32_t>(words), {}, std::back_inserter(tokens));
    if (!words.eof())
      throw std::runtime_error("line " + std::to_string(number + 1) + " is not token ids");
    offsets.push_back(static_cast<std::int32_t>(tokens.size()));
  }
  return batches;
}

}  // namespace

int main(int argc, char** argv) try {
  using sylvite::WeightFormat;
  const std::map<std::string, WeightFormat> formats = {
      {"f32", WeightFormat::floats}, {"bf16", WeightFormat::bf16}, {"int8", WeightFormat::int8}};
  if (argc != 3 || !formats.contains(argv[2])) {
    std::fputs("usage: sylvite_minilm model.safetensors f32|bf16|int8 < tokens\n", stderr);
    return 2;
  }
  const example::Safetensors file(argv[1]);
  const example::Encoder encoder(file.weights(), formats.at(argv[2]));

  std::chrono::duration<double, std::milli> time{};
  for (const auto& [tokens, offsets] : read_batches(std::cin)) {
    std::vector<float> embeddings((offsets.size() - 1) * encoder.width());
    const auto start = std::chrono::steady_clock::now();
    encoder.encode({tokens, offsets}, embeddings.data());
    time += std::chrono::steady_clock::now() - start;
    for (std::int64_t i = 0; i < std::ssize(embeddings); ++i) {
      std::printf("%.9g%c", embeddings[i], (i + 1) % encoder.width() == 0 ? '\n' : ' ');
    }
  }
  std::fprintf(stderr, "%.1f ms\n", time.count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "minilm: %s\n", error.what());
  return 1;
}
