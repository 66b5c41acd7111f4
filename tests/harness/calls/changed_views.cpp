#include "support/valid_calls.h"

#include <gtest/gtest.h>

#include "support/device_copies.h"

namespace sylvite_test {

std::vector<Operator> valid_calls() {
  const auto matrix = [] { return Tensor(f32, {2, 2}).fill(1); };
  const auto pair = [](Dtype dtype) { return Tensor::vector(dtype, {0, 1}); };
  return {
      {"embedding_bag",
       {{"weight", matrix()},
        {"indices", pair(i64)},
        {"offsets", pair(i64)},
        {"out", matrix()},
        {"per_sample_weights", pair(f32), true},
        {"offset2bag", pair(i64), true},
        {"bag_size", pair(i64), true}},
       [](sylvite_context* context, const Views& views) {
         const sylvite_embedding_bag_options options = {.struct_size = sizeof options,
                                                        .per_sample_weights = views[4],
                                                        .offset2bag = views[5],
                                                        .bag_size = views[6]};
         return sylvite_embedding_bag(context, views[0], views[1], views[2], views[3], &options);
       }},
      {"embedding_bag_backward",
       {{"grad_out", matrix()},
        {"weight", matrix()},
        {"indices", pair(i64)},
        {"offsets", pair(i64)},
        {"per_sample_weights", pair(f32), true},
        {"gradients->weight", matrix(), true},
        {"sparse_rows", pair(i64)},
        {"sparse_values", matrix()},
        {"sparse_count", Tensor(i64, {})},
        {"gradients->per_sample_weights", pair(f32), true}},
       [](sylvite_context* context, const Views& views) {
         const sylvite_embedding_bag_options options = {.struct_size = sizeof options,
                                                        .per_sample_weights = views[4]};
         const sylvite_embedding_bag_gradients gradients = {sizeof gradients, views[5], views[6],
                                                            views[7],         views[8], views[9]};
         return sylvite_embedding_bag_backward(context, views[0], views[1], views[2], views[3],
                                               &gradients, &options);
       }},
      {"embedding_bag_tables",
       {{"weight", matrix()}, {"indices", pair(i64)}, {"offsets", pair(i64)}, {"out", matrix()}},
       [](sylvite_context* context, const Views& views) {
         const sylvite_bag_lookup lookup = {views[0], views[1], views[2]};
         return sylvite_embedding_bag_tables(context, &lookup, 1, views[3], nullptr);
       }},
      {"embedding_renorm",
       {{"weight", matrix()}, {"indices", pair(i64)}},
       [](sylvite_context* context, const Views& views) {
         return sylvite_embedding_renorm(context, views[0], views[1], 1, 2, nullptr);
       }},
      {"pack_table",
       {{"weight", matrix()}, {"packed", Tensor(u8, {2, 10})}},
       [](sylvite_context* context, const Views& views) {
         return sylvite_pack_table(context, views[0], SYLVITE_TABLE_ROWWISE_8BIT, views[1],
                                   nullptr);
       }},
      {"unpack_table",
       {{"packed", Tensor(u8, {2, 5}).fill(0)}, {"weight", matrix()}},
       [](sylvite_context* context, const Views& views) {
         return sylvite_unpack_table(context, views[0], SYLVITE_TABLE_ROWWISE_4BIT, views[1],
                                     nullptr);
       }},
      {"logcumsumexp",
       {{"input", matrix()}, {"out", matrix()}},
       [](sylvite_context* context, const Views& views) {
         return sylvite_logcumsumexp(context, views[0], 0, views[1], nullptr);
       }},
      {"logcumsumexp_backward",
       {{"grad_out", matrix()}, {"input", matrix()}, {"grad_input", matrix()}},
       [](sylvite_context* context, const Views& views) {
         return sylvite_logcumsumexp_backward(context, views[0], views[1], 0, views[2], nullptr);
       }},
      {"matmul",
       {{"a", matrix()}, {"b", matrix()}, {"out", matrix()}},
       [](sylvite_context* context, const Views& views) {
         return sylvite_matmul(context, views[0], views[1], views[2], nullptr);
       }},
  };
}

Outcome call_with(const Context& context, const Operator& op, const Argument& replaced,
                  const Replace& replace) {
  DeviceCopies copies(context.device());
  std::vector<sylvite_tensor> valid;
  valid.reserve(op.arguments.size());
  Views views;
  for (const Argument& argument : op.arguments) {
    sylvite_tensor& view = valid.emplace_back(copies.view_of(argument.tensor, Access::write));
    views.push_back(&argument == &replaced ? replace(view) : &view);
  }
  copies.upload();
  return op.call(context.get(), views);
}

void expect_of_arguments(bool (*applies)(const Tensor&), const Change& change,
                         sylvite_status status, const Words& words, const Context& context) {
  for (const Operator& op : valid_calls()) {
    for (const Argument& argument : op.arguments) {
      if (!applies(argument.tensor)) continue;
      const Outcome outcome = call_with(context, op, argument, [&](sylvite_tensor& view) {
        change(view);
        return &view;
      });
      Words all_words = words;
      all_words.insert(all_words.end(), {op.name + ":", argument.name});
      EXPECT_TRUE(status == SYLVITE_OK ? succeeded(outcome) : failed(outcome, status, all_words))
          << op.name << "'s " << argument.name;
    }
  }
}

void expect_of_every_argument(const Change& change, sylvite_status status, const Words& words,
                              const Context& context) {
  expect_of_arguments([](const Tensor&) { return true; }, change, status, words, context);
}

}  // namespace sylvite_test
