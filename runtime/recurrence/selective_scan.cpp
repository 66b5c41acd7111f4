// selective_scan and its gradient: their entry points and checks.
#include "runtime/recurrence/selective_scan.h"

#include <algorithm>
#include <array>
#include <optional>

#include "protocol/recurrence.h"
#include "runtime/context/call.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/recurrence/sum_products.h"

namespace sylvite::runtime::selective {

namespace {

constexpr std::int64_t kMostStates = 256;
constexpr std::array<const char*, kInputs> kNames = {
    "u", "delta", "A", "B", "C", "D", "z", "delta_bias", "initial_state"};
constexpr std::array<const char*, kInputs> kGradientNames = {
    "gradients->u", "gradients->delta",      "gradients->A",
    "gradients->B", "gradients->C",          "gradients->D",
    "gradients->z", "gradients->delta_bias", "gradients->initial_state"};

// The fields of either struct of gradients, in the order of Input.
template <class Gradients>
auto fields_of(const Gradients* given) {
  const Gradients g = read_options(&required("gradients", given), "gradients");
  return std::array{g.u, g.delta, g.A, g.B, g.C, g.D, g.z, g.delta_bias, g.initial_state};
}

// `T` is Shape or Tensor.
template <class T>
class Arguments {
 public:
  Arguments(const std::array<const sylvite_tensor*, kSkip>& needed,
            const sylvite_selective_scan_options* given)
      : options_(read_options(given)) {
    for (int i = 0; i < kSkip; ++i) inputs_[i].emplace(kNames[i], needed[i]);
    const std::array optional = {options_.D, options_.z, options_.delta_bias,
                                 options_.initial_state};
    for (int i = kSkip; i < kInputs; ++i)
      inputs_[i] = read_optional<T>(kNames[i], optional[i - kSkip]);
    check_types();
    check_shapes();
  }

  [[nodiscard]] const std::optional<T>& operator[](int input) const { return inputs_[input]; }
  [[nodiscard]] const T& needed(int input) const {
    if (!inputs_[input])
      invalid(kGradientNames[input], " is wanted, but there is no ", kNames[input]);
    return *inputs_[input];
  }
  [[nodiscard]] DType type() const { return needed(kU).type; }
  [[nodiscard]] bool softplus() const { return options_.delta_softplus != 0; }
  [[nodiscard]] Sizes sequence_sizes() const { return {batch_, channels_, length_}; }
  [[nodiscard]] Sizes state_sizes() const { return {batch_, channels_, states_}; }
  [[nodiscard]] std::int64_t groups() const { return groups_; }

  void check_like_u_or_wide(const Shape& other, const Sizes& sizes) const {
    check_same_or_wide(other.name, other.type, "u", type());
    check_sizes(other, sizes);
  }

  void check_incoming(const Shape& grad_out, const std::optional<T>& grad_last_state) const {
    check_like_u_or_wide(grad_out, sequence_sizes());
    if (grad_last_state) check_like_u_or_wide(*grad_last_state, state_sizes());
  }

 private:
  void check_types() const {
    check_float("u", type());
    for (const Input i : {kDelta, kB, kC, kZ}) {
      if (inputs_[i]) check_type_of(needed(i), needed(kU));
    }
    for (const Input i : {kA, kSkip, kBias, kInitial}) {
      if (inputs_[i]) check_same_or_wide(kNames[i], needed(i).type, "u", type());
    }
  }

  // Checks an input's sizes, and learns from it any that were not known.
  void match(Input input, std::initializer_list<std::int64_t*> sizes) {
    if (!inputs_[input]) return;
    Sizes expected;
    for (const std::int64_t* const size : sizes) expected.push_back(*size);
    const Sizes known = check_sizes(needed(input), expected);
    for (int d = 0; std::int64_t* const size : sizes) *size = known[d++];
  }

  void check_shapes() {
    check_rank(needed(kU), 3);
    check_rank(needed(kA), 2);
    const Sizes& of_u = needed(kU).sizes;
    batch_ = of_u[0], channels_ = of_u[1], length_ = of_u[2], states_ = needed(kA).sizes[1];
    for (const Input i : {kDelta, kZ}) match(i, {&batch_, &channels_, &length_});
    match(kA, {&channels_, &states_});
    for (const Input i : {kSkip, kBias}) match(i, {&channels_});
    match(kInitial, {&batch_, &channels_, &states_});
    for (const Input i : {kB, kC}) check_groups(i);
    if (is_number(states_) && (states_ < 1 || states_ > kMostStates)) {
      unsupported("A has shape ", needed(kA).sizes, ", but its N must be from 1 to ", kMostStates);
    }
  }

