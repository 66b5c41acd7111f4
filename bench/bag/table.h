// An embedding table of random values: floats, or rows that are quantised.
#ifndef SYLVITE_BENCH_TABLE_H_
#define SYLVITE_BENCH_TABLE_H_

#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <string>

#include "array.h"
#include "workload.h"

namespace sylvite::bench {

TableFormat format_of(const Workload& workload);

class Table : public Array {
 public:
  // A quantised table is bytes, whatever the type.
  Table(const std::string& type_name, const Shape& shape, TableFormat format = TableFormat::floats);

  [[nodiscard]] std::int64_t width() const { return width_; }
  [[nodiscard]] std::int64_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] double value(std::int64_t row, std::int64_t column) const;

 private:
  template <class Scale>
  void draw_scales_and_biases(int levels);
  template <class Scale>
  [[nodiscard]] double decoded(std::int64_t row, int code) const;

  TableFormat format_;
  std::int64_t width_, row_bytes_;
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_TABLE_H_
