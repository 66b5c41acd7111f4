// update_rows: its entry points, and the steps that serve both the CPU and CUDA.
#include "tables/update_rows.h"

#include <cmath>

#include "runtime/bag/embedding_bag_checks.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/rows/distinct_rows.h"
#include "runtime/staging/plane.h"
#include "tables/row_squares.h"

namespace sylvite::runtime {

namespace {

using Options = sylvite_update_rows_options;
using protocol::StepKind;

// With the defaults filled in.
Options read_settings(const Options* given, double learning_rate) {
  Options o = read_options(given);
  if (o.rule < SYLVITE_UPDATE_SGD || o.rule > SYLVITE_UPDATE_ADAM) {
    invalid("rule is ", o.rule, ", but it must be one of SYLVITE_UPDATE_*");
  }
  if (o.has_eps == 0) o.eps = o.rule == SYLVITE_UPDATE_ADAM ? 1e-8 : 1e-10;
  if (o.has_betas == 0) std::tie(o.beta1, o.beta2) = std::pair(0.9, 0.999);
  const auto check_size = [](const char* name, double value) {
    if (value >= 0 && std::isfinite(value)) return;
    invalid(name, " is ", value, ", but it must be finite and at least 0");
  };
  check_size("learning_rate", learning_rate);
  check_size("weight_decay", o.weight_decay);
  check_size("eps", o.eps);
  for (const auto& [name, beta] : {std::pair("beta1", o.beta1), std::pair("beta2", o.beta2)}) {
    if (beta >= 0 && beta < 1) continue;
    invalid(name, " is ", beta, ", but it must be at least 0 and below 1");
  }
  if (o.steps_taken < 0) invalid("steps_taken is ", o.steps_taken, ", but it may not be negative");
  return o;
}

// `T` is Shape or Tensor.
template <class T>
struct Arguments {
  Arguments(const sylvite_tensor* given_weight, const sylvite_tensor* given_indices,
            const sylvite_tensor* given_values, double learning_rate, const Options* given_options)
      : options(read_settings(given_options, learning_rate)),
        rate(learning_rate),
        weight("weight", given_weight),
        values("values", given_values),
        indices(read_optional<T>("indices", given_indices)),
        squares(read_optional<T>("squares", options.squares)),
        momentum(read_optional<T>("momentum", options.momentum)) {
    check_float(weight.name, weight.type);
    check_rank(weight, 2);
    if (indices) {
      check_index(indices->name, indices->type);
      check_rank(*indices, 1);
      check_few_enough_to_sort(*indices);
    }
    check_same_or_wide(values.name, values.type, weight.name, weight.type);
    check_sizes(values, {indices ? indices->sizes[0] : weight.sizes[0], weight.sizes[1]});
    check_state("squares", squares, options.rule != SYLVITE_UPDATE_SGD,
                is_rowwise() ? Sizes{weight.sizes[0]} : weight.sizes);
    check_state("momentum", momentum, options.rule == SYLVITE_UPDATE_ADAM, weight.sizes);
  }

  void check_state(const char* name, const std::optional<T>& state, bool is_needed,
                   const Sizes& sizes) const {
    constexpr std::array kRules = {"SGD", "Adagrad", "row-wise Adagrad", "Adam"};
    if (state.has_value() != is_needed) {
      invalid(name, is_needed ? " is null, but " : " is given, but ", kRules.at(options.rule),
              is_needed ? " needs it" : " keeps none");
    }
    if (!state) return;
    if (const DType wide = accumulator_for(weight.type); state->type != wide) {
      invalid(name, " is ", state->type, ", but beside a weight of ", weight.type, " it must be ",
              wide);
    }
    check_sizes(*state, sizes);
  }

  [[nodiscard]] bool is_rowwise() const { return options.rule == SYLVITE_UPDATE_ROWWISE_ADAGRAD; }

  Options options;
  double rate;
  T weight, values;
  std::optional<T> indices, squares, momentum;
};

// Differs throughout when the seed or the step does, by SplitMix64's multipliers.
std::uint64_t rounding_key(const Options& o) {
  const auto scrambled = [](std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  };
  return scrambled(scrambled(o.seed + 1) + static_cast<std::uint64_t>(o.steps_taken));
}

class Step {
 public:
  Step(Worker& leader, const Arguments<Tensor>& given, const DistinctRows& named)
      : given_(given),
        named_(named),
        table_(leader, given.weight, StandIn::For::input),
        values_(leader, given.values, StandIn::For::input,
                given.values.type.bits == 16 ? Plane::Copy::always : Plane::Copy::if_need_be),
        kernel_(find_kernel(update_rows_kernels, leader.target,
                            {.variant = kind(), .input = table_.first().type})) {
    if (given.squares) squares_.emplace(leader, *given.squares, StandIn::For::input);
    if (given.momentum) momentum_.emplace(leader, *given.momentum, StandIn::For::input);
  }

