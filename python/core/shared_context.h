// The contexts that the package owns. The library shrinks a context's scratch during its calls, so
// one whose thread has fallen idle would keep all it has. Calls on the others release that here.
#pragma once

#include <sylvite/sylvite.h>

#include <sys/types.h>
#include <sylvite/sylvite.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

namespace sylvite::python {

// All but get() and `turn` need the GIL, which guards the list of contexts.
class SharedContext {
 public:
  // No options stand for the library's null context.
  static std::shared_ptr<SharedContext> make(const std::optional<sylvite_context_options>& options);
  explicit SharedContext(const std::optional<sylvite_context_options>& options);

  // Releases the scratch of every context that is not in a call.
  static void release_all();

  // Lasts for one call. It may end without the GIL.
  class InCall {
   public:
    explicit InCall(SharedContext& shared);
    InCall(const InCall&) = delete;
    InCall& operator=(const InCall&) = delete;
    ~InCall() { --shared_.calls_under_way_; }

   private:
    SharedContext& shared_;
  };

  // Leaves a context for good, and neither releases nor destroys it.
  static void abandon(std::shared_ptr<SharedContext> shared);

  [[nodiscard]] sylvite_context* get() const {
    return context_ ? static_cast<sylvite_context*>(*context_) : nullptr;
  }

  // A context serves one call at a time, so Python threads that share one take turns.
  std::mutex turn;

 private:
  void note_call();
  static void release_those_long_idle();
  void release_unless_busy();

  std::optional<Context> context_;
  bool on_cuda_;
  pid_t process_;
  // Counted in calls on all contexts.
  std::int64_t last_call_, patience_;
  std::atomic<int> calls_under_way_ = 0;
  bool has_scratch_ = false;
};

}  // namespace sylvite::python
