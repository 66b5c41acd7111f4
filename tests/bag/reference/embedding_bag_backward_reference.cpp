#include "bag/reference/embedding_bag_backward_reference.h"

#include <algorithm>
#include <map>
#include <set>

#include "bag/reference/bag_contents.h"

namespace sylvite_test {
namespace {

struct RowGradient {
  std::vector<Sum> columns;
  std::int64_t entries = 0;
};

// Of the rows that get one, counted from the window's first.
class RowGradients {
 public:
  explicit RowGradients(const BagBackwardArguments& arguments)
      : forward_(arguments.forward),
        width_(forward_.weight.shape()[1]),
        grad_out_(arguments.grad_out.values()),
        winners_(arguments.max_indices ? arguments.max_indices->values() : Values()),
        of_integers_(forward_.mode != SYLVITE_BAG_MEAN && all_integers(grad_out_)) {
    std::int64_t first_element = 0;
    for (const Bag& bag : bags_of(forward_)) {
      if (forward_.mode == SYLVITE_BAG_MAX) {
        add_to_winners(bag, first_element);
      } else {
        add_to_entries(bag, first_element);
      }
      first_element += width_;
    }
  }

  [[nodiscard]] const std::map<std::int64_t, RowGradient>& rows() const { return rows_; }

  void write(const RowGradient& row, Dtype out, std::int64_t place, Expected& expected) const {
    for (std::int64_t column = 0; column < width_; ++column) {
      const Sum& sum = row.columns[column];
      expected.elements[place * width_ + column] = forward_.scale_grad_by_freq
                                                       ? sum.divided_by(row.entries, out)
                                                       : sum.total(out, of_integers_);
    }
  }

 private:
  RowGradient& row_of(const Entry& entry) {
    RowGradient& row = rows_[entry.row - forward_.first_row];
    row.columns.resize(width_);
    return row;
  }

  void add_to_entries(const Bag& bag, std::int64_t first_element) {
    const std::int64_t divisor = forward_.mode == SYLVITE_BAG_MEAN ? bag.size : 1;
    for (const Entry& entry : bag.entries) {
      of_integers_ = of_integers_ && all_integers({entry.scale});
      RowGradient& row = row_of(entry);
      ++row.entries;
      for (std::int64_t column = 0; column < width_; ++column) {
        row.columns[column].add(Wide{entry.scale} * grad_out_[first_element + column] / divisor);
      }
    }
  }

  void add_to_winners(const Bag& bag, std::int64_t first_element) {
    std::set<std::int64_t> seen;
    for (const Entry& entry : bag.entries) {
      if (!seen.insert(entry.row).second) continue;
      for (std::int64_t column = 0; column < width_; ++column) {
        if (winners_.at(first_element + column) == static_cast<double>(entry.row)) {
          row_of(entry).columns[column].add(grad_out_[first_element + column]);
        }
      }
    }
  }

  const EmbeddingBagArguments& forward_;
  std::int64_t width_;
  Values grad_out_;
  Values winners_;
  bool of_integers_;
  std::map<std::int64_t, RowGradient> rows_;
};

Expected zeros(const Shape& shape) { return exactly(shape, Values(element_count(shape))); }

}  // namespace

Expected dense_gradient_reference(const BagBackwardArguments& arguments, Dtype out) {
  const RowGradients gradients(arguments);
  Expected expected = zeros(arguments.forward.weight.shape());
  for (const auto& [row, gradient] : gradients.rows())
    gradients.write(gradient, out, row, expected);
  return expected;
}

SparseGradient sparse_gradient_reference(const BagBackwardArguments& arguments, Dtype out) {
  const Shape& table = arguments.forward.weight.shape();
  const std::int64_t room = std::min(arguments.forward.indices.size(), table[0]);
  const RowGradients gradients(arguments);
  SparseGradient sparse = {zeros({room}), zeros({room, table[1]})};
  std::int64_t count = 0;
  for (const auto& [row, gradient] : gradients.rows()) {
    sparse.rows.elements[count].value = row;
    gradients.write(gradient, out, count++, sparse.values);
  }
  sparse.count = exactly({}, {static_cast<double>(count)});
  return sparse;
}

Expected per_sample_gradient_reference(const BagBackwardArguments& arguments, Dtype out) {
  const EmbeddingBagArguments& forward = arguments.forward;
  const std::vector<Bag> bags = bags_of(forward);
  Table table(forward);
  Expected expected = zeros(forward.indices.shape());
  for (std::int64_t bag = 0; bag < std::ssize(bags); ++bag) {
    const Values grad_out = arguments.grad_out.slice(0, bag, bag + 1).values();
    for (const Entry& entry : bags[bag].entries) {
      const Values& row = table.row_of(entry).values;
      Sum dot;
      for (std::size_t column = 0; column < row.size(); ++column) {
        dot.add(Wide{row[column]} * grad_out[column]);
      }
      expected.elements[entry.position] =
          forward.mode == SYLVITE_BAG_MEAN
              ? dot.divided_by(bags[bag].size, out)
              : dot.total(out, all_integers(row) && all_integers(grad_out));
    }
  }
  return expected;
}

}  // namespace sylvite_test