  const char* take(Worker& leader) const {
    constexpr std::int64_t kValuesInTask = 1 << 14;
    const std::int64_t entries = given_.values.sizes[0];
    const std::int64_t size =
        leader.on_cuda() ? kMaxTiledExtent : ceil_div(kValuesInTask, given_.values.sizes[1]);
    leader.overwrites_input = true;
    leader.parallel_in_runs(ceil_div(entries, size), [&](Worker& worker, std::int64_t i) {
      take_some(worker, i * size, std::min(size, entries - i * size));
    });
    table_.write_back(leader);
    if (squares_) squares_->write_back(leader);
    if (momentum_) momentum_->write_back(leader);
    return kernel_.name;
  }

 private:
  [[nodiscard]] StepKind kind() const {
    if (given_.momentum) return StepKind::adam;
    return given_.squares && !given_.is_rowwise() ? StepKind::adagrad : StepKind::plain;
  }

  // With Adam's correction for averages that have started at 0.
  [[nodiscard]] double corrected_rate() const {
    const Options& o = given_.options;
    if (kind() != StepKind::adam) return given_.rate;
    const double step = static_cast<double>(o.steps_taken) + 1;
    return given_.rate * std::sqrt(1 - std::pow(o.beta2, step)) / (1 - std::pow(o.beta1, step));
  }

  void take_some(Worker& worker, std::int64_t first, std::int64_t count) const {
    const Options& o = given_.options;
    const Elements unread = values_.first();
    const std::int64_t rows = table_.outer().extent, width = table_.inner().extent;
    const auto state = [&](const std::optional<Plane>& plane, bool is_kept) {
      return is_kept ? plane->buffer() : KernelBuffer(unread, {{width, 0}, {rows, 0}});
    };
    KernelBuffer values(values_.first() + first * values_.outer().stride,
                        {values_.inner(), {count, values_.outer().stride}});
    KernelBuffer named(named_.rows() + first, {{count, 1}});
    KernelBuffer row_squares = given_.is_rowwise()
                                   ? KernelBuffer(squares_->first(), {squares_->inner()})
                                   : KernelBuffer(unread, {{rows, 0}});
    KernelBuffer table = table_.buffer(), squares = state(squares_, kind() != StepKind::plain);
    KernelBuffer momentum = state(momentum_, kind() == StepKind::adam);
    const bool has_rows = given_.indices.has_value();
    const double sign = o.maximize != 0 ? -1 : 1;
    const double l2 = o.decoupled_weight_decay != 0 ? 0 : o.weight_decay;
    if (given_.is_rowwise()) {
      worker.run(find_kernel(row_squares_kernels, worker.target, {.input = kernel_.input}).run,
                 values, named, has_rows, named_.verdict(), sign, l2, table, row_squares);
    }
    worker.run(kernel_.run, values, named, has_rows, named_.verdict(), sign, l2, row_squares,
               given_.is_rowwise(), corrected_rate(), 1 - given_.rate * (o.weight_decay - l2),
               o.eps, 1 - o.beta1, 1 - o.beta2, rounding_key(o), table, squares, momentum, table,
               squares, momentum);
  }

  const Arguments<Tensor>& given_;
  const DistinctRows& named_;
  Plane table_, values_;
  std::optional<Plane> squares_, momentum_;
  const decltype(update_rows_kernels)::value_type& kernel_;
};

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_update_rows(sylvite_context* context, const sylvite_tensor* weight,
                                   const sylvite_tensor* indices, const sylvite_tensor* values,
                                   double learning_rate,
                                   const sylvite_update_rows_options* options) {
  return run_operator("update_rows", context, [&](Call& call) {
    const Arguments<Tensor> given(weight, indices, values, learning_rate, options);
    const Tensor& table = given.weight;
    check_row_stride(table);
    call.check_devices({table, given.indices, given.values, given.squares, given.momentum});
    check_disjoint({table, given.squares, given.momentum}, {given.indices, given.values});
    if (std::max(given.values.sizes[0], table.sizes[1]) > kMaxTiledExtent) {
      unsupported("values has shape ", given.values.sizes, ", but the limit on each size is ",
                  kMaxTiledExtent);
    }
    if (given.values.sizes[0] == 0) return;

    Worker& leader = call.worker();
    const DistinctRows named(leader, given.indices, table.sizes[0]);
    if (table.empty()) return;
    leader.expect_work(static_cast<double>(given.values.count + 16 * given.values.sizes[0]) / 2);
    call.report_kernel(Step(leader, given, named).take(leader));
  });
}

sylvite_status sylvite_update_rows_shape(const sylvite_tensor* weight,
                                         const sylvite_tensor* indices,
                                         const sylvite_tensor* values, double learning_rate,
                                         sylvite_shape* out,
                                         const sylvite_update_rows_options* options) {
  return guarded("update_rows", [&] {
    const Arguments<Shape> given(weight, indices, values, learning_rate, options);
    required("out", out) = to_api(given.weight.type, given.weight.sizes);
  });
}
