// Maps a .safetensors file, and gives a view of each of its tensors.
#pragma once

#include <filesystem>
#include <memory>

#include "layers.h"

namespace example {

class Safetensors {
 public:
  explicit Safetensors(const std::filesystem::path& file);

  [[nodiscard]] const Weights& weights() const { return weights_; }

 private:
  std::shared_ptr<const void> mapping_;
  Weights weights_;
};

}  // namespace example
