// The C++ wrappers of linear_recurrence and selective_scan pass each argument to its own place.
#include <gtest/gtest.h>
#include <sylvite/sylvite.hpp>

#include <vector>

namespace {

using Floats = std::vector<float>;
using sylvite::Dims, sylvite::View;

TEST(CppHeader, LinearRecurrenceAndItsGradients) {
  const Floats a = {0.5, -1, 2}, b = {3, 2, 1}, start = {10}, ones = {1, 1, 1};
  const sylvite::RecurrenceOptions options{.initial = start, .reverse = true};
  Floats h(3), of_a(3), of_b(3), of_start(1);
  sylvite::linear_recurrence(a, b, 0, h, options);
  EXPECT_EQ(h, (Floats{-6.5, -19, 21}));
  sylvite::linear_recurrence_backward(ones, a, h, 0, {of_a, of_b, of_start}, options);
  EXPECT_EQ(of_a, (Floats{-19, 31.5, -5}));
  EXPECT_EQ(of_b, (Floats{1, 1.5, -0.5}));
  EXPECT_EQ(of_start, Floats{-1});

  EXPECT_EQ(sylvite::linear_recurrence_shape(start, b, 0).shape, Dims{3});
  EXPECT_FALSE(sylvite::linear_recurrence_backward_shape(ones, start, h, 0).initial);
  const auto shapes = sylvite::linear_recurrence_backward_shape(ones, start, h, 0, options);
  EXPECT_TRUE(shapes.a.shape == Dims{1} && shapes.b.shape == Dims{3} && shapes.initial);
}

TEST(CppHeader, SelectiveScanAndItsGradients) {
  const Floats us = {1, 2}, deltas = {1, 0}, bs = {3, 5}, cs = {1, -1}, incoming = {1, 3};
  const Floats zero = {0}, one = {1}, ten = {10}, hundred = {100};
  const Dims steps = {1, 1, 2}, state = {1, 1, 1};
  const View u(us, steps), delta(deltas, steps), a(zero, {1, 1}), b(bs, steps), c(cs, steps);
  const sylvite::SelectiveScanOptions options{
      .D = hundred, .delta_bias = one, .initial_state = View(ten, state)};
  Floats out(2), last(1), of_c(2), of_a(1), of_skip(1), of_initial(1);
  sylvite::selective_scan(u, delta, a, b, c, {out, steps}, View(last, state), options);
  EXPECT_EQ(out, (Floats{116, 174}));
  EXPECT_EQ(last, Floats{26});

  const View grad_out(incoming, steps);
  sylvite::selective_scan_backward(grad_out, View(one, state), u, delta, a, b, c,
                                   {.A = View(of_a, {1, 1}),
                                    .C = View(of_c, steps),
                                    .D = of_skip,
                                    .initial_state = View(of_initial, state)},
                                   options);
  EXPECT_EQ(of_a, Floats{-1 * 10 * 2 - 2 * 16 * 1});
  EXPECT_EQ(of_c, (Floats{16, 78}));
  EXPECT_EQ(of_skip, Floats{7});
  EXPECT_EQ(of_initial, Floats{-1});

  EXPECT_EQ(sylvite::selective_scan_shape(u, delta, a, b, c).last_state.shape, state);
  const auto shapes =
      sylvite::selective_scan_backward_shape(grad_out, {}, u, delta, a, b, c, options);
  EXPECT_TRUE(shapes.A.shape == a.shape() && shapes.D && !shapes.z && shapes.initial_state);
}

}  // namespace