  void check_groups(Input input) {
    const Shape& given = needed(input);
    if (given.rank() != 4) return match(input, {&batch_, &states_, &length_});
    std::int64_t own = given.sizes[1];
    match(input, {&batch_, &own, &states_, &length_});
    if (is_number(own) && is_number(channels_) && (own == 0 ? channels_ : channels_ % own) != 0) {
      invalid(given.name, " has ", own, " groups, but that must divide the ", channels_,
              " channels");
    }
    const auto both = broadcast(groups_, own);
    if (!both) invalid("B has ", groups_, " groups, but C has ", own);
    groups_ = *both;
  }

  sylvite_selective_scan_options options_;
  std::array<std::optional<T>, kInputs> inputs_;
  std::int64_t batch_ = 0, channels_ = 0, length_ = 0, states_ = 0, groups_ = 1;
};

// Turns a call's tensors into arrays. There is at least one channel, and one sample.
class Arranged {
 public:
  explicit Arranged(const Arguments<Tensor>& given)
      : given_(given), in_group_(given.sequence_sizes()[1] / given.groups()) {}

  [[nodiscard]] Problem problem() const {
    Problem p{.softplus = given_.softplus(), .type = accumulator_for(given_.type())};
    for (int i = 0; i < kInputs; ++i) p.inputs[i] = like(static_cast<Input>(i), given_[i]);
    const Sizes sizes = given_.sequence_sizes();
    p.whole.extents = {in_group_,
                       sizes[2],
                       given_.state_sizes()[2],
                       ceil_div(in_group_, protocol::kChannelsInBand),
                       given_.groups(),
                       sizes[0],
                       1};
    return p;
  }

  // For a tensor that has this input's shape.
  [[nodiscard]] Array like(Input input, MaybeTensor tensor) const {
    const bool has_groups = tensor.get() != nullptr && tensor.get()->rank() == 4;
    switch (input) {
      case kA:
        return arrange(tensor, {kChannel, kN}, {kChannel, kN, kGroup, kOne});
      case kB:
      case kC:
        if (has_groups) return arrange(tensor, {kSample, kGroup, kN, kStep}, b_dims());
        return arrange(tensor, {kSample, kN, kStep}, b_dims());
      case kSkip:
      case kBias:
        return arrange(tensor, {kChannel}, {kChannel, kOne, kGroup, kOne});
      case kInitial:
        return arrange(tensor, {kSample, kChannel, kN}, state_dims());
      default:
        return arrange(tensor, {kSample, kChannel, kStep}, sequence_dims());
    }
  }

 private:
  [[nodiscard]] Array arrange(MaybeTensor given, std::initializer_list<Dim> own,
                              const Dims& in_kernel) const {
    Array array{.dims = in_kernel};
    const Tensor* const tensor = given.get();
    if (tensor == nullptr) return array;
    array.first = tensor->elements();
    for (int d = 0; const Dim dim : own) array.strides[dim] = tensor->strides[d++];
    if (given_.groups() > 1) array.strides[kGroup] += array.strides[kChannel] * in_group_;
    return array;
  }

  const Arguments<Tensor>& given_;
  std::int64_t in_group_;
};

void check_memory(const Call& call, const Arguments<Tensor>& in,
                  std::initializer_list<MaybeTensor> outputs, MaybeTensor grad_out = {},
                  MaybeTensor grad_last_state = {}) {
  const std::initializer_list<MaybeTensor> inputs = {
      grad_out, grad_last_state, in[kU], in[kDelta], in[kA],      in[kB],
      in[kC],   in[kSkip],       in[kZ], in[kBias],  in[kInitial]};
  check_disjoint(outputs, inputs);
  call.check_devices(inputs);
  call.check_devices(outputs);
}

bool has_states(const Arguments<Tensor>& given) {
  return std::ranges::count(given.state_sizes(), 0) == 0;
}

}  // namespace
}  // namespace sylvite::runtime::selective

using namespace sylvite::runtime;
using namespace sylvite::runtime::selective;

