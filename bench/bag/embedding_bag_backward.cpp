#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "array.h"
#include "bags.h"
#include "table.h"
#include "trial.h"

namespace sylvite::bench {
namespace {

// The inputs of a sum's backward pass. Copies share them.
class Backward {
 public:
  Backward(const Workload& workload, const Device& device)
      : device_(device),
        type_name_(workload.type_name()),
        rows_(workload.shape("table").at(0)),
        width_(workload.shape("table").at(1)),
        table_(std::make_shared<Table>(type_name_, Shape{rows_, width_})),
        bags_(std::make_shared<Bags>(workload, device)),
        grad_out_(std::make_shared<Array>(type_name_, Shape{bags_->size(), width_})),
        table_view_(table_->send_to(device)),
        grad_out_view_(grad_out_->send_to(device)) {}

  [[nodiscard]] Trial dense() const {
    const auto gradient = std::make_shared<Array>(type_name_, Shape{rows_, width_});
    const auto call = run({.weight = gradient->send_to(device_)}, {gradient});
    gradient->check([&](std::int64_t i) { return table_gradient(i / width_, i % width_); });
    return trial(call, gradient->bytes());
  }

  [[nodiscard]] Trial sparse() const {
    const std::int64_t room = std::min(rows_, bags_->count());
    const auto rows = std::make_shared<Array>("i64", Shape{room});
    const auto values = std::make_shared<Array>(type_name_, Shape{room, width_});
    const auto count = std::make_shared<Array>("i64", Shape{});
    const auto call = run({.sparse_rows = rows->send_to(device_),
                           .sparse_values = values->send_to(device_),
                           .sparse_count = count->send_to(device_)},
                          {rows, values, count});
    const std::vector<std::int64_t> named = bags_->distinct_rows();
    const std::int64_t used = std::ssize(named);
    count->check([&](std::int64_t) { return static_cast<double>(used); });
    rows->check_first(used, [&](std::int64_t i) { return static_cast<double>(named[i]); });
    values->check_first(used * width_, [&](std::int64_t i) {
      return table_gradient(named[i / width_], i % width_);
    });
    return trial(call, used * (rows->element_bytes() + table_->row_bytes()));
  }

  [[nodiscard]] Trial per_sample_weights() const {
    const auto gradient = std::make_shared<Array>(type_name_, Shape{bags_->count()});
    const auto call = run({.per_sample_weights = gradient->send_to(device_)}, {gradient});
    gradient->check([&](std::int64_t entry) {
      double sum = 0;
      for (std::int64_t column = 0; column < width_; ++column) {
        sum += entry_gradient(entry, column) * table_->value(bags_->entries()[entry], column);
      }
      return sum;
    });
    Trial gathering = trial(call, bags_->count() * table_->row_bytes());
    gathering.traffic += gradient->bytes();
    return gathering;
  }

 private:
  // Makes the call once, fetches its outputs, and returns it. It keeps them alive.
  [[nodiscard]] std::function<void()> run(
      const EmbeddingBagGradients& gradients,
      const std::vector<std::shared_ptr<Array>>& outputs) const {
    auto call = [*this, gradients, outputs] {
      embedding_bag_backward(grad_out_view_, table_view_, bags_->next_indices(), bags_->offsets(),
                             gradients, {}, device_.context());
    };
    call();
    for (const auto& output : outputs) output->fetch_from(device_);
    return call;
  }

  [[nodiscard]] Trial trial(const std::function<void()>& call, std::int64_t row_bytes) const {
    return {call, "bytes", row_bytes, row_bytes + grad_out_->bytes() + bags_->bytes()};
  }

  [[nodiscard]] double entry_gradient(std::int64_t entry, std::int64_t column) const {
    return grad_out_->get(bags_->bag_of(entry) * width_ + column);
  }

  [[nodiscard]] double table_gradient(std::int64_t row, std::int64_t column) const {
    const auto entries = bags_->entries();
    double sum = 0;
    for (std::int64_t entry = 0; entry < std::ssize(entries); ++entry) {
      if (entries[entry] == row) sum += entry_gradient(entry, column);
    }
    return sum;
  }

  const Device& device_;
  std::string type_name_;
  std::int64_t rows_, width_;
  std::shared_ptr<Table> table_;
  std::shared_ptr<Bags> bags_;
  std::shared_ptr<Array> grad_out_;
  View table_view_, grad_out_view_;
};

}  // namespace

Trial embedding_bag_backward_trial(const Workload& workload, const Device& device) {
  const std::map<std::string, decltype(&Backward::dense)> makers = {
      {"dense", &Backward::dense},
      {"sparse", &Backward::sparse},
      {"per_sample_weights", &Backward::per_sample_weights}};
  return std::invoke(makers.at(workload.text("gradient")), Backward(workload, device));
}

}  // namespace sylvite::bench
