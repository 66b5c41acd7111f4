// One program holds Sylvite and another Halide pipeline, and each sees only its own hooks.
#include <HalideBuffer.h>
#include <double_each.h>
#include <sylvite/sylvite.hpp>

#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

namespace {

std::atomic<int> foreign_errors;
std::atomic<int> foreign_loops;
std::atomic<int> foreign_allocations;
std::atomic<int> sylvite_loops;

void expect(bool holds, const char* claim) {
  if (holds) return;
  std::cerr << "Not true: " << claim << '\n';
  std::exit(1);
}

void set_foreign_hooks() {
  halide_set_error_handler([](void*, const char*) { ++foreign_errors; });
  halide_set_custom_do_par_for(
      [](void* user, halide_task_t task, int first, int count, std::uint8_t* closure) {
        ++foreign_loops;
        return halide_default_do_par_for(user, task, first, count, closure);
      });
  halide_set_custom_malloc([](void* user, std::size_t bytes) {
    ++foreign_allocations;
    return halide_default_malloc(user, bytes);
  });
}

void counting_parallel_for(void*, std::int32_t count, void (*task)(void*, std::int32_t),
                           void* work) {
  ++sylvite_loops;
  for (std::int32_t i = 0; i < count; ++i) task(work, i);
}

// Large enough for threads and scratch memory.
void run_sylvite(sylvite_context* context) {
  constexpr std::int64_t kSize = 512;
  const std::vector<float> ones(kSize * kSize, 1);
  std::vector<float> result(ones.size());
  const sylvite::View a(ones, {kSize, kSize});
  const sylvite::View out(result, {kSize, kSize});
  sylvite::matmul(a, a, out, {.transpose_b = true}, context);
  sylvite::logcumsumexp(out, 1, out, {}, context);
  expect(std::abs(result.back() - (kSize + std::log(kSize))) < 1e-3, "Sylvite's result is right");
}

void run_sylvite_out_of_memory() {
  const sylvite::Context starved(
      {.allocate = [](void*, std::size_t, std::size_t) -> void* { return nullptr; },
       .deallocate = [](void*, void*) {}});
  sylvite_status status = SYLVITE_OK;
  try {
    run_sylvite(starved);
  } catch (const sylvite::Error& error) {
    status = error.status();
  }
  expect(status == SYLVITE_OUT_OF_MEMORY, "Sylvite reports its own failure");
}

void run_foreign_pipeline() {
  Halide::Runtime::Buffer<float> input(100);
  Halide::Runtime::Buffer<float> output(100);
  Halide::Runtime::Buffer<float> too_long(101);
  input.fill(21);
  expect(double_each(input, output) == 0 && output(99) == 42, "the foreign result is right");
  expect(double_each(input, too_long) != 0, "the foreign pipeline reports its own failure");
}

}  // namespace

int main() {
  set_foreign_hooks();
  const sylvite::Context hosted({.threads = 2, .parallel_for = counting_parallel_for});
  run_sylvite(hosted);
  run_sylvite(sylvite::Context({.threads = 2}));
  run_sylvite_out_of_memory();
  expect(sylvite_loops > 0, "Sylvite uses its host's parallel-for");
  expect(foreign_errors + foreign_loops + foreign_allocations == 0,
         "Sylvite calls no foreign hook");

  const int loops_before = sylvite_loops;
  const std::string error_before = sylvite_last_error();
  run_foreign_pipeline();
  expect(foreign_errors == 1 && foreign_loops == 1 && foreign_allocations == 1,
         "the foreign pipeline calls each of its hooks");
  expect(sylvite_loops == loops_before && sylvite_last_error() == error_before,
         "the foreign pipeline calls no hook of Sylvite's");

  halide_shutdown_thread_pool();
  run_sylvite(nullptr);
}
