// What cuda-sim saw a piece of code do.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace sylvite_test {

// One line of the simulator's report: a flat JSON object.
struct Event {
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] std::int64_t number(const std::string& key) const { return std::stoll(text(key)); }
  [[nodiscard]] std::int64_t blocks() const;

  std::string line;
};

class Report {
 public:
  Report() = default;

  // Work appears once it has been waited for.
  explicit Report(const std::function<void()>& action);

  [[nodiscard]] std::vector<Event> events(const std::string& kind) const;
  [[nodiscard]] double total_of_launches(const std::string& key) const;
  // One for each lane of each warp instruction, used or idle.
  [[nodiscard]] double issue_slots() const { return 32 * total_of_launches("warp_instructions"); }
  [[nodiscard]] int launches_and_calls() const {
    return static_cast<int>(events("launch").size() + events("cublas").size());
  }

 private:
  std::vector<Event> events_;
};

}  // namespace sylvite_test
