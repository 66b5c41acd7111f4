// A C++17 program written against release 0.2, which uses every name that it added to sylvite.hpp.
// It must keep compiling and passing as it stands: never edit it.
#include <sylvite/sylvite.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

using Floats = std::vector<float>;
using sylvite::View;

void check(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::printf("Line %d fails.\n", line);
  std::exit(1);
}

void check(const Floats& found, const Floats& expected, int line = __builtin_LINE()) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    check(std::abs(found.at(i) - expected[i]) < 1e-4, line);
  }
}

void contexts(sylvite::Context& context) {
  Floats squares(3);
  sylvite::parallel_for(
      3, [&](std::int64_t i) { squares[i] = static_cast<float>(i * i); }, context);
  check(squares, {0, 1, 4});
  sylvite::release_scratch(context);
  sylvite::release_scratch();
}

void tables(sylvite::Context& context) {
  const Floats table = {1, 2, 10, 20}, grad = {1, 2};
  const std::vector<std::uint64_t> rows = {1, 1};
  Floats dense(4);
  sylvite::use_huge_pages({table, {2, 2}});
  const std::vector<sylvite::BagLookup> lookups = {{{table, {2, 2}}, {rows, {1, 2}}}};
  sylvite::EmbeddingBagGradients wanted;
  wanted.weight = View(dense, {2, 2});
  sylvite::embedding_bag_tables_backward({grad, {1, 2}}, lookups, {wanted}, context);
  check(dense, {0, 0, 2, 4});
  const auto shapes = sylvite::embedding_bag_tables_backward_shape({grad, {1, 2}}, lookups);
  check(shapes.size() == 1 && shapes[0].weight.shape.count() == 4);
}

void updates(sylvite::Context& context) {
  Floats table = {10, 20}, squares(2), momentum(2);
  const Floats gradient = {2, -2};
  const std::vector<int> row = {0};
  const View weight(table, {1, 2}), values(gradient, {1, 2});
  sylvite::UpdateOptions sgd;
  sgd.rule = sylvite::UpdateRule::sgd;
  sgd.weight_decay = 0.5;
  sgd.decoupled_weight_decay = true;
  sgd.maximize = true;
  sgd.seed = 7;
  sylvite::update_rows(weight, row, values, 1, sgd, context);
  check(table, {7, 8});
  check(sylvite::update_rows_shape(weight, row, values, 1, sgd).shape.count() == 2);

  sylvite::UpdateOptions options;
  options.rule = sylvite::UpdateRule::rowwise_adagrad;
  options.squares = View(squares.data(), {1});
  options.eps = 2;
  sylvite::update_rows(weight, std::nullopt, values, 2, options);
  check(table, {6, 9});
  squares = {0, 0};
  options.rule = sylvite::UpdateRule::adagrad;
  options.squares = View(squares, {1, 2});
  sylvite::update_rows(weight, row, values, 2, options);
  check(table, {5, 10});
  options.rule = sylvite::UpdateRule::adam;
  options.momentum = View(momentum, {1, 2});
  options.beta1 = 0.5;
  options.beta2 = 0;
  options.steps_taken = 1;
  sylvite::update_rows(weight, row, values, 3, options);
  check(table, {4, 11});
}

void recurrence(sylvite::Context& context) {
  const Floats a = {2, 3}, ones = {1, 1}, one = {1};
  Floats h(2), of_a(2), of_b(2), of_initial(1);
  sylvite::RecurrenceOptions options;
  options.initial = one;
  options.reverse = true;
  sylvite::linear_recurrence(a, ones, 0, h, options, context);
  check(h, {9, 4});
  check(sylvite::linear_recurrence_shape(a, ones, 0, options).shape.count() == 2);
  sylvite::RecurrenceGradients wanted;
  wanted.a = of_a;
  wanted.b = of_b;
  wanted.initial = of_initial;
  sylvite::linear_recurrence_backward(ones, a, h, 0, wanted, options, context);
  check({of_a[0], of_a[1], of_b[0], of_b[1], of_initial[0]}, {4, 3, 1, 3, 9});
  const sylvite::RecurrenceGradientShapes shapes =
      sylvite::linear_recurrence_backward_shape(ones, a, h, 0, options);
  check(shapes.a.shape.count() == 2 && shapes.b.shape.count() == 2 && shapes.initial.has_value());
}

