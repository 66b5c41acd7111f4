#include "trial/workload.h"

#include <sstream>
#include <stdexcept>

namespace sylvite::bench {

Workload::Workload(const std::string& line) {
  std::istringstream words(line);
  words >> name_;
  for (std::string word; words >> word;) {
    const auto equals = word.find('=');
    settings_[word.substr(0, equals)] = equals == std::string::npos ? "" : word.substr(equals + 1);
  }
}

const std::string& Workload::text(const std::string& key) const {
  if (!has(key)) throw std::invalid_argument(name_ + " has no setting " + key);
  return settings_.at(key);
}

Shape Workload::shape(const std::string& key) const {
  Shape shape;
  const char separator = text(key).find(',') == std::string::npos ? 'x' : ',';
  std::istringstream sizes(text(key));
  for (std::string size; std::getline(sizes, size, separator);) shape.push_back(std::stoll(size));
  return shape;
}

bool Workload::lists(const std::string& key, const std::string& word) const {
  return has(key) && (',' + text(key) + ',').find(',' + word + ',') != std::string::npos;
}

std::vector<Workload> read_workloads(std::istream& lines) {
  std::vector<Workload> workloads;
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with('#')) workloads.emplace_back(line);
  }
  return workloads;
}

std::vector<Workload> all_workloads() {
  std::istringstream lines(
#include "workloads.inc"
  );
  return read_workloads(lines);
}

}  // namespace sylvite::bench
