#include "runtime/context/call.h"

#include <utility>

#include "runtime/context/shared_contexts.h"
#include "runtime/cuda/gpu.h"

namespace sylvite::runtime {

namespace {

thread_local const InUsersTask* current_task = nullptr;

}  // namespace

InUsersTask::InUsersTask(const sylvite_context* named, sylvite_context& context, Worker& worker)
    : named_(named),
      context_(context),
      worker_(worker),
      outer_(std::exchange(current_task, this)) {}

InUsersTask::~InUsersTask() { current_task = outer_; }

Call::Call(sylvite_context* context, CallLog* log) : context_(context), log_(log) {
  const InUsersTask* const task = current_task;
  if (task != nullptr && task->named_ == context) {
    is_nested_ = true;
    context_ = &task->context_;
    worker_ = &task->worker_;
    worker_->blas = context_->cblas.get();
    return;
  }
  context != nullptr ? void(claim_ = claim(*context)) : take_shared_context();
  context_->last_kernel = "";
  if (context_->team) {
    // A loop's threads are counted with the call that runs the loop.
    if (task == nullptr) caller_.emplace();
    worker_ = &context_->team->begin_call(/*may_take_default_threads=*/task == nullptr);
    worker_->blas = context_->cblas.get();
    return;
  }
  cuda::Gpu& gpu = *context_->gpu;
  current_.emplace(gpu.context());
  worker_ = &gpu.begin_call();
  worker_->blas = &gpu.blas();
}

void Call::take_shared_context() {
  SharedContext shared = claim_shared_context();
  claim_ = std::move(shared.claim);
  context_ = shared.context;
  if (context_ != nullptr) return;
  temporary_ = std::make_unique<sylvite_context>(sylvite_context_options{.threads = 1});
  context_ = temporary_.get();
}

Call::~Call() {
  worker_->overwrites_input = false;
  if (is_nested_) return;
  if (context_->gpu) context_->gpu->end_call();
  if (++context_->calls % ScratchDemand::kCallsInPeriod != 0) return;
  if (context_->team) {
    context_->team->end_period();
  } else {
    context_->gpu->end_period();
  }
}

bool Call::make_room_after(const Failure& failure) {
  if (failure.status() != SYLVITE_OUT_OF_MEMORY || worker_->overwrites_input || is_nested_ ||
      std::exchange(has_made_room_, true)) {
    return false;
  }
  if (context_->gpu) context_->gpu->end_call();
  context_->release_scratch();
  return true;
}

void Call::report_kernel(const char* name) {
  if (!is_nested_) context_->last_kernel = name;
  if (log_ != nullptr) log_->kernel = name;
}

void Call::check_devices(std::initializer_list<MaybeTensor> tensors) const {
  for (const MaybeTensor tensor : tensors) {
    if (tensor.get() != nullptr && log_ != nullptr) log_->add(*tensor.get());
    if (tensor.get() != nullptr && tensor.get()->device != context_->device) {
      invalid(tensor.get()->name, " is on ", tensor.get()->device, ", but the context is for ",
              context_->device);
    }
  }
}

}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_context_parallel_for(sylvite_context* context, int64_t count,
                                            void (*task)(void* work, int64_t i), void* work) {
  return guarded("context_parallel_for", [&] {
    if (task == nullptr) invalid("task is null");
    if (count < 0) invalid("count is ", count, ", but it may not be negative");
    Call call(context);
    if (call.on_cuda()) invalid("the context is for CUDA, and has no threads");
    const auto run = [&](Worker& worker, std::int64_t i) {
      const InUsersTask in_task(context, call.context(), worker);
      task(work, i);
    };
    // The loop may last far longer than whatever is keeping it to one thread.
    Worker& leader = call.worker();
    std::int64_t done = 0;
    for (leader.ask_again_for_threads(); done < count && leader.threads() == 1;
         leader.ask_again_for_threads()) {
      run(leader, done++);
    }
    leader.parallel_for(count - done,
                        [&](Worker& worker, std::int64_t i) { run(worker, done + i); });
  });
}
