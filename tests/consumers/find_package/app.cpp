// A C++17 program that runs each operator once, and catches an error.
#include <sylvite/sylvite.hpp>

#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

int main() {
  const std::vector<float> table = {1, 2, 3, 4};
  const std::vector<std::int64_t> indices = {0, 1, 1, 1};
  const std::vector<std::int64_t> offsets = {0, 2};
  std::vector<float> sums(4);
  std::vector<float> products(4);
  const sylvite::View weight(table, {2, 2});
  const sylvite::View pooled(sums, {2, 2});
  const sylvite::View scores(products, {2, 2});

  sylvite::embedding_bag(weight, indices, offsets, pooled);
  sylvite::matmul(pooled, weight, scores);
  sylvite::logcumsumexp(scores, 0, scores);
  std::cout << "Sylvite " << sylvite_version() << " gives " << products[2] << '\n';
  if (!(std::abs(products[2] - std::log(std::exp(22) + std::exp(30))) < 1e-5)) return 1;

  try {
    sylvite::matmul(table, weight, scores);
  } catch (const sylvite::Error& error) {
    return error.status() == SYLVITE_INVALID_ARGUMENT ? 0 : 1;
  }
  return 1;
}
