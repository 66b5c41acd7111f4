// Someone else's pipeline, with its own copy of Halide's runtime. It uses threads and the heap.
#include <Halide.h>

int main() {
  const Halide::ImageParam input(Halide::Float(32), 1, "input");
  const Halide::Var x;
  Halide::Func copy;
  Halide::Func doubled;
  copy(x) = input(x);
  doubled(x) = 2 * copy(x);
  copy.compute_root();
  doubled.parallel(x);
  doubled.compile_to_static_library("double_each", {input}, "double_each",
                                    Halide::Target("x86-64-linux"));
}
