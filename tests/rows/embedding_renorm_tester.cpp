#include "support/embedding_renorm_tester.h"

#include "support/shape_only.h"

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

std::string RenormTester::describe_arguments() const {
  const auto& [weight, indices, max_norm, norm_type, total, first] = arguments_;
  return " to " + std::to_string(max_norm) + " with p = " + std::to_string(norm_type) +
         ", from row " + std::to_string(first) + " of " + std::to_string(total) +
         line_for("indices", indices);
}

Outcome RenormTester::call_shape_function(sylvite_shape& out) const {
  const sylvite_embedding_renorm_options plain = options();
  return sylvite_embedding_renorm_shape(ShapeOnly(arguments_.weight), ShapeOnly(arguments_.indices),
                                        arguments_.max_norm, arguments_.norm_type, &out, &plain);
}

Outcome RenormTester::call_operator(Call& call, const Tensor& out) const {
  out.assign_bytes(arguments_.weight.bytes());
  const sylvite_embedding_renorm_options plain = options();
  const sylvite_tensor* indices = call.input(arguments_.indices);
  const sylvite_tensor* weight = call.output(out);
  call.input(out);  // So that a call that fails must leave it unchanged.
  return call.run([&](sylvite_context* context) {
    return sylvite_embedding_renorm(context, weight, indices, arguments_.max_norm,
                                    arguments_.norm_type, &plain);
  });
}

Expected RenormTester::reference(Dtype /*out*/) const {
  return embedding_renorm_reference(arguments_);
}

sylvite_embedding_renorm_options RenormTester::options() const {
  return {sizeof(sylvite_embedding_renorm_options), arguments_.total_rows, arguments_.first_row};
}

}  // namespace sylvite_test
