// One call of pack_table or unpack_table, as its tests and its descriptor make it.
#pragma once

#include <cstdint>

#include "harness/calls/operator_tester.h"
#include "rows/quantised_table.h"

namespace sylvite_test {

// pack_table and unpack_table take the same arguments.
class TableConversionTester : public OperatorTester {
 protected:
  TableConversionTester(const char* name, const Context& context, const Tensor& table,
                        std::int32_t format);

  Tensor table_;
  std::int32_t format_;

 private:
  [[nodiscard]] std::string describe_options() const override;
};

class PackTableTester : public TableConversionTester {
 public:
  PackTableTester(const Context& context, const Tensor& weight, std::int32_t format)
      : TableConversionTester("pack_table", context, weight, format) {}

 private:
  [[nodiscard]] Dtype inferred_dtype() const override { return u8; }
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
};

class UnpackTableTester : public TableConversionTester {
 public:
  UnpackTableTester(const Context& context, const Tensor& packed, std::int32_t format)
      : TableConversionTester("unpack_table", context, packed, format) {}

 private:
  [[nodiscard]] Dtype inferred_dtype() const override { return f32; }
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
};

}  // namespace sylvite_test
