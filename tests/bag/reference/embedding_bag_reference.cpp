#include "bag/reference/embedding_bag_reference.h"

#include <algorithm>
#include <cmath>

#include "bag/reference/bag_contents.h"

namespace sylvite_test {
namespace {

struct Winner {
  std::int64_t row = -1;
  double value = 0;
  double tolerance = 0;
};

std::vector<Winner> winners_of(const Bag& bag, Table& table) {
  std::vector<Winner> winners(table.width(), {.value = bag.size == 0 ? 0 : -kInf});
  for (const Entry& entry : bag.entries) {
    const Row& row = table.row_of(entry);
    for (std::size_t column = 0; column < winners.size(); ++column) {
      Winner& winner = winners[column];
      const double value = row.values[column];
      const bool is_first_nan = std::isnan(value) && !std::isnan(winner.value);
      if (winner.row < 0 || value > winner.value || is_first_nan) {
        winner = {entry.row, value, row.tolerances[column]};
      }
    }
  }
  return winners;
}

// A quantised value is two terms: its scaled code and its bias. An infinite weight would make NaN
// of two with opposite signs, so it takes the value whole.
void append_sums(const Bag& bag, Table& table, std::int32_t mode, Dtype out, Expected& expected) {
  std::vector<Sum> sums(table.width());
  bool of_integers = true;
  for (const Entry& entry : bag.entries) {
    const Row& row = table.row_of(entry);
    const double bias = std::isfinite(entry.scale) ? row.bias.value_or(0) : 0;
    of_integers = of_integers && all_integers({entry.scale, bias}) && all_integers(row.values);
    for (std::size_t column = 0; column < sums.size(); ++column) {
      sums[column].add(entry.scale * (Wide{row.values[column]} - bias));
      if (row.bias) sums[column].add(bias == 0 ? 0 : Wide{entry.scale} * bias);
    }
  }
  for (const Sum& sum : sums) {
    expected.elements.push_back(mode == SYLVITE_BAG_MEAN ? sum.divided_by(bag.size, out)
                                                         : sum.total(out, of_integers));
  }
}

}  // namespace

Expected embedding_bag_reference(const EmbeddingBagArguments& arguments, Dtype out) {
  const std::vector<Bag> bags = bags_of(arguments);
  Table table(arguments);
  Expected expected = {{std::ssize(bags), table.width()}};
  for (const Bag& bag : bags) {
    if (arguments.mode == SYLVITE_BAG_MAX) {
      for (const Winner& winner : winners_of(bag, table)) {
        expected.elements.push_back({winner.value, winner.tolerance});
      }
    } else {
      append_sums(bag, table, arguments.mode, out, expected);
    }
  }
  return expected;
}

Expected offset2bag_reference(const EmbeddingBagArguments& arguments) {
  const std::vector<std::int64_t> boundaries = boundaries_of(arguments);
  Values owners(arguments.indices.size(), -1);
  for (std::size_t bag = 0; bag + 1 < boundaries.size(); ++bag) {
    std::fill(owners.begin() + boundaries[bag], owners.begin() + boundaries[bag + 1], bag);
  }
  return exactly(arguments.indices.shape(), owners);
}

Expected bag_size_reference(const EmbeddingBagArguments& arguments) {
  Values sizes;
  for (const Bag& bag : bags_of(arguments)) sizes.push_back(static_cast<double>(bag.size));
  return exactly({std::ssize(sizes)}, sizes);
}

Expected max_indices_reference(const EmbeddingBagArguments& arguments) {
  const std::vector<Bag> bags = bags_of(arguments);
  Table table(arguments);
  Values rows;
  for (const Bag& bag : bags) {
    for (const Winner& winner : winners_of(bag, table)) {
      rows.push_back(static_cast<double>(winner.row));
    }
  }
  return exactly({std::ssize(bags), table.width()}, rows);
}

}  // namespace sylvite_test
