// What the references see of a lookup: its bags' entries, and its table's rows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "bag/reference/bag_arguments.h"
#include "harness/tensors/expected.h"

namespace sylvite_test {

struct Entry {
  std::int64_t position;  // Among the indices.
  std::int64_t row;       // Of the whole table.
  double scale;
};

struct Bag {
  std::vector<Entry> entries;  // Without padding, and without rows outside the window.
  std::int64_t size = 0;       // Without padding.
};

// Where each bag starts, and then where the last one ends.
std::vector<std::int64_t> boundaries_of(const EmbeddingBagArguments& arguments);

std::vector<Bag> bags_of(const EmbeddingBagArguments& arguments);

struct Row {
  Values values;
  Values tolerances;           // Zeros, unless it is quantised.
  std::optional<double> bias;  // If it is quantised. The values include it.
};

// Reads only the rows that it is asked for, so the table may be huge.
class Table {
 public:
  explicit Table(const EmbeddingBagArguments& arguments) : arguments_(arguments) {}

  [[nodiscard]] std::int64_t width() const;
  const Row& row_of(const Entry& entry);

 private:
  [[nodiscard]] Row read(std::int64_t row) const;

  const EmbeddingBagArguments& arguments_;
  std::map<std::int64_t, Row> rows_;
};

}  // namespace sylvite_test
