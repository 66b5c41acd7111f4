#include "support/embedding_bag_reference.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace sylvite_test {
namespace {

struct Entry {
  std::int64_t row;
  double scale;
};
using Bag = std::vector<Entry>;

// Where each bag starts, and then where the last one ends.
std::vector<std::int64_t> boundaries_of(const EmbeddingBagArguments& arguments) {
  const Shape& shape = arguments.indices.shape();
  if (!arguments.offsets) return element_offsets({shape[0] + 1}, {shape[1]});
  const Values offsets = arguments.offsets->values();
  std::vector<std::int64_t> boundaries(offsets.begin(), offsets.end());
  if (!arguments.include_last_offset) boundaries.push_back(shape[0]);
  return boundaries;
}

// Without their padding.
std::vector<Bag> bags_of(const EmbeddingBagArguments& arguments) {
  const std::int64_t rows = arguments.weight.shape()[0];
  const std::vector<std::int64_t> boundaries = boundaries_of(arguments);
  const Values indices = arguments.indices.values();
  const Values scales = arguments.per_sample_weights ? arguments.per_sample_weights->values()
                                                     : Values(indices.size(), 1);
  std::vector<Bag> bags(boundaries.size() - 1);
  for (std::size_t bag = 0; bag < bags.size(); ++bag) {
    for (std::int64_t j = boundaries[bag]; j < boundaries[bag + 1]; ++j) {
      const auto row = static_cast<std::int64_t>(indices[j]);
      const bool is_padding = arguments.padding_idx == row || arguments.padding_idx == row - rows;
      if (!is_padding) bags[bag].push_back({row, scales[j]});
    }
  }
  return bags;
}

class Table {
 public:
  explicit Table(const Tensor& weight) : weight_(weight) {}

  [[nodiscard]] std::int64_t width() const { return weight_.shape()[1]; }

  const Values& row(std::int64_t index) {
    const auto [found, is_new] = rows_.try_emplace(index);
    if (is_new) found->second = weight_.slice(0, index, index + 1).values();
    return found->second;
  }

 private:
  const Tensor& weight_;
  std::map<std::int64_t, Values> rows_;
};

struct Winner {
  std::int64_t row = -1;
  double value = 0;
};

std::vector<Winner> winners_of(const Bag& bag, Table& table) {
  std::vector<Winner> winners(table.width());
  for (const Entry& entry : bag) {
    const Values& row = table.row(entry.row);
    for (std::size_t column = 0; column < row.size(); ++column) {
      Winner& winner = winners[column];
      const bool is_first_nan = std::isnan(row[column]) && !std::isnan(winner.value);
      if (winner.row < 0 || row[column] > winner.value || is_first_nan) {
        winner = {entry.row, row[column]};
      }
    }
  }
  return winners;
}

void append_sums(const Bag& bag, Table& table, std::int32_t mode, Dtype out, Expected& expected) {
  std::vector<Sum> sums(table.width());
  bool of_integers = true;
  for (const Entry& entry : bag) {
    const Values& row = table.row(entry.row);
    of_integers = of_integers && all_integers({entry.scale}) && all_integers(row);
    for (std::size_t column = 0; column < row.size(); ++column) {
      sums[column].add(Wide{entry.scale} * row[column]);
    }
  }
  for (const Sum& sum : sums) {
    expected.elements.push_back(mode == SYLVITE_BAG_MEAN ? sum.mean(out)
                                                         : sum.total(out, of_integers));
  }
}

}  // namespace

Expected embedding_bag_reference(const EmbeddingBagArguments& arguments, Dtype out) {
  const std::vector<Bag> bags = bags_of(arguments);
  Table table(arguments.weight);
  Expected expected = {{std::ssize(bags), table.width()}};
  for (const Bag& bag : bags) {
    if (arguments.mode == SYLVITE_BAG_MAX) {
      for (const Winner& winner : winners_of(bag, table))
        expected.elements.push_back({winner.value});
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
  for (const Bag& bag : bags_of(arguments)) sizes.push_back(static_cast<double>(bag.size()));
  return exactly({std::ssize(sizes)}, sizes);
}

Expected max_indices_reference(const EmbeddingBagArguments& arguments) {
  const std::vector<Bag> bags = bags_of(arguments);
  Table table(arguments.weight);
  Values rows;
  for (const Bag& bag : bags) {
    for (const Winner& winner : winners_of(bag, table)) {
      rows.push_back(static_cast<double>(winner.row));
    }
  }
  return exactly({std::ssize(bags), table.width()}, rows);
}

}  // namespace sylvite_test
