// A vendor's library, loaded when it is first needed, so that those who never need it pay nothing.
#pragma once

#include <initializer_list>

namespace sylvite::runtime {

// It stays loaded: such libraries leave threads and exit handlers behind.
class SharedLibrary {
 public:
  // Loads the first of `names` that can be. Throws, with `advice`, if none can. The
  // names must outlive any lookup.
  SharedLibrary(std::initializer_list<const char*> names, const char* advice);

  // Converts to the function's type.
  class Symbol {
   public:
    explicit Symbol(void* address) : address_(address) {}
    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address_);
    }

   private:
    void* address_;
  };

  // Throws if the library lacks it.
  Symbol operator[](const char* name) const;

 private:
  const char* name_ = nullptr;
  void* handle_ = nullptr;
};

}  // namespace sylvite::runtime
