// A vendor's library, loaded when it is first needed, so that those who never need it pay nothing.
#pragma once

namespace sylvite::runtime {

// It stays loaded: such libraries leave threads and exit handlers behind.
class SharedLibrary {
 public:
  // Throws, with `advice`, if it cannot be loaded. The name must outlive any lookup.
  SharedLibrary(const char* name, const char* advice);

  static bool is_loaded(const char* name);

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
  const char* name_;
  void* handle_;
};

}  // namespace sylvite::runtime