sylvite_status sylvite_selective_scan(sylvite_context* context, const sylvite_tensor* u,
                                      const sylvite_tensor* delta, const sylvite_tensor* A,
                                      const sylvite_tensor* B, const sylvite_tensor* C,
                                      const sylvite_tensor* out, const sylvite_tensor* last_state,
                                      const sylvite_selective_scan_options* options) {
  return run_operator("selective_scan", context, [&](Call& call) {
    const Arguments<Tensor> given({u, delta, A, B, C}, options);
    const Tensor y("out", out);
    const auto last = read_optional<Tensor>("last_state", last_state);
    given.check_like_u_or_wide(y, given.sequence_sizes());
    if (last) given.check_like_u_or_wide(*last, given.state_sizes());
    check_memory(call, given, {y, last});
    if (!has_states(given) || (y.empty() && !last)) return;
    const Arranged arrays(given);
    call.report_kernel(
        forward(call.worker(), arrays.problem(), arrays.like(kU, y), arrays.like(kInitial, last)));
  });
}

sylvite_status sylvite_selective_scan_shape(const sylvite_tensor* u, const sylvite_tensor* delta,
                                            const sylvite_tensor* A, const sylvite_tensor* B,
                                            const sylvite_tensor* C, sylvite_shape* out,
                                            sylvite_shape* last_state,
                                            const sylvite_selective_scan_options* options) {
  return guarded("selective_scan", [&] {
    const Arguments<Shape> given({u, delta, A, B, C}, options);
    required("out", out) = to_api(given.type(), given.sequence_sizes());
    if (last_state != nullptr)
      *last_state = to_api(accumulator_for(given.type()), given.state_sizes());
  });
}

sylvite_status sylvite_selective_scan_backward(sylvite_context* context,
                                               const sylvite_tensor* grad_out,
                                               const sylvite_tensor* grad_last_state,
                                               const sylvite_tensor* u, const sylvite_tensor* delta,
                                               const sylvite_tensor* A, const sylvite_tensor* B,
                                               const sylvite_tensor* C,
                                               const sylvite_selective_scan_gradients* gradients,
                                               const sylvite_selective_scan_options* options) {
  return run_operator("selective_scan_backward", context, [&](Call& call) {
    const Arguments<Tensor> given({u, delta, A, B, C}, options);
    const Tensor of_out("grad_out", grad_out);
    const auto of_last = read_optional<Tensor>("grad_last_state", grad_last_state);
    given.check_incoming(of_out, of_last);
    const auto wanted = fields_of(gradients);
    std::array<std::optional<Tensor>, kInputs> of;
    for (int i = 0; i < kInputs; ++i) {
      of[i] = read_optional<Tensor>(kGradientNames[i], wanted[i]);
      if (of[i]) given.check_like_u_or_wide(*of[i], given.needed(i).sizes);
    }
    check_memory(
        call, given,
        {of[kU], of[kDelta], of[kA], of[kB], of[kC], of[kSkip], of[kZ], of[kBias], of[kInitial]},
        of_out, of_last);
    if (!has_states(given)) {
      for (const std::optional<Tensor>& each : of) {
        if (each) write_empty_sums(call.worker(), *each);
      }
      return;
    }
    const Arranged arrays(given);
    Arrays outputs;
    for (int i = 0; i < kInputs; ++i) outputs[i] = arrays.like(static_cast<Input>(i), of[i]);
    call.report_kernel(backward(call.worker(), arrays.problem(), arrays.like(kU, of_out),
                                arrays.like(kInitial, of_last), outputs));
  });
}

sylvite_status sylvite_selective_scan_backward_shape(
    const sylvite_tensor* grad_out, const sylvite_tensor* grad_last_state, const sylvite_tensor* u,
    const sylvite_tensor* delta, const sylvite_tensor* A, const sylvite_tensor* B,
    const sylvite_tensor* C, const sylvite_selective_scan_gradient_shapes* gradients,
    const sylvite_selective_scan_options* options) {
  return guarded("selective_scan_backward", [&] {
    const Arguments<Shape> given({u, delta, A, B, C}, options);
    given.check_incoming(Shape("grad_out", grad_out),
                         read_optional<Shape>("grad_last_state", grad_last_state));
    const auto wanted = fields_of(gradients);
    for (int i = 0; i < kInputs; ++i) {
      if (wanted[i] != nullptr) *wanted[i] = to_api(given.needed(i).type, given.needed(i).sizes);
    }
  });
}
