// The workloads of embedding_bag_backward: each of its gradients. Under max the indices do not
// rotate, since max_indices goes with them.
#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bag/bags.h"
#include "bag/table.h"
#include "trial/trial.h"

namespace sylvite::bench {
namespace {

struct Inputs {
  explicit Inputs(Trial& trial)
      : table(Table::input(trial, "table", trial.workload().shape("table"))),
        bags(trial),
        width(table.width()),
        grad_out(trial.input("grad_out", {bags.size(), width})),
        mode(mode_of(trial.workload())) {
    if (mode != BagMode::max) return;
    max_indices = trial.input("max_indices", {bags.size(), width}, "i64");
    for (std::int64_t i = 0; i < max_indices->size(); ++i) {
      const auto rows = bags.entries(i / width);
      const auto value = [&](std::int64_t row) { return table.value(row, i % width); };
      max_indices->set(i,
                       rows.empty() ? -1 : static_cast<double>(std::ranges::max(rows, {}, value)));
    }
  }

  // `row_bytes` is what the call reads or writes of whole rows.
  void set_call(Trial& trial, const EmbeddingBagGradients& gradients,
                std::int64_t row_bytes) const {
    EmbeddingBagOptions options{.mode = mode};
    if (max_indices) options.max_indices = max_indices->view();
    trial.call = [*this, gradients, options, context = trial.context()](std::int64_t turn) {
      embedding_bag_backward(grad_out.view(), table.view(), bags.indices(max_indices ? 0 : turn),
                             bags.offsets(), gradients, options, context);
    };
    trial.work = {"bytes", row_bytes, row_bytes + grad_out.bytes() + bags.bytes()};
  }

  [[nodiscard]] double entry_gradient(std::int64_t entry, std::int64_t column) const {
    const std::int64_t bag = bags.bag_of(entry);
    const auto own = bags.entries(bag);
    const double gradient = grad_out.get(bag * width + column);
    if (!max_indices)
      return mode == BagMode::mean ? gradient / static_cast<double>(own.size()) : gradient;
    const auto winner =
        std::ranges::find(own, static_cast<std::int64_t>(max_indices->get(bag * width + column)));
    return std::to_address(winner) == &bags.entries()[entry] ? gradient : 0;
  }

  [[nodiscard]] Expected table_gradient(std::int64_t row, std::int64_t column) const {
    const auto entries = bags.entries();
    double sum = 0, terms = 0, largest_sum = 1;
    for (std::int64_t entry = 0; entry < std::ssize(entries); ++entry) {
      if (entries[entry] != row) continue;
      sum += entry_gradient(entry, column);
      ++terms;
      largest_sum = std::max(largest_sum, std::abs(sum));
    }
    // A popular row has one bag's gradient many times, which rounds the same way each time.
    return {sum, largest_sum, terms * 0x1p-24};
  }

  Table table;
  Bags bags;
  std::int64_t width;
  Array grad_out;
  BagMode mode;
  std::optional<Array> max_indices;
};

void define_dense(Trial& trial, const Inputs& in) {
  const Array gradient = trial.output("gradient", in.table.shape());
  in.set_call(trial, {.weight = gradient.view()}, gradient.bytes());
  trial.expect(gradient,
               [=](std::int64_t i) { return in.table_gradient(i / in.width, i % in.width); });
}

void define_sparse(Trial& trial, const Inputs& in) {
  const std::int64_t room = std::min(in.table.shape()[0], in.bags.count());
  const Array rows = trial.output("rows", {room}, "i64");
  const Array values = trial.output("values", {room, in.width});
  const Array count = trial.output("count", {}, "i64");
  const std::vector<std::int64_t> named = in.bags.distinct_rows();
  const std::int64_t used = std::ssize(named);

  const EmbeddingBagGradients gradients{
      .sparse_rows = rows.view(), .sparse_values = values.view(), .sparse_count = count.view()};
  in.set_call(trial, gradients, used * (rows.element_bytes() + in.table.row_bytes()));
  const auto row = [=](std::int64_t i) { return static_cast<double>(named[i]); };
  const auto value = [=](std::int64_t i) {
    return in.table_gradient(named[i / in.width], i % in.width);
  };
  trial.expect(count, [=](std::int64_t) { return static_cast<double>(used); });
  trial.expect(rows, row, used);
  trial.expect(values, value, used * in.width);
}

void define_per_sample_weights(Trial& trial, const Inputs& in) {
  const Array gradient = trial.output("gradient", {in.bags.count()});
  in.set_call(trial, {.per_sample_weights = gradient.view()},
              in.bags.count() * in.table.row_bytes());
  trial.work.traffic += gradient.bytes();
  trial.expect(gradient, [=](std::int64_t entry) {
    double sum = 0;
    for (std::int64_t column = 0; column < in.width; ++column) {
      sum += in.entry_gradient(entry, column) * in.table.value(in.bags.entries()[entry], column);
    }
    return sum;
  });
}

void define(Trial& trial) {
  const std::map<std::string, decltype(&define_dense)> gradients = {
      {"dense", define_dense},
      {"sparse", define_sparse},
      {"per_sample_weights", define_per_sample_weights}};
  gradients.at(trial.workload().text("gradient"))(trial, Inputs(trial));
}

const Definition kBackward("embedding_bag_backward", define);

}  // namespace
}  // namespace sylvite::bench
