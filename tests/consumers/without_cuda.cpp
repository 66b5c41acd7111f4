// With a library that was built with SYLVITE_CUDA off, the CPU works, a CUDA context says why it
// cannot be made, and the archive whose path is the argument holds no PTX.
#include <sylvite/sylvite.hpp>

#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

namespace {

void expect(bool holds, const char* claim) {
  if (holds) return;
  std::cerr << "Not true: " << claim << '\n';
  std::exit(1);
}

std::string refusal_of_cuda() {
  try {
    const sylvite::Context context({.device = {SYLVITE_DEVICE_CUDA, 0}});
  } catch (const sylvite::Error& error) {
    expect(error.status() == SYLVITE_UNSUPPORTED, "a CUDA context is unsupported");
    return error.what();
  }
  return "";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<float> a = {1, 2, 3, 4};
  std::vector<float> square(4);
  sylvite::matmul({a, {2, 2}}, {a, {2, 2}}, {square, {2, 2}});
  expect(square == std::vector<float>{7, 10, 15, 22}, "the CPU's result is right");

  const std::string refusal = refusal_of_cuda();
  std::cout << refusal << '\n';
  expect(refusal.find("no CUDA kernels") != std::string::npos &&
             refusal.find("-DSYLVITE_CUDA=OFF") != std::string::npos,
         "the refusal gives the cause, and names the option");

  expect(argc == 2, "the archive is named");
  std::ifstream file(argv[1], std::ios::binary);
  const std::string archive(std::istreambuf_iterator<char>(file), {});
  expect(archive.find("sylvite_matmul") != std::string::npos, "the archive was read");
  expect(archive.find(".target sm_") == std::string::npos, "the archive holds no PTX");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
