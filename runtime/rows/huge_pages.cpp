// The entry point that moves a user's table to huge pages.
#include <sys/mman.h>

#include "runtime/core/error.h"
#include "runtime/core/layout.h"
#include "runtime/core/overlap.h"

using namespace sylvite::runtime;

sylvite_status sylvite_use_huge_pages(const sylvite_tensor* table) {
  return guarded("use_huge_pages", [&] {
    constexpr std::int64_t kHugePage = 2 << 20;
    constexpr int kCollapse = 25;  // MADV_COLLAPSE, which came with Linux 6.1 and glibc 2.37.
    const Tensor tensor("table", table);
    if (tensor.empty() || tensor.device.is_cuda()) return;
    // Only whole pages, since what lies beside the table is not ours to move.
    const ByteRange range = byte_range(tensor);
    const std::int64_t first = round_up(range.first, kHugePage);
    const std::int64_t bytes = (range.last + 1) / kHugePage * kHugePage - first;
    if (bytes <= 0) return;
    std::byte* const pages = tensor.data + (first - reinterpret_cast<std::intptr_t>(tensor.data));
    // The first is for memory that is yet to be written, and the second for the rest.
    madvise(pages, bytes, MADV_HUGEPAGE);
    madvise(pages, bytes, kCollapse);
  });
}
