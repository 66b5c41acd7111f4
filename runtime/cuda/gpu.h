// What a context holds on a CUDA device. It works in the device's primary context, which is the
// one that the CUDA runtime, and so nearly every host, uses.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>

#include "runtime/blas/blas.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/fault_record.h"
#include "runtime/cuda/modules.h"
#include "runtime/cuda/stream_memory.h"
#include "runtime/workers/scratch_demand.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime::cuda {

class Gpu {
 public:
  // `allocator`, if there is one, gives device memory. `blas_library` may be null.
  Gpu(int ordinal, const std::optional<Allocator>& allocator, const char* blas_library);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  [[nodiscard]] Handle context() const { return primary_.context; }
  void set_stream(Handle stream) { stream_ = stream; }

  // The rest need context() current.
  void synchronize();
  // The current stream's worker. Throws what an earlier call's kernel has found wrong, if anything.
  Worker& begin_call();
  void end_call();
  // Between calls, and they do nothing during a capture. The first gives back the scratch that
  // recent calls have not needed. The second waits for the work that uses any.
  void end_period();
  void release_scratch();
  void launch(const Launch& launch) { resources_->modules.launch(launch, stream_); }
  const FaultRecord& fault_record();
  Blas& blas() { return *resources_->blas; }

 private:
  struct PrimaryContext {
    explicit PrimaryContext(int ordinal);
    PrimaryContext(const PrimaryContext&) = delete;
    PrimaryContext& operator=(const PrimaryContext&) = delete;
    ~PrimaryContext();

    int device = 0;
    Handle context = nullptr;
  };

  // What each stream has to itself, so that the stream orders every use of it. Graphs can be
  // replayed on any stream, so those captured on one take turns at several of these. The first turn
  // is the stream's own, which a warm-up has filled.
  struct Lane {
    Lane(const Allocator& source, Gpu* gpu)
        : memory(source), worker({DeviceKind::cuda}, memory.allocator(), gpu) {}
    int turn_of(std::uint64_t capture);

    StreamMemory memory;
    Worker worker;
    ScratchDemand demand;
    std::uint64_t requests_noted = 0;
    std::optional<FaultRecord> faults;
    std::optional<std::uint64_t> latest_capture;
    int latest_turn = -1;
  };
  Lane& lane();
  void throw_any_fault();

  // Made and destroyed with the context current.
  struct Resources {
    std::unique_ptr<Blas> blas;
    Modules modules;
    std::map<std::tuple<Handle, std::thread::id, int>, Lane> lanes;
  };

  PrimaryContext primary_;
  Allocator source_;
  std::unique_ptr<Resources> resources_;
  Handle stream_ = nullptr;
  bool call_is_captured_ = false;
  int turn_ = 0;
};

}  // namespace sylvite::runtime::cuda
