// What a context holds on a CUDA device. It works in the device's primary context, which is the
// one that the CUDA runtime, and so nearly every host, uses.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/blas/blas.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/fault_record.h"
#include "runtime/cuda/modules.h"
#include "runtime/worker.h"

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
  // Throws what an earlier call's kernel found wrong with its indices or offsets, if anything.
  void throw_any_fault();
  Worker& worker() { return lane().worker; }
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

  // Queued work or a captured graph may still use scratch that has been outgrown, so nothing is
  // freed before the context is.
  struct Memory {
    explicit Memory(const Allocator& source) : source(source) {}
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;
    ~Memory();
    Allocator allocator();

    Allocator source;
    std::vector<void*> blocks;
  };

  // What each stream has to itself, so that the stream orders every use of it.
  struct Lane {
    Lane(const Allocator& allocator, Gpu* gpu) : worker(Isa::cuda, allocator, gpu) {}
    Worker worker;
    std::optional<FaultRecord> faults;
  };
  Lane& lane();

  // Made and destroyed with the context current.
  struct Resources {
    Resources(const Allocator& source, const char* blas_library, const Handle& stream);

    Memory memory;
    std::unique_ptr<Blas> blas;
    Modules modules;
    std::map<std::pair<Handle, std::thread::id>, Lane> lanes;
  };

  PrimaryContext primary_;
  std::unique_ptr<Resources> resources_;
  Handle stream_ = nullptr;
};

}  // namespace sylvite::runtime::cuda
