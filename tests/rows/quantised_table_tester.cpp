#include "support/quantised_table_tester.h"

#include "support/shape_only.h"

namespace sylvite_test {

TableConversionTester::TableConversionTester(const char* name, const Context& context,
                                             const Tensor& table, std::int32_t format)
    : OperatorTester(name, context), table_(table), format_(format) {}

std::string TableConversionTester::describe_arguments() const {
  return " in format " + std::to_string(format_) + line_for("table", table_);
}

Outcome PackTableTester::call_shape_function(sylvite_shape& out) const {
  return sylvite_pack_table_shape(ShapeOnly(table_), format_, &out, nullptr);
}

Outcome PackTableTester::call_operator(Call& call, const Tensor& out) const {
  const sylvite_tensor* weight = call.input(table_);
  const sylvite_tensor* packed = call.output(out);
  return call.run([&](sylvite_context* context) {
    return sylvite_pack_table(context, weight, format_, packed, nullptr);
  });
}

Expected PackTableTester::reference(Dtype /*out*/) const {
  const Tensor packed = pack_reference(table_, format_);
  return exactly(packed.shape(), packed.values());
}

Outcome UnpackTableTester::call_shape_function(sylvite_shape& out) const {
  return sylvite_unpack_table_shape(ShapeOnly(table_), format_, &out, nullptr);
}

Outcome UnpackTableTester::call_operator(Call& call, const Tensor& out) const {
  const sylvite_tensor* packed = call.input(table_);
  const sylvite_tensor* weight = call.output(out);
  return call.run([&](sylvite_context* context) {
    return sylvite_unpack_table(context, packed, format_, weight, nullptr);
  });
}

Expected UnpackTableTester::reference(Dtype /*out*/) const {
  return unpack_reference(table_, format_);
}

}  // namespace sylvite_test
