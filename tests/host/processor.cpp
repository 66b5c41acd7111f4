// Runs kernels that convert f16, and prints the name of one. An emulator gives it other processors.
#include <sylvite/sylvite.hpp>

#include <cstdio>
#include <vector>

int main() {
  constexpr sylvite::Float16 kOne{0x3c00}, kSixtyFour{0x5400};
  const std::vector<sylvite::Float16> ones(std::size_t{64} * 64, kOne);
  const std::vector<int> indices(64, 1);
  std::vector<sylvite::Float16> pooled(64), product(ones.size());
  const sylvite::View square(ones, {64, 64});
  const sylvite::Context context;
  sylvite::embedding_bag(square, {indices, {1, 64}}, std::nullopt, {pooled, {1, 64}}, {}, context);
  sylvite::logcumsumexp(square, 1, {product, {64, 64}}, {}, context);
  sylvite::matmul(square, square, {product, {64, 64}}, {}, context);
  if (pooled.back() != kSixtyFour || product.back() != kSixtyFour) return 1;
  std::puts(context.last_kernel().c_str());
}
