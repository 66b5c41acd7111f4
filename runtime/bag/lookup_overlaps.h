// The last check of a call on many tables: what one lookup writes, no other reads or writes.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "runtime/core/index_faults.h"
#include "runtime/core/overlap.h"

namespace sylvite::runtime {

class LookupOverlaps {
 public:
  // The tensors must outlive this.
  void add(std::int64_t lookup, std::initializer_list<MaybeTensor> written,
           std::initializer_list<MaybeTensor> read) {
    for (const bool is_written : {true, false}) {
      for (const MaybeTensor each : is_written ? written : read) {
        const Tensor* const t = each.get();
        if (t != nullptr && !t->empty()) uses_.push_back({byte_range(*t), t, lookup, is_written});
      }
    }
  }

  // There may be thousands of lookups, so only tensors whose ranges meet are compared.
  void check() {
    std::ranges::sort(uses_, {}, &Use::first);
    for (auto a = uses_.begin(); a != uses_.end(); ++a) {
      for (auto b = a + 1; b != uses_.end() && b->first <= a->last; ++b) {
        const Use& written = a->is_written ? *a : *b;
        const Use& other = a->is_written ? *b : *a;
        if (!written.is_written) continue;
        in_lookup(written.lookup, [&] { check_disjoint({*written.tensor}, {*other.tensor}); });
      }
    }
  }

 private:
  struct Use : ByteRange {
    const Tensor* tensor;
    std::int64_t lookup;
    bool is_written;
  };

  std::vector<Use> uses_;
};

}  // namespace sylvite::runtime
