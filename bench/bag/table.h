// An embedding table among a trial's arrays: floats, or rows that are quantised.
#ifndef SYLVITE_BENCH_BAG_TABLE_H_
#define SYLVITE_BENCH_BAG_TABLE_H_

#include <sylvite/sylvite.hpp>

#include <cstdint>
#include <string>

#include "trial/trial.h"

namespace sylvite::bench {

TableFormat format_of(const Workload& workload);

class Table : public Array {
 public:
  // A quantised table is bytes, whatever the workload's type. `shape` is that of its values.
  static Table input(Trial& trial, const std::string& name, const Shape& shape,
                     TableFormat format = TableFormat::floats);
  static Table output(Trial& trial, const std::string& name, const Shape& shape,
                      TableFormat format);

  [[nodiscard]] std::int64_t width() const { return width_; }
  [[nodiscard]] std::int64_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] double value(std::int64_t row, std::int64_t column) const;
  [[nodiscard]] double value(std::int64_t i) const { return value(i / width_, i % width_); }

 private:
  Table(const Array& stored, std::int64_t width, TableFormat format);

  template <class Scale>
  void draw_scales_and_biases(int levels) const;
  template <class Scale>
  [[nodiscard]] double decoded(std::int64_t row, int code) const;

  TableFormat format_;
  std::int64_t width_, row_bytes_;
};

}  // namespace sylvite::bench

#endif  // SYLVITE_BENCH_BAG_TABLE_H_
