// Between planning and running, an operator finds its kernel here. The build writes one table for
// each generator, as tables/<generator>.h.
#pragma once

#include <algorithm>
#include <ranges>

#include "runtime/core/error.h"
#include "runtime/dispatch/kernel_buffer.h"
#include "runtime/dispatch/kernel_info.h"

namespace sylvite::runtime {

template <class Variant, class Form, class Function>
struct Kernel : KernelInfo<Variant, Form> {
  constexpr Kernel(const KernelInfo<Variant, Form>& info, Function* function)
      : KernelInfo<Variant, Form>(info), run(function) {}
  Function* run;
};

// Of those that `target` can run, the one for the newest instruction set.
template <class Table, class Row = std::ranges::range_value_t<Table>>
const Row& find_kernel(const Table& table, Target target, const typename Row::Key& key) {
  const Row* best = nullptr;
  for (const Row& kernel : table | std::views::reverse) {
    if (kernel.key() == key && target.can_run(kernel.target) &&
        (best == nullptr || kernel.target.isa > best->target.isa)) {
      best = &kernel;
      if (kernel.target == target) break;
    }
  }
  if (best == nullptr) unsupported("there is no kernel from ", key.input, " to ", key.output);
  return *best;
}

// The first kernel that suits.
template <class Table, class Predicate>
const auto& find_kernel(const Table& table, Predicate suits) {
  const auto found = std::ranges::find_if(table, suits);
  if (found == table.end()) unsupported("there is no kernel for this call");
  return *found;
}

}  // namespace sylvite::runtime
