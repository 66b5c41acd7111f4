#include "bag/reference/bag_contents.h"

#include <algorithm>

#include "harness/failure.h"
#include "rows/quantised_table.h"

namespace sylvite_test {

std::vector<std::int64_t> boundaries_of(const EmbeddingBagArguments& arguments) {
  const Shape& shape = arguments.indices.shape();
  if (!arguments.offsets) return element_offsets({shape[0] + 1}, {shape[1]});
  const Values offsets = arguments.offsets->values();
  std::vector<std::int64_t> boundaries(offsets.begin(), offsets.end());
  if (!arguments.include_last_offset) boundaries.push_back(shape[0]);
  if ((!offsets.empty() && offsets[0] != 0) || !std::ranges::is_sorted(boundaries) ||
      boundaries.back() > shape[0]) {
    throw Failure("the offsets are bad, so there is no result");
  }
  return boundaries;
}

std::vector<Bag> bags_of(const EmbeddingBagArguments& arguments) {
  const std::int64_t first = arguments.first_row;
  const std::int64_t rows = arguments.weight.shape()[0];
  const std::int64_t total = arguments.total_rows != 0 ? arguments.total_rows : rows;
  const std::vector<std::int64_t> boundaries = boundaries_of(arguments);
  const Values indices = arguments.indices.values();
  const Values scales = arguments.per_sample_weights ? arguments.per_sample_weights->values()
                                                     : Values(indices.size(), 1);
  std::vector<Bag> bags(boundaries.size() - 1);
  for (std::size_t bag = 0; bag < bags.size(); ++bag) {
    for (std::int64_t j = boundaries[bag]; j < boundaries[bag + 1]; ++j) {
      const auto row = static_cast<std::int64_t>(indices[j]);
      if (row < 0 || row >= total) throw Failure("an index is bad, so there is no result");
      if (arguments.padding_idx == row || arguments.padding_idx == row - total) continue;
      ++bags[bag].size;
      if (row >= first && row < first + rows) bags[bag].entries.push_back({j, row, scales[j]});
    }
  }
  return bags;
}

std::int64_t Table::width() const {
  const std::int64_t stored = arguments_.weight.shape()[1];
  const std::int32_t format = arguments_.table_format;
  return format == SYLVITE_TABLE_FLOAT ? stored : unpacked_width(format, stored);
}

const Row& Table::row_of(const Entry& entry) {
  const auto [found, is_new] = rows_.try_emplace(entry.row);
  if (is_new) found->second = read(entry.row - arguments_.first_row);
  return found->second;
}

Row Table::read(std::int64_t row) const {
  if (arguments_.table_format == SYLVITE_TABLE_FLOAT) {
    return {arguments_.weight.slice(0, row, row + 1).values(), Values(width())};
  }
  const QuantisedRow quantised = read_row(arguments_.weight, arguments_.table_format, row);
  Row result = {.bias = quantised.bias};
  for (std::int64_t column = 0; column < width(); ++column) {
    const auto [value, tolerance] = quantised.value(column);
    result.values.push_back(static_cast<double>(value));
    result.tolerances.push_back(tolerance);
  }
  return result;
}

}  // namespace sylvite_test
