// The stable C functions of the PyTorch that is loaded. The module is not linked with PyTorch, so
// one build serves every version.
#pragma once

#include <dlfcn.h>

#include <cstdint>

namespace sylvite::python {

// Null if this version lacks it.
template <class Function>
Function* find_in_torch(const char* name) {
  void* const library = dlopen("libtorch_cpu.so", RTLD_NOW | RTLD_NOLOAD);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

template <class Function>
void bind_from_torch(Function*& function, const char* name) {
  function = find_in_torch<Function>(name);
}

// The number by which those functions know a type or a kind of device.
inline std::int32_t torch_constant(const char* name) {
  return find_in_torch<std::int32_t()>(name)();
}

}  // namespace sylvite::python
