#pragma once

#include <sylvite/sylvite.h>

#include <memory>

#include "runtime/float_mode.h"
#include "runtime/worker.h"

struct sylvite_context {
  // Checks the options.
  explicit sylvite_context(const sylvite_context_options& options);

  sylvite::runtime::Team team;
  const char* last_kernel = "";
};

namespace sylvite::runtime {

// One operator call's hold on a context. A null context means the process's shared one or, while
// another thread has that, a temporary one with no threads of its own.
class Call {
 public:
  explicit Call(sylvite_context* context);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  Worker& worker() { return *worker_; }
  void report_kernel(const char* name) { context_->last_kernel = name; }

 private:
  StandardFloatMode float_mode_;
  std::unique_ptr<sylvite_context> temporary_;
  bool holds_shared_ = false;
  sylvite_context* context_;
  Worker* worker_ = nullptr;
};

}  // namespace sylvite::runtime
