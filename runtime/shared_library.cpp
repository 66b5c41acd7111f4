#include "runtime/shared_library.h"

#include <dlfcn.h>

#include <string>

#include "runtime/error.h"

namespace sylvite::runtime {

SharedLibrary::SharedLibrary(std::initializer_list<const char*> names, const char* advice) {
  std::string reasons;
  for (const char* const name : names) {
    name_ = name;
    handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    reasons += (reasons.empty() ? "" : "; ") + std::string(dlerror());
  }
  unsupported(advice, " (", reasons, ")");
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) unsupported(name_, " has no function ", name);
  return Symbol(address);
}

}  // namespace sylvite::runtime
