#include "bag/tables_backward/tester.h"

#include <utility>

namespace sylvite_test {

BagTablesBackwardTester::BagTablesBackwardTester(const Context& context, const Tensor& grad_out,
                                                 std::vector<BagBackwardTester> lookups)
    : OperatorTester("embedding_bag_tables_backward", context),
      grad_out_(grad_out),
      lookups_(std::move(lookups)) {
  for (std::size_t i = 1; i < lookups_.size(); ++i) {
    later_outputs_.emplace_back(lookups_[i].inferred_dtype(), lookups_[i].inferred_shape());
  }
}

Functions BagTablesBackwardTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* grad_out = call.input("grad_out", grad_out_);
  std::vector<BagBackwardTester::Views> views;
  std::vector<sylvite_bag_lookup> lookups;
  for (std::size_t i = 0; i < lookups_.size(); ++i) {
    const Tensor& own = i == 0 ? out : later_outputs_[i - 1];
    lookups.push_back(views.emplace_back(lookups_[i].views_in(call, own)).lookup);
  }
  const auto* options = call.options(sylvite_embedding_bag_tables_options{});
  return {[=](sylvite_context* context) {
            std::vector<const sylvite_embedding_bag_gradients*> gradients(views.size());
            for (std::size_t i = 0; i < views.size(); ++i) gradients[i] = &views[i].gradients;
            return sylvite_embedding_bag_tables_backward(
                context, grad_out, lookups.data(), std::ssize(lookups), gradients.data(), options);
          },
          [=](sylvite_shape* shape) {
            sylvite_embedding_bag_gradient_shapes first = {sizeof first}, later = first;
            std::vector places(views.size(), &later);
            places[0] = &first;
            const sylvite_status status = sylvite_embedding_bag_tables_backward_shape(
                grad_out, lookups.data(), std::ssize(lookups),
                shape != nullptr ? places.data() : nullptr, options);
            if (shape != nullptr) *shape = first.*views[0].chosen;
            return status;
          }};
}

void BagTablesBackwardTester::after_success(const Tensor& out) const {
  for (std::size_t i = 0; i < lookups_.size(); ++i) {
    lookups_[i].after_success(i == 0 ? out : later_outputs_[i - 1]);
  }
}

void BagTablesBackwardTester::check_optional_outputs() const {
  for (const BagBackwardTester& lookup : lookups_) lookup.check_optional_outputs();
  for (std::size_t i = 1; i < lookups_.size(); ++i) {
    const Tensor& own = later_outputs_[i - 1];
    check_matches("gradient " + std::to_string(i), own, lookups_[i].reference(own.dtype()));
  }
}

}  // namespace sylvite_test
