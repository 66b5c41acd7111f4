// A part of sylvite.hpp: contexts, and loops on their threads.
#ifndef SYLVITE_DETAIL_CONTEXT_HPP_
#define SYLVITE_DETAIL_CONTEXT_HPP_

#include <sylvite/sylvite.h>
#include <sylvite/detail/dims.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>

namespace sylvite {

class Context {
 public:
  // `options.struct_size` is filled in.
  explicit Context(sylvite_context_options options = {}) {
    options.struct_size = sizeof options;
    sylvite_context* context = nullptr;
    detail::check(sylvite_context_create(&options, &context));
    context_.reset(context);
  }

  void set_stream(void* stream) { detail::check(sylvite_context_set_stream(*this, stream)); }
  void synchronize() { detail::check(sylvite_context_synchronize(*this)); }
  [[nodiscard]] std::string last_kernel() const { return sylvite_context_last_kernel(*this); }
  operator sylvite_context*() const { return context_.get(); }

 private:
  std::unique_ptr<sylvite_context, void (*)(sylvite_context*)> context_{nullptr,
                                                                        sylvite_context_destroy};
};

inline void release_scratch(sylvite_context* context = nullptr) {
  detail::check(sylvite_context_release_scratch(context));
}

// Calls body(i) for each i in [0, count) on the context's threads. Once one throws, no more start,
// and this throws the same.
template <class Body>
void parallel_for(std::int64_t count, const Body& body, sylvite_context* context = nullptr) {
  struct Work {
    const Body& body;
    std::atomic<bool> has_failed;
    std::exception_ptr failure;
  } work{body, {false}, nullptr};
  const auto task = [](void* erased, std::int64_t i) {
    Work& own = *static_cast<Work*>(erased);
    try {
      if (!own.has_failed) own.body(i);
    } catch (...) {
      if (!own.has_failed.exchange(true)) own.failure = std::current_exception();
    }
  };
  detail::check(sylvite_context_parallel_for(context, count, task, &work));
  if (work.failure) std::rethrow_exception(work.failure);
}

}  // namespace sylvite

#endif  // SYLVITE_DETAIL_CONTEXT_HPP_
