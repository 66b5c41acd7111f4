// A workload made ready to time: its inputs are in place, and its result has been checked. Every
// harness, in C++ or in Python, starts from one. Each operator's definition, in its family's
// folder, fills it in.
#ifndef SYLVITE_BENCH_TRIAL_TRIAL_H_
#define SYLVITE_BENCH_TRIAL_TRIAL_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trial/array.h"
#include "trial/check.h"
#include "trial/device.h"
#include "trial/workload.h"

namespace sylvite::bench {

struct Work {
  const char* unit;      // Of `amount`.
  std::int64_t amount;   // What one call gets through.
  std::int64_t traffic;  // The bytes that one call reads and writes, each counted once.
};

class Trial {
 public:
  struct Output {
    std::string name;
    Array array;
    std::optional<Array> original;  // What it holds before a call that works in place.
    Reference reference;            // For its first `expected` elements.
    std::int64_t expected = 0;
  };

  // Runs the operator's definition, and then check().
  Trial(const Workload& workload, const Device& device);

  // ---- For a definition ----

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] sylvite_context* context() const { return device_.context(); }

  // The peers find arrays by these names. The type is the workload's, unless one is given. An input
  // is random, and the definition may change it. The settings `transposed` and `sliced` list the
  // inputs that are laid out so.
  Array input(const std::string& name, const Shape& shape, const std::string& type_name = "");
  Array output(const std::string& name, const Shape& shape, const std::string& type_name = "");
  Array output_in_place(const std::string& name, const Array& original);

  // What turn 0 must leave in an output, or in its first `count` elements.
  void expect(const Array& output, Reference reference, std::optional<std::int64_t> count = {});
  std::function<void()> other_check;  // For an output whose elements cannot be foretold.

  // Turns count up, and choose among inputs that rotate to stay out of cache.
  std::function<void(std::int64_t turn)> call;
  Work work{};

  // ---- For a harness ----

  void take_turn() { call(++turn_); }
  // Puts the outputs as they were before any call.
  void reset() const;
  // Resets, takes turn 0, and throws unless a sample of each output is as expected.
  void check() const;

  [[nodiscard]] const std::map<std::string, Array>& arrays() const { return arrays_; }
  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }

 private:
  Array add(const std::string& name, const Shape& shape, const std::string& type_name);

  Workload workload_;
  const Device& device_;
  std::map<std::string, Array> arrays_;
  std::vector<Output> outputs_;
  std::int64_t turn_ = 0;
};

// One of these, at namespace scope, gives the lines of workloads.txt that start with this
// operator's name their definition.
struct Definition {
  Definition(const char* operator_name, void (*define)(Trial& trial));
};

// Google Benchmark enters a benchmark several times, and a table can take seconds to fill, so the
// latest trial is kept.
class Trials {
 public:
  explicit Trials(const Device& device) : device_(device) {}

  Trial& prepare(const Workload& workload);

 private:
  const Device& device_;
  std::optional<Trial> latest_;
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TRIAL_TRIAL_H_
