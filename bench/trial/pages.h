// Memory for a trial's arrays and for the ceilings, on huge pages where the system offers them.
#ifndef SYLVITE_BENCH_TRIAL_PAGES_H_
#define SYLVITE_BENCH_TRIAL_PAGES_H_

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace sylvite::bench {

using Pages = std::unique_ptr<std::byte, decltype(&std::free)>;

Pages allocate_pages(std::size_t bytes);

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TRIAL_PAGES_H_
