// The lines of workloads.txt, each of which a harness turns into a trial.
#ifndef SYLVITE_BENCH_TRIAL_WORKLOAD_H_
#define SYLVITE_BENCH_TRIAL_WORKLOAD_H_

#include <cstdint>
#include <istream>
#include <map>
#include <string>
#include <vector>

namespace sylvite::bench {

using Shape = std::vector<std::int64_t>;

class Workload {
 public:
  explicit Workload(const std::string& line);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string operator_name() const { return name_.substr(0, name_.find('/')); }
  [[nodiscard]] std::string type_name() const { return name_.substr(name_.rfind('/') + 1); }

  [[nodiscard]] bool has(const std::string& key) const { return settings_.contains(key); }
  [[nodiscard]] const std::string& text(const std::string& key) const;
  [[nodiscard]] Shape shape(const std::string& key) const;  // From 2x3, or the list 2,3.
  // Whether the setting is there, and has this word among those between its commas.
  [[nodiscard]] bool lists(const std::string& key, const std::string& word) const;

 private:
  std::string name_;
  std::map<std::string, std::string> settings_;
};

std::vector<Workload> read_workloads(std::istream& lines);
std::vector<Workload> all_workloads();

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TRIAL_WORKLOAD_H_
