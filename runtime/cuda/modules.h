// The last step of a call on CUDA: expands a kernel's PTX, loads it and launches it.
#pragma once

#include <array>
#include <map>
#include <string>
#include <utility>

#include "runtime/cuda/driver.h"

namespace sylvite::runtime::cuda {

struct Launch {
  const char* ptx;  // These two are constants of a generated kernel, so their addresses name them.
  const char* entry;
  std::array<unsigned, 3> blocks;
  std::array<unsigned, 3> threads;
  int shared_bytes;
  void** arguments;
};

// Everything here needs the device's context current.
class Modules {
 public:
  Modules() = default;
  Modules(const Modules&) = delete;
  Modules& operator=(const Modules&) = delete;
  ~Modules();

  void launch(const Launch& launch, Handle stream);

 private:
  struct Module {
    Handle handle = nullptr;
    std::string name;
  };

  Handle load(const Launch& launch);

  std::map<const char*, Module> modules_;
  std::map<std::pair<const char*, const char*>, Handle> functions_;
};

}  // namespace sylvite::runtime::cuda
