#include "rows/embedding_renorm_tester.h"

namespace sylvite_test {

RenormTester::RenormTester(const Context& context, const Tensor& weight, const Tensor& indices,
                           double max_norm, double norm_type)
    : OperatorTester("embedding_renorm", context),
      arguments_{{weight.dtype(), weight.shape()}, indices, max_norm, norm_type} {
  arguments_.weight.assign_bytes(weight.bytes());
  into(weight);
}

RenormTester& RenormTester::window(std::int64_t first_row, std::int64_t total_rows) {
  arguments_.first_row = first_row;
  arguments_.total_rows = total_rows;
  return *this;
}

std::string RenormTester::describe_options() const {
  const auto& [weight, indices, max_norm, norm_type, total, first] = arguments_;
  return " to " + std::to_string(max_norm) + " with p = " + std::to_string(norm_type) +
         ", from row " + std::to_string(first) + " of " + std::to_string(total);
}

Functions RenormTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* weight = call.in_place("weight", out);
  const sylvite_tensor* indices =
      call.input("indices", arguments_.indices, {.holds_indices = true});
  const double max_norm = arguments_.max_norm;
  const double p = arguments_.norm_type;
  const auto* options = call.options(sylvite_embedding_renorm_options{
      .total_rows = arguments_.total_rows, .first_row = arguments_.first_row});
  return {[=](sylvite_context* context) {
            return sylvite_embedding_renorm(context, weight, indices, max_norm, p, options);
          },
          [=](sylvite_shape* shape) {
            return sylvite_embedding_renorm_shape(weight, indices, max_norm, p, shape, options);
          }};
}

void RenormTester::before_call(const Tensor& out) const {
  out.assign_bytes(arguments_.weight.bytes());
}

Expected RenormTester::reference(Dtype /*out*/) const {
  return embedding_renorm_reference(arguments_);
}

}  // namespace sylvite_test