// One step, in which softplus and silu of 20 are 20, and the state does not decay.
void selective(sylvite::Context& context) {
  Floats in = {0.5, 19, 0, 0.1F, 0.5, 2, 20, 1, 1, 0.05F}, out(9);
  const auto step = [](float& value) { return View(&value, {1, 1, 1}); };
  const View u = step(in[0]), delta = step(in[1]), A(&in[2], {1, 1}), B = step(in[3]);
  const View C = step(in[4]), grad_out = step(in[9]);
  sylvite::SelectiveScanOptions options;
  options.D = View(&in[5], {1});
  options.z = step(in[6]);
  options.delta_bias = View(&in[7], {1});
  options.delta_softplus = true;
  options.initial_state = step(in[8]);
  sylvite::selective_scan(u, delta, A, B, C, step(out[0]), step(out[1]), options, context);
  check(out, {40, 2});
  const sylvite::SelectiveScanShapes shapes =
      sylvite::selective_scan_shape(u, delta, A, B, C, options);
  check(shapes.out.shape.count() == 1 && shapes.last_state.shape.count() == 1);

  sylvite::SelectiveScanGradients of;
  of.u = step(out[0]);
  of.delta = step(out[1]);
  of.A = View(&out[2], {1, 1});
  of.B = step(out[3]);
  of.C = step(out[4]);
  of.D = View(&out[5], {1});
  of.z = step(out[6]);
  of.delta_bias = View(&out[7], {1});
  of.initial_state = step(out[8]);
  sylvite::selective_scan_backward(grad_out, C, u, delta, A, B, C, of, options, context);
  check(out, {4, 0.05F, 20, 10, 2, 0.5, 0.1F, 0.05F, 1});
  const sylvite::SelectiveScanGradientShapes all =
      sylvite::selective_scan_backward_shape(grad_out, std::nullopt, u, delta, A, B, C, options);
  for (const sylvite::TensorShape& each :
       {all.u, all.delta, all.A, all.B, all.C, all.D.value(), all.z.value(), all.delta_bias.value(),
        all.initial_state.value()}) {
    check(each.shape.count() == 1);
  }
}

void layers(sylvite::Context& context) {
  using sylvite::Activation, sylvite::WeightFormat;
  const Floats input = {1, -1}, matrix = {1, 0, 0, 2}, bias = {0, 1}, ten = {10};
  const View weight(matrix, {2, 2});
  Floats out(2);
  sylvite::LinearOptions options;
  options.bias = bias;
  options.residual = ten;
  options.allow_tf32 = true;
  for (const auto& [activation, of_minus_one] : {std::pair{Activation::none, -1.0F},
                                                 {Activation::gelu, -0.158655F},
                                                 {Activation::gelu_tanh, -0.158808F},
                                                 {Activation::silu, -0.26894F},
                                                 {Activation::sigmoid, 0.26894F},
                                                 {Activation::relu, 0.0F}}) {
    options.activation = activation;
    sylvite::linear(input, weight, out, options, context);
    check(Floats{out[1]}, {10 + of_minus_one});
  }

  for (const auto format : {WeightFormat::floats, WeightFormat::bf16, WeightFormat::int8}) {
    const sylvite::PackedLinear packed(weight, format, context);
    sylvite::linear(input, packed, out, options);
    check(out, {11, 10});
    check(sylvite::linear_shape(input, packed, options).shape.count() == 2);
    std::vector<std::uint8_t> bytes(sylvite::pack_linear_shape(weight, format).shape.count());
    sylvite::pack_linear(weight, format, bytes, context);
    check(bytes == std::vector(packed.data(), packed.data() + packed.size()));
    const sylvite::PackedLinearInfo info = sylvite::inspect_packed_linear(bytes);
    check(info.format == format && info.weight.shape.count() == 4);
  }
}

void norms(sylvite::Context& context) {
  const Floats input = {0, 6}, gains = {5, 10}, ones = {1, 1}, scores = {0, 1, 9};
  Floats out(2), chances(3);
  sylvite::LayerNormOptions norm;
  norm.weight = gains;
  norm.bias = ones;
  norm.residual = ones;
  norm.eps = 0;
  norm.rms = true;
  sylvite::layer_norm(input, out, norm, context);
  check(out, {2, 15});
  check(sylvite::layer_norm_shape(input, norm).shape.count() == 2);

  const std::vector<int> lengths = {2};
  sylvite::SoftmaxOptions softmax;
  softmax.scale = std::log(3);
  softmax.lengths = lengths;
  sylvite::softmax({scores, {1, 3}}, {chances, {1, 3}}, softmax, context);
  check(chances, {0.25, 0.75, 0});
  check(sylvite::softmax_shape({scores, {1, 3}}, softmax).shape.count() == 3);
}

}  // namespace

int main() {
  sylvite::Context context;
  contexts(context);
  tables(context);
  updates(context);
  recurrence(context);
  selective(context);
  layers(context);
  norms(context);
}
