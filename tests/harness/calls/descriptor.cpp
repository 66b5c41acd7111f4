#include "harness/calls/descriptor.h"

#include <algorithm>
#include <utility>

namespace sylvite_test {
namespace {

struct Registry {
  std::vector<Descriptor> descriptors;
  std::vector<void (*)(const Descriptor&)> visitors;
};

// Made on first use, since files are initialised in any order.
Registry& registry() {
  static Registry one;
  return one;
}

}  // namespace

Tensor Example::values(const Shape& shape) const {
  return random.small_integers(allocate(dtype, shape));
}

Tensor Example::indices(const Shape& shape) const {
  Values rows(element_count(shape));
  for (double& row : rows) row = random.chance(0.33) ? 0 : random.integer(0, depth - 1);
  return allocate(index_dtype, shape).assign(rows);
}

Registered::Registered(Descriptor descriptor) {
  auto& [descriptors, visitors] = registry();
  for (const auto visit : visitors) visit(descriptor);
  const auto place = std::ranges::upper_bound(descriptors, descriptor.name, {}, &Descriptor::name);
  descriptors.insert(place, std::move(descriptor));
}

const std::vector<Descriptor>& every_operator() { return registry().descriptors; }

void on_each_registration(void (*visit)(const Descriptor&)) {
  for (const Descriptor& descriptor : every_operator()) visit(descriptor);
  registry().visitors.push_back(visit);
}

}  // namespace sylvite_test
