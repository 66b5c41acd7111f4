#include "rows/quantised_table_tester.h"

namespace sylvite_test {

TableConversionTester::TableConversionTester(const char* name, const Context& context,
                                             const Tensor& table, std::int32_t format)
    : OperatorTester(name, context), table_(table), format_(format) {}

std::string TableConversionTester::describe_options() const {
  return " in format " + std::to_string(format_);
}

Functions PackTableTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* weight = call.input("weight", table_);
  const sylvite_tensor* packed = call.output("packed", out);
  const auto* options = call.options(sylvite_table_options{});
  return {[=, format = format_](sylvite_context* context) {
            return sylvite_pack_table(context, weight, format, packed, options);
          },
          [=, format = format_](sylvite_shape* shape) {
            return sylvite_pack_table_shape(weight, format, shape, options);
          }};
}

Expected PackTableTester::reference(Dtype /*out*/) const {
  const Tensor packed = pack_reference(table_, format_);
  return exactly(packed.shape(), packed.values());
}

Functions UnpackTableTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* packed = call.input("packed", table_);
  const sylvite_tensor* weight = call.output("weight", out);
  const auto* options = call.options(sylvite_table_options{});
  return {[=, format = format_](sylvite_context* context) {
            return sylvite_unpack_table(context, packed, format, weight, options);
          },
          [=, format = format_](sylvite_shape* shape) {
            return sylvite_unpack_table_shape(packed, format, shape, options);
          }};
}

Expected UnpackTableTester::reference(Dtype /*out*/) const {
  return unpack_reference(table_, format_);
}

}  // namespace sylvite_test
