#include "runtime/core/shared_library.h"

#include <dlfcn.h>

#include "runtime/core/error.h"

namespace sylvite::runtime {

SharedLibrary::SharedLibrary(const char* name, const char* advice)
    : name_(name), handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) unsupported(advice, " (", dlerror(), ")");
}

bool SharedLibrary::is_loaded(const char* name) {
  return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) unsupported(name_, " has no function ", name);
  return Symbol(address);
}

}  // namespace sylvite::runtime
