#include "harness/calls/wild_calls.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <optional>

#include "harness/backend.h"
#include "harness/calls/mischief.h"
#include "harness/calls/random_calls.h"
#include "harness/outcome.h"

namespace sylvite_test {
namespace {

constexpr double kSpoilRate = 0.015;

struct Answers {
  Outcome of_shape_function;
  sylvite_shape reported;
  const sylvite_tensor* out;
  Outcome of_operator;
};

class WildCall {
 public:
  explicit WildCall(Random& random) : random_(random), mischief_(random, kSpoilRate) {}

  Answers make(OperatorTester& tester) {
    std::vector<bool> is_null;
    call_.leaves_out = [&](std::size_t /*position*/) {
      is_null.push_back(mischief_.strikes());
      return static_cast<bool>(is_null.back());
    };
    call_.replace_options = [&](void* options, std::size_t size) { return sized(options, size); };
    const Functions functions = tester.prepare(call_);
    for (Argument& argument : call_.arguments()) {
      argument.view = view_of(argument.tensor.dtype(), wild_sizes_for(argument.tensor.shape()));
    }

    sylvite_shape reported = {};
    const Outcome inferred = functions.infer(&reported);
    const sylvite_tensor* out = nullptr;
    for (std::size_t i = 0; i < is_null.size(); ++i) {
      Argument& argument = call_.argument(i);
      if (!argument.is_result || is_null[i]) continue;
      if (argument.role == Role::output) {
        argument.view = view_of(argument.tensor.dtype(), sizes_of(reported));
      }
      out = &argument.view;
    }
    return {inferred, reported, out, functions.run(context_.get())};
  }

  [[nodiscard]] std::string describe() const {
    std::string text;
    for (const Held& each : held_) text += "\n  " + to_string(each.sizes) + to_string(each.strides);
    return text;
  }

 private:
  struct Held {
    Shape sizes;
    Strides strides;
    std::optional<Tensor> memory;
    sylvite_tensor view;
  };

  // Sizes that overflow when they meet, among zeros and ones.
  std::int64_t size() {
    return mischief_.number(
        random_.pick(Shape{0, 1, 1, 2, 2, 3, 8, 1 << 16, 1 << 28, INT32_MAX - 4096, INT32_MAX}));
  }

  // Sizes that were equal stay equal, and a 1 still broadcasts, so the tensors still fit together.
  Shape wild_sizes_for(Shape shape) {
    for (std::int64_t& each : shape) {
      if (!wild_sizes_.contains(each)) wild_sizes_[each] = size();
      each = wild_sizes_[each];
    }
    return shape;
  }

  template <class Field>
  void spoil(Field& field) {
    field = static_cast<Field>(mischief_.number(static_cast<std::int64_t>(field)));
  }

  // Zeros, fenced, if it is small.
  void place(Held& held, Dtype dtype) {
    double count = 1;
    double span = 0;
    for (std::size_t d = 0; d < held.sizes.size(); ++d) {
      count *= held.sizes[d] < 0 ? kInf : static_cast<double>(held.sizes[d]);
      span += std::abs(static_cast<double>(held.strides[d]) * (held.sizes[d] - 1.0));
    }
    sylvite_tensor& view = held.view;
    if (count == 0) return;
    if (count <= 4096 && span <= 65536 && !mischief_.has_struck()) {
      const sylvite_tensor real =
          held.memory.emplace(Tensor::strided(dtype, held.sizes, held.strides)).fill(0).view();
      view.data = real.data;
      view.byte_offset = real.byte_offset;
      return;
    }
    view.device = cuda(0);
    view.data =
        reinterpret_cast<void*>(awkward_integer(random_) & (random_.chance(0.9) ? ~15 : ~0));
    spoil(view.byte_offset);
  }

  sylvite_tensor view_of(Dtype dtype, const Shape& shape) {
    Held& held = held_.emplace_back(Held{shape, strides_for(shape, random_.pick(kLayouts))});
    for (std::int64_t& stride : held.strides) {
      if (random_.chance(0.1)) stride = random_.chance(0.5) ? 0 : awkward_integer(random_);
    }
    for (std::int64_t& size : held.sizes) spoil(size);
    sylvite_tensor& view = held.view = {.ndim = static_cast<std::int32_t>(shape.size()),
                                        .dtype = to_api(dtype),
                                        .shape = held.sizes.data(),
                                        .strides = held.strides.data()};
    spoil(view.dtype.code);
    spoil(view.dtype.bits);
    spoil(view.dtype.lanes);
    place(held, dtype);
    if (mischief_.strikes()) {
      view.ndim = random_.pick(std::array{INT32_MIN, -1, SYLVITE_MAX_RANK + 1, INT32_MAX});
    }
    if (mischief_.strikes()) view.shape = nullptr;
    if (mischief_.strikes()) view.data = nullptr;
    if (mischief_.strikes()) view.device = {random_.pick(std::array{-1, 2, 7, 13}), -1};
    if (!held.memory && random_.chance(0.3)) view.strides = nullptr;
    return view;
  }

  // Never claims more bytes than there are, unless it is more than any struct has.
  const void* sized(void* options, std::size_t size) {
    if (mischief_.strikes()) {
      const auto most = static_cast<std::int64_t>(size);
      const std::size_t claimed = random_.chance(0.8) ? random_.integer(0, most) : SIZE_MAX;
      std::memcpy(options, &claimed, sizeof claimed);
    }
    return options;
  }

  // An empty tensor may still have two billion bags or rows, each of which takes scratch.
  static void* allocate_little(void* /*state*/, std::size_t bytes, std::size_t alignment) {
    return bytes > 1 << 24 ? nullptr : std::aligned_alloc(alignment, bytes);
  }

  Random& random_;
  Mischief mischief_;
  std::list<Held> held_;
  std::map<std::int64_t, std::int64_t> wild_sizes_ = {{1, 1}};
  Call call_;
  Context context_{kBest,
                   {.threads = 1,
                    .allocate = allocate_little,
                    .deallocate = [](void* /*state*/, void* memory) { std::free(memory); }}};
};

}  // namespace

WildVerdict make_wild_call(const RandomKind& kind, Random& random) {
  random.limit_sizes(7);  // The sizes are about to be replaced, so large ones would only cost time.
  RandomCall any(random, kSpoilRate);
  const AnyCall tester = kind.make(any);
  WildCall call(random);
  const auto [inferred, reported, out, outcome] = call.make(*tester);
  const bool passed_checks = outcome.status == SYLVITE_OK ||
                             outcome.status == SYLVITE_OUT_OF_MEMORY ||
                             failed(outcome, SYLVITE_INVALID_ARGUMENT, {"the context is for"});
  const bool agrees = inferred.status == SYLVITE_OK &&
                      (out == nullptr || !passed_checks ||
                       sizes_of(reported) == Shape(out->shape, out->shape + out->ndim));
  if (outcome.status != SYLVITE_DEVICE_ERROR && (agrees || !passed_checks)) {
    return {testing::AssertionSuccess(), passed_checks};
  }
  return {testing::AssertionFailure()
              << "the operator says \"" << outcome.message << "\", and the shape function \""
              << inferred.message << "\" and " << to_string(sizes_of(reported)) << call.describe()
              << "\nwhich stand for the tensors of " << tester->describe(),
          passed_checks};
}

}  // namespace sylvite_test
