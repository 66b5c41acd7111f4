// The trials and the ceilings as plain C functions, for peers/trial.py. It loads them with ctypes,
// so one library serves any Python and any PyTorch. A function that fails returns false or null,
// and bench_error then says why.
#include <malloc.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>

#include "ceilings.h"
#include "trial/trial.h"
#ifdef SYLVITE_BENCH_HAS_CUDA
#include "cuda/gpu.h"
#endif

namespace sylvite::bench {

// A trial, on a context of its own.
class Session {
 public:
  Session(const char* line, bool on_cuda, int threads, int isa)
      : device_(on_cuda ? open_gpu() : open_cpu(threads, isa)), trial_(Workload(line), *device_) {}

  Trial& trial() { return trial_; }

  // Lines of a key, a space and its value.
  const char* facts() {
    std::ostringstream lines;
    lines << "kernel " << device_->context().last_kernel() << "\nscratch " << scratch_bytes_
          << "\nunit " << trial_.work.unit << "\namount " << trial_.work.amount << "\ntraffic "
          << trial_.work.traffic << "\noutputs";
    for (const Trial::Output& output : trial_.outputs()) lines << ' ' << output.name;
    facts_ = lines.str();
    return facts_.c_str();
  }

 private:
  using Count = std::atomic<std::size_t>;

  static std::unique_ptr<Device> open_gpu() {
#ifdef SYLVITE_BENCH_HAS_CUDA
    return std::make_unique<Gpu>();
#else
    throw std::runtime_error("this library was built without the CUDA toolkit");
#endif
  }

  std::unique_ptr<Device> open_cpu(int threads, int isa) {
    const auto allocate = [](void* count, std::size_t bytes, std::size_t alignment) {
      void* const memory = memalign(alignment, bytes);
      *static_cast<Count*>(count) += malloc_usable_size(memory);
      return memory;
    };
    const auto deallocate = [](void* count, void* memory) {
      *static_cast<Count*>(count) -= malloc_usable_size(memory);
      std::free(memory);
    };
    return std::make_unique<Device>(sylvite_context_options{.threads = threads,
                                                            .isa = isa,
                                                            .allocate = allocate,
                                                            .deallocate = deallocate,
                                                            .allocator_state = &scratch_bytes_});
  }

  Count scratch_bytes_ = 0;
  std::unique_ptr<Device> device_;
  Trial trial_;
  std::string facts_;
};

// DLPack's DLManagedTensor. It holds the array's memory for as long as its taker wants it.
struct ManagedTensor {
  sylvite_tensor tensor;
  Array* owner;
  void (*deleter)(ManagedTensor* self);
};

namespace {

std::string last_error;

template <class Work>
bool succeeds(Work work) try {
  work();
  return true;
} catch (const std::exception& error) {
  last_error = error.what();
  return false;
}

}  // namespace

extern "C" {

const char* bench_error() { return last_error.c_str(); }

Session* bench_open(const char* line, bool on_cuda, int threads, int isa) {
  Session* session = nullptr;
  succeeds([&] { session = new Session(line, on_cuda, threads, isa); });
  return session;
}

void bench_close(Session* session) { delete session; }

const char* bench_facts(Session* session) { return session->facts(); }

ManagedTensor* bench_array(Session* session, const char* name) {
  const auto& arrays = session->trial().arrays();
  if (!arrays.contains(name)) {
    last_error = std::string("its definition has no array named ") + name;
    return nullptr;
  }
  auto* const owner = new Array(arrays.at(name));
  return new ManagedTensor{owner->view().tensor(), owner, [](ManagedTensor* self) {
                             delete self->owner;
                             delete self;
                           }};
}

bool bench_call(Session* session, std::int64_t turn) {
  return succeeds([&] { session->trial().call(turn); });
}

bool bench_reset(Session* session) {
  return succeeds([&] { session->trial().reset(); });
}

// Holds a value to what the reference expects of element i of an output, if it expects anything.
bool bench_judge(Session* session, int output, std::int64_t i, double value) {
  return succeeds([&] {
    const Trial::Output& judged = session->trial().outputs().at(output);
    if (i < judged.expected) check_value(i, value, judged.reference(i), judged.array.tolerance());
  });
}

double bench_fma_peak(int bits, int threads, int vector_bytes) {
  return (bits == 32 ? fma_peak_f32 : fma_peak_f64)(threads, vector_bytes);
}
double bench_read_bandwidth(int threads) { return read_bandwidth(threads); }
double bench_copy_bandwidth(int threads) { return copy_bandwidth(threads); }

}  // extern "C"

}  // namespace sylvite::bench
