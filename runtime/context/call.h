// What every operator does with its context, before and after its own steps.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>

#include "runtime/context/call_log.h"
#include "runtime/context/context.h"
#include "runtime/core/tensor.h"
#include "runtime/workers/callers.h"

namespace sylvite::runtime {

// For its lifetime, this thread is in a task of a user's parallel loop. Calls on that loop's
// context then use the task's own worker.
class InUsersTask {
 public:
  InUsersTask(const sylvite_context* named, sylvite_context& context, Worker& worker);
  InUsersTask(const InUsersTask&) = delete;
  InUsersTask& operator=(const InUsersTask&) = delete;
  ~InUsersTask();

 private:
  friend class Call;

  const sylvite_context* named_;  // As the user gave it, and so perhaps null.
  sylvite_context& context_;
  Worker& worker_;
  const InUsersTask* outer_;
};

// One operator call's hold on a context. A null context means one of the process's shared ones.
class Call {
 public:
  // Throws if the context is in use and, on CUDA, what an earlier call's kernel has found since.
  explicit Call(sylvite_context* context, CallLog* log = nullptr);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // If memory has run out, gives back all the context's scratch, so that the call can start again
  // as in a new context. False if it cannot, or has done so already.
  bool make_room_after(const Failure& failure);

  // Throws unless each is on the context's device. They are also the tensors that a log shows.
  void check_devices(std::initializer_list<MaybeTensor> tensors) const;

  [[nodiscard]] bool on_cuda() const { return context_->device.is_cuda(); }
  [[nodiscard]] MatmulBackend matmul_backend() const { return context_->matmul_backend; }
  sylvite_context& context() { return *context_; }
  Worker& worker() { return *worker_; }
  void report_kernel(const char* name);

 private:
  void take_shared_context();

  Claim claim_;
  std::unique_ptr<sylvite_context> temporary_;
  std::optional<cuda::Current> current_;
  std::optional<Caller> caller_;
  sylvite_context* context_;
  CallLog* log_;
  Worker* worker_ = nullptr;
  bool is_nested_ = false;  // In a task of a loop that has the context.
  bool has_made_room_ = false;
};

// The body of an operator's entry point. It calls steps(call), and once more if memory runs out. So
// an operator that works in place first takes all its scratch, and then sets the worker's
// `overwrites_input`.
template <class Steps>
sylvite_status run_operator(const char* name, sylvite_context* context, Steps steps) noexcept {
  std::optional<CallLog> log;
  if (CallLog::is_wanted()) log.emplace();
  const sylvite_status status = guarded(name, [&] {
    for (Call call(context, log ? &*log : nullptr);;) {
      try {
        return steps(call);
      } catch (const Failure& failure) {
        if (!call.make_room_after(failure)) throw;
      }
    }
  });
  if (log) log->finish(name, status);
  return status;
}

}  // namespace sylvite::runtime
