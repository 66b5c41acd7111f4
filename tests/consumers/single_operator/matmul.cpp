// A program that calls only matmul, through the C++ header.
#include <sylvite/sylvite.hpp>

#include <exception>
#include <iostream>
#include <vector>

#include "own_size.h"

int main(int /*argc*/, char** argv) try {
  const std::vector<float> a = {1, 2, 3, 4};
  std::vector<float> square(4);
  sylvite::matmul({a, {2, 2}}, {a, {2, 2}}, {square, {2, 2}}, {}, sylvite::Context());
  return square == std::vector<float>{7, 10, 15, 22} && is_small_enough(argv[0]) != 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
