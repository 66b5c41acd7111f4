#include "trial/pages.h"

#include <sys/mman.h>

#include <new>

namespace sylvite::bench {

Pages allocate_pages(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t rounded = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  Pages pages(static_cast<std::byte*>(std::aligned_alloc(kHugePage, rounded)), std::free);
  if (!pages) throw std::bad_alloc();
  madvise(pages.get(), rounded, MADV_HUGEPAGE);
  return pages;
}

}  // namespace sylvite::bench
