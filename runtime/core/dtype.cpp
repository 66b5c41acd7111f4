#include "runtime/core/dtype.h"

#include <array>
#include <ostream>

#include "runtime/core/error.h"

namespace sylvite::runtime {

std::ostream& operator<<(std::ostream& stream, DType type) {
  constexpr std::array kDlpackKinds = {"int", "uint", "f", "handle", "bf", "c"};
  constexpr int kDlpackBool = 6;
  if (type.code < kDlpackKinds.size()) return stream << kDlpackKinds[type.code] << int{type.bits};
  if (type.code == kDlpackBool) return stream << "bool";
  return stream << "DLPack type code " << int{type.code};
}

void check_float(const char* name, DType type) {
  if (!is_float(type)) {
    unsupported(name, " is ", type, ", but it must be f16, bf16, f32 or f64");
  }
}

void check_index(const char* name, DType type) {
  if (type != i64 && type != i32 && type != u64 && type != u32) {
    unsupported(name, " is ", type, ", but it must be int32, int64, uint32 or uint64");
  }
}

void check_same_or_f32(const char* name, DType type, const char* operand, DType operand_type) {
  if (type == operand_type || type == f32) return;
  invalid(name, " is ", type, ", but ", operand, " is ", operand_type, ", so it must be ",
          operand_type, operand_type == f32 ? "" : " or f32");
}

void check_same_or_wide(const char* name, DType type, const char* operand, DType operand_type) {
  if (type == operand_type || type == accumulator_for(operand_type)) return;
  invalid(name, " is ", type, ", but ", operand, " is ", operand_type, ", so it must be ",
          operand_type, operand_type.bits == 16 ? " or f32" : "");
}

}  // namespace sylvite::runtime
