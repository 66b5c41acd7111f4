#include "runtime/cuda/modules.h"

#include "protocol/compressed_ptx.h"

namespace sylvite::runtime::cuda {

Modules::~Modules() {
  for (const auto& [ptx, module] : modules_) {
    if (module != nullptr) driver().module_unload(module);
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
  Handle& module = modules_[l.ptx];
  if (module == nullptr) {
    check(driver().module_load(&module, protocol::expand_ptx(l.ptx).c_str()), "load a kernel");
  }
  Handle function = nullptr;
  check(driver().module_function(&function, module, l.entry), "find a kernel");
  // A kernel has to ask for more than 48 KB.
  if (l.shared_bytes > 48 << 10) {
    check(driver().function_attribute(function, kMaxDynamicSharedBytes, l.shared_bytes),
          "reserve shared memory");
  }
  return function;
}

}  // namespace sylvite::runtime::cuda
