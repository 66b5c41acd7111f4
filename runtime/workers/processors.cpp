#include "runtime/workers/processors.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>

namespace sylvite::runtime {

namespace {

using std::filesystem::path;

// A group with no quota has no such files, or has "max" or -1 in them.
double quota_of(const path& group, bool is_version_2) {
  double time = 0;
  double period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> time >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? time / period : HUGE_VAL;
}

// Servers and joblib set this for their workers, to keep every library's pool small. OpenMP allows
// a list, whose first number is for the outermost loop, and ignores a value that is no number.
int within_omp_num_threads(int allowed) {
  const char* const text = std::getenv("OMP_NUM_THREADS");
  const long wanted = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
  return wanted > 0 && wanted < allowed ? static_cast<int>(wanted) : allowed;
}

}  // namespace

int processors_within(int allowed, const path& root) {
  double least = allowed;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, name; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, name);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A container may see its own group at the top of the mount, whatever its name.
    path group = root / (is_version_2 ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    least = std::min(least, quota_of(group, is_version_2));
    for (const path& part : path(name).relative_path()) {
      least = std::min(least, quota_of(group /= part, is_version_2));
    }
  }
  return static_cast<int>(std::ceil(least));
}

int available_processors() {
  cpu_set_t mask;
  // That fails only if there are more processors than the mask holds.
  const int allowed =
      sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : CPU_SETSIZE;
  return processors_within(within_omp_num_threads(allowed), "/");
}

}  // namespace sylvite::runtime
