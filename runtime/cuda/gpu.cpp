#include "runtime/cuda/gpu.h"

#include <array>

#include "runtime/core/error.h"
#include "runtime/core/index_faults.h"
#include "runtime/cuda/cublas.h"

namespace sylvite::runtime::cuda {

namespace {

Allocator driver_allocator() {
  // The driver aligns to 256 bytes, which is as much as anything asks for.
  const auto allocate = [](void* /*state*/, std::size_t bytes, std::size_t /*alignment*/) {
    void* memory = nullptr;
    const Result result = driver().allocate(&memory, bytes);
    if (result != kOutOfMemory) check(result, "allocate device memory");
    return result == 0 ? memory : nullptr;
  };
  return {allocate, [](void* /*state*/, void* memory) { driver().free(memory); }};
}

[[noreturn]] void throw_cause_of(const Fault& fault) {
  if (fault.where == protocol::kInRow && fault.culprit == Culprit::update_rows)
    report_repeated_row(fault.value, fault.previous, fault.position);
  if (fault.where == protocol::kInRow)
    report_unpackable_row(fault.position, static_cast<int>(fault.limit));
  if (fault.where == protocol::kInLengths)
    check_length(fault.position, fault.value, fault.indices, fault.limit);
  // The kernel that names a bad value looks it up again, and may find that it is bad no more.
  if (fault.where == protocol::kInOffsets) {
    check_offset(fault.position, fault.value, fault.offsets, fault.previous, fault.limit);
    invalid("offsets changed while the call was running");
  }
  check_row(fault.position, fault.bag_length, fault.value, fault.indices, fault.limit,
            fault.where == protocol::kInIndicesOfWindow);
  fail(SYLVITE_INDEX_OUT_OF_RANGE, "indices changed while the call was running");
}

void throw_as_its_call(const Fault& fault) try {
  in_lookup(fault.lookup, [&] { throw_cause_of(fault); });
} catch (const Failure& failure) {
  constexpr std::array kNames = {"embedding_bag",
                                 "embedding_bag_tables",
                                 "embedding_bag_backward",
                                 "embedding_renorm",
                                 "pack_table",
                                 "softmax",
                                 "update_rows",
                                 "embedding_bag_tables_backward"};
  throw Failure(failure.status(), failure.what(), kNames.at(static_cast<int>(fault.culprit)));
}

}  // namespace

Gpu::PrimaryContext::PrimaryContext(int ordinal) {
  int count = 0;
  check(driver().device_count(&count), "count the devices");
  if (count == 0) unsupported("the CUDA driver has no device");
  if (ordinal >= count) invalid("device is cuda:", ordinal, ", but there are ", count, " devices");
  check(driver().device_get(&device, ordinal), "find the device");

  constexpr int kOldestMajor = 8;
  int major = 0;
  check(driver().device_attribute(&major, kComputeCapabilityMajor, device), "query the device");
  if (major < kOldestMajor) {
    unsupported("cuda:", ordinal, " has compute capability ", major, ".x, but the kernels need ",
                kOldestMajor, ".0");
  }
  check(driver().primary_retain(&context, device), "open the device");
}

Gpu::PrimaryContext::~PrimaryContext() { driver().primary_release(device); }

Gpu::Gpu(int ordinal, const std::optional<Allocator>& allocator, const char* blas_library)
    : primary_(ordinal),
      source_(allocator.value_or(driver_allocator())),
      resources_(std::make_unique<Resources>()) {
  resources_->blas = make_cublas(blas_library, stream_);
}

Gpu::~Gpu() {
  // At exit the driver may have shut down first. Its calls then fail, harmlessly.
  const bool pushed = driver().context_push(context()) == 0;
  if (pushed && !resources_->lanes.empty()) driver().context_synchronize();
  resources_.reset();
  Handle ours = nullptr;
  if (pushed) driver().context_pop(&ours);
}

void Gpu::synchronize() {
  check(driver().stream_synchronize(stream_), "finish the stream's work");
  throw_any_fault();
}

Worker& Gpu::begin_call() {
  throw_any_fault();
  const std::optional<std::uint64_t> capture = capture_on(stream_);
  call_is_captured_ = capture.has_value();
  turn_ = 0;
  if (capture) turn_ = lane().turn_of(*capture);
  Worker& worker = lane().worker;
  worker.scratch.set_pinning(call_is_captured_);
  return worker;
}

void Gpu::end_call() {
  if (call_is_captured_) return;
  Lane& own = lane();
  const std::uint64_t requests = own.worker.scratch.requests();
  if (std::exchange(own.requests_noted, requests) != requests) own.memory.note_use_on(stream_);
  for (auto& [stream, each] : resources_->lanes) each.memory.free_awaited_blocks_if_idle();
}

// Every stream ages with the context's calls, so one that is used no more loses its scratch too.
void Gpu::end_period() {
  if (call_is_captured_) return;
  for (auto& [stream, each] : resources_->lanes) {
    Scratch& scratch = each.worker.scratch;
    scratch.keep_at_most(each.demand.end_period(scratch.take_largest_request()));
    each.memory.await_blocks_above(ScratchDemand::kSmall);
  }
}

void Gpu::release_scratch() {
  if (capture_on(stream_)) return;
  for (auto& [stream, each] : resources_->lanes) {
    each.worker.scratch.take_largest_request();
    each.worker.scratch.keep_at_most(0);
    each.demand = {};
    each.memory.wait_and_free_blocks();
  }
}

void Gpu::throw_any_fault() {
  for (auto& [stream, lane] : resources_->lanes) {
    if (const std::optional<Fault> fault = lane.faults ? lane.faults->take() : std::nullopt) {
      throw_as_its_call(*fault);
    }
  }
}

const FaultRecord& Gpu::fault_record() {
  std::optional<FaultRecord>& faults = lane().faults;
  return faults ? *faults : faults.emplace();
}

// Nothing says when a graph is destroyed, so scratch for every capture could grow without end.
int Gpu::Lane::turn_of(std::uint64_t capture) {
  constexpr int kGraphsAtOnce = 8;
  if (std::exchange(latest_capture, capture) != capture) {
    latest_turn = (latest_turn + 1) % kGraphsAtOnce;
  }
  return latest_turn;
}

Gpu::Lane& Gpu::lane() {
  // One handle names a different stream on each thread.
  const bool per_thread = reinterpret_cast<std::uintptr_t>(stream_) == kPerThreadStream;
  const std::tuple key(stream_, per_thread ? std::this_thread::get_id() : std::thread::id(), turn_);
  return resources_->lanes.try_emplace(key, source_, this).first->second;
}

}  // namespace sylvite::runtime::cuda
