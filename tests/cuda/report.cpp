#include "cuda/report.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>

#include "harness/environment.h"
#include "harness/failure.h"

namespace sylvite_test {

std::string Event::text(const std::string& key) const {
  const std::string label = '"' + key + "\":";
  const std::size_t found = line.find(label);
  if (found == std::string::npos) throw Failure("no " + key + " in " + line);
  const std::size_t start = found + label.size();
  if (line[start] != '"' && line[start] != '[') {
    return line.substr(start, line.find_first_of(",}", start) - start);
  }
  return line.substr(start + 1, line.find_first_of("\"]", start + 1) - start - 1);
}

std::int64_t Event::blocks() const {
  std::istringstream grid(text("grid"));
  std::int64_t product = 1;
  for (std::string size; std::getline(grid, size, ',');) product *= std::stoll(size);
  return product;
}

Report::Report(const std::function<void()>& action) {
  const std::string path = testing::TempDir() + "sylvite-report-" + std::to_string(getpid());
  const ScopedVariable destination("CUDA_SIM_REPORT", path);
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::trunc);
  action();
  for (std::string line; std::getline(file, line);) events_.push_back({line});
  std::remove(path.c_str());
}

std::vector<Event> Report::events(const std::string& kind) const {
  std::vector<Event> found = events_;
  std::erase_if(found, [&](const Event& event) { return event.text("event") != kind; });
  return found;
}

double Report::total_of_launches(const std::string& key) const {
  std::int64_t total = 0;
  for (const Event& launch : events("launch")) total += launch.number(key);
  return static_cast<double>(total);
}

}  // namespace sylvite_test
