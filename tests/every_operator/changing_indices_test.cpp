// Another thread changes indices and offsets during a call. Whichever values it catches, the call
// fails with their error or gives their result, and never follows one that it has not checked.
#include <sylvite/sylvite.hpp>

#include <atomic>
#include <cstring>
#include <thread>

#include "support/fixture.h"
#include "support/host_allocator.h"

namespace sylvite_test {
namespace {

constexpr std::int64_t kRows = 16, kWidth = 8, kBags = 8, kLength = 128, kEntries = kBags * kLength;

// Memory that both the host and the backend can reach.
template <class T>
class Shared {
 public:
  Shared(sylvite_device device, const Shape& shape)
      : device_(device), shape_(shape), memory_(allocate(element_count(shape) * sizeof(T))) {}

  [[nodiscard]] std::span<T> elements() const {
    return {reinterpret_cast<T*>(memory_.get()), static_cast<std::size_t>(element_count(shape_))};
  }
  operator sylvite::View() const { return sylvite::View(elements().data(), shape_).on(device_); }

 private:
  [[nodiscard]] DeviceMemory allocate(std::size_t bytes) const {
    return is_cuda(device_) ? allocate_mapped_to(device_, bytes)
                            : allocate_fenced(bytes, sizeof(T));
  }

  sylvite_device device_;
  Shape shape_;
  DeviceMemory memory_;
};

template <class Index>
class Race {
 public:
  explicit Race(const Context& context) : context_(context) {
    std::ranges::fill(grad_out_.elements(), 1.0F);
    for (std::int64_t i = 0; i < kEntries; ++i) indices_.elements()[i] = i % kRows;
    for (std::int64_t i = 0; i < kBags; ++i) offsets_.elements()[i] = i * kLength;
  }

  // The narrow half of the bad value is a valid index, but another than the good one.
  void run_every_operator(int least_calls) {
    const Index bad = sizeof(Index) == 4 ? 1 << 30 : static_cast<Index>((1LL << 32) + 3);
    for (Index* const changed : {&indices_.elements()[kEntries / 2], &offsets_.elements()[3]}) {
      for (const auto& call : calls()) {
        if (changed == &offsets_.elements()[3] && !call.takes_offsets) continue;
        race(call, *changed, bad, least_calls);
      }
    }
  }

 private:
  struct Operator {
    const char* name;
    std::function<void()> run;
    const Shared<float>& result;
    bool takes_offsets = true;
  };

  std::vector<Operator> calls() {
    const sylvite::View offsets = offsets_;
    sylvite_context* const c = context_.get();
    const auto backward = [=, this](const sylvite::EmbeddingBagGradients& gradients) {
      return [=, this] {
        sylvite::embedding_bag_backward(grad_out_, weight_, indices_, offsets, gradients,
                                        {.mode = sylvite::BagMode::mean}, c);
      };
    };
    const auto forward = [=, this](sylvite::BagMode mode) {
      return [=, this] { sylvite::embedding_bag(weight_, indices_, offsets, out_, {mode}, c); };
    };
    return {{"sum", forward(sylvite::BagMode::sum), out_},
            {"max", forward(sylvite::BagMode::max), out_},
            {"tables",
             [=, this] {
               const sylvite::BagLookup lookup = {weight_, indices_, offsets};
               sylvite::embedding_bag_tables({lookup, lookup}, both_, c);
             },
             both_},
            {"dense gradient", backward({.weight = gradient_}), gradient_},
            {"sparse gradient",
             backward({.sparse_rows = named_, .sparse_values = gradient_, .sparse_count = count_}),
             gradient_},
            {"weights' gradient", backward({.per_sample_weights = of_weights_}), of_weights_},
            {"renorm", [=, this] { sylvite::embedding_renorm(weight_, indices_, 9, 2, {}, c); },
             weight_, false}};
  }

  // Nothing if the call was refused.
  std::optional<std::vector<float>> result_of(const Operator& call) {
    for (std::int64_t i = 0; i < kRows * kWidth; ++i) weight_.elements()[i] = static_cast<float>(i);
    try {
      call.run();
      sylvite::detail::check(sylvite_context_synchronize(context_.get()));
    } catch (const sylvite::Error& error) {
      EXPECT_TRUE(error.status() == SYLVITE_INDEX_OUT_OF_RANGE ||
                  error.status() == SYLVITE_INVALID_ARGUMENT)
          << error.what();
      EXPECT_EQ(std::strstr(error.what(), "] is 0,"), nullptr) << error.what();
      return std::nullopt;
    }
    return std::vector(call.result.elements().begin(), call.result.elements().end());
  }

  // Goes on until both values have been caught often, so that a slow thread cannot make it pass.
  void race(const Operator& call, Index& changed, Index bad, int least_calls) {
    const auto expected = result_of(call);
    ASSERT_TRUE(expected) << call.name;
    const std::jthread changer([&, good = changed](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        for (const Index value : {bad, good}) {
          for (int i = 0; i < 64; ++i) std::atomic_ref(changed).store(value);
        }
      }
    });
    for (int results = 0, errors = 0; std::min(results, errors) < least_calls;) {
      const auto found = result_of(call);
      ++(found ? results : errors);
      ASSERT_TRUE(!found || found == expected) << call.name;
    }
  }

  Context context_;
  sylvite_device device_ = context_.device();
  Shared<Index> indices_{device_, {kEntries}}, offsets_{device_, {kBags}};
  Shared<float> weight_{device_, {kRows, kWidth}}, gradient_{device_, {kRows, kWidth}};
  Shared<float> out_{device_, {kBags, kWidth}}, grad_out_{device_, {kBags, kWidth}};
  Shared<float> both_{device_, {kBags, 2 * kWidth}}, of_weights_{device_, {kEntries}};
  Shared<std::int64_t> named_{device_, {kRows}}, count_{device_, {}};
};

class ChangingIndices : public BackendTest {};
SYLVITE_ON_BACKENDS(ChangingIndices, (std::array{kBest, kCuda}));

TEST_P(ChangingIndices, GiveAnErrorOrAValidResultInEveryOperator) {
  const int least_calls = on_simulated_device() ? 4 : 500;
  Race<std::int32_t>(context_).run_every_operator(least_calls);
  Race<std::int64_t>(context_).run_every_operator(least_calls);
}

}  // namespace
}  // namespace sylvite_test
