#include "runtime/cuda/modules.h"

#include "protocol/compressed_ptx.h"

namespace sylvite::runtime::cuda {

namespace {

// Halide names each entry after a loop, which in a profile would not say whose it is.
std::string with_name(std::string text, const std::string& name) {
  constexpr std::string_view kHalides = "_kernel_";
  for (std::size_t at = 0; (at = text.find(kHalides, at)) != std::string::npos; at += name.size()) {
    text.replace(at, kHalides.size(), name + "__");
  }
  return text;
}

}  // namespace

Modules::~Modules() {
  for (const auto& [ptx, module] : modules_) {
    if (module.handle != nullptr) driver().module_unload(module.handle);
  }
}

void Modules::launch(const Launch& l, Handle stream) {
  Handle& function = functions_[{l.ptx, l.entry}];
  if (function == nullptr) function = load(l);
  check(driver().launch(function, l.blocks[0], l.blocks[1], l.blocks[2], l.threads[0], l.threads[1],
                        l.threads[2], l.shared_bytes, stream, l.arguments, nullptr),
        "launch a kernel");
}

Handle Modules::load(const Launch& l) {
  const OutsideCapture outside_capture;
  Module& module = modules_[l.ptx];
  if (module.handle == nullptr) {
    const std::string text = protocol::expand_ptx(l.ptx);
    const std::string first_line = text.substr(0, text.find('\n'));
    module.name = "sylvite_" + (first_line.starts_with(protocol::kBeforeName)
                                    ? first_line.substr(protocol::kBeforeName.size())
                                    : "tuned");
    check(driver().module_load(&module.handle, with_name(text, module.name).c_str()),
          "load a kernel");
  }
  Handle function = nullptr;
  const std::string entry = with_name(l.entry, module.name);
  check(driver().module_function(&function, module.handle, entry.c_str()), "find a kernel");
  // A kernel has to ask for more than 48 KB.
  if (l.shared_bytes > 48 << 10) {
    check(driver().function_attribute(function, kMaxDynamicSharedBytes, l.shared_bytes),
          "reserve shared memory");
  }
  return function;
}

}  // namespace sylvite::runtime::cuda
