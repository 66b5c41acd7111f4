// How many threads a context starts, unless its options say.
#pragma once

#include <filesystem>

namespace sylvite::runtime {

// At most `allowed`, and within the CPU quota, rounded up, of this process's control group and
// those above it. /proc and /sys are looked for under `root`.
int processors_within(int allowed, const std::filesystem::path& root);

// The least of the processors in the calling thread's affinity mask, the quota and OMP_NUM_THREADS.
int available_processors();

}  // namespace sylvite::runtime
