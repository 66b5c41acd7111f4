// Another thread changes indices and offsets during a call. Whichever values it catches, the call
// fails with their error or gives their result, and never follows one that it has not checked.
#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <thread>

#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "harness/host_allocator.h"

namespace sylvite_test {
namespace {

// A call whose tensors are all in memory that both the host and the backend can reach.
class Race {
 public:
  Race(const Context& context, OperatorTester& example)
      : context_(context), functions_(example.prepare(call_)) {
    const sylvite_device device = context.device();
    for (Argument& argument : call_.arguments()) {
      argument.view.device = device;
      if (argument.view.data == nullptr) continue;
      const Storage& storage = argument.tensor.storage();
      DeviceMemory& memory = shared_[&storage];
      if (!memory) {
        memory = is_cuda(device)
                     ? allocate_mapped_to(device, storage.size())
                     : allocate_fenced(storage.size(), size_of(argument.tensor.dtype()));
      }
      argument.view.data = memory.get();
      restore(argument);
    }
  }

  // Changes the middle element of each tensor of indices in turn.
  template <class Index>
  void run(int least_calls) {
    std::set<const void*> raced;
    for (const Argument& argument : call_.arguments()) {
      if (!argument.traits.holds_indices || !raced.insert(argument.view.data).second) continue;
      SCOPED_TRACE(argument.name);
      race(static_cast<Index*>(argument.view.data)[argument.tensor.size() / 2], least_calls);
    }
  }

 private:
  static void restore(const Argument& argument) {
    const Storage& storage = argument.tensor.storage();
    std::copy_n(storage.data(), storage.size(), static_cast<std::byte*>(argument.view.data));
  }

  // The bytes of every output, or nothing if the call was refused.
  std::optional<Bytes> result(std::int64_t good) {
    for (const Argument& argument : call_.arguments()) {
      if (argument.role == Role::in_place) restore(argument);
    }
    if (const auto [status, message] = invoke_and_wait(functions_.run, context_);
        status != SYLVITE_OK) {
      EXPECT_TRUE(status == SYLVITE_INDEX_OUT_OF_RANGE || status == SYLVITE_INVALID_ARGUMENT)
          << message;
      EXPECT_EQ(message.find("] is " + std::to_string(good) + ","), std::string::npos) << message;
      return std::nullopt;
    }
    Bytes bytes;
    for (const Argument& argument : call_.arguments()) {
      if (argument.role == Role::input) continue;
      const auto* first = static_cast<const std::byte*>(argument.view.data);
      bytes.insert(bytes.end(), first, first + argument.tensor.storage().size());
    }
    return bytes;
  }

  // Goes on until both values have been caught often, so that a slow thread cannot make it pass.
  template <class Index>
  void race(Index& changed, int least_calls) {
    // The narrow half of the bad value is a valid index, but another than the good one.
    const Index good = changed;
    const Index bad =
        sizeof(Index) == 4 ? 1 << 30 : static_cast<Index>((1LL << 32) + (good == 3 ? 2 : 3));
    changed = bad;
    ASSERT_FALSE(result(good));
    changed = good;
    const auto expected = result(good);
    ASSERT_TRUE(expected);

    const std::jthread changer([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        for (const Index value : {bad, good}) {
          for (int i = 0; i < 64; ++i) std::atomic_ref(changed).store(value);
        }
      }
    });
    for (int results = 0, errors = 0; std::min(results, errors) < least_calls;) {
      const auto found = result(good);
      ++(found ? results : errors);
      ASSERT_TRUE(!found || found == expected);
    }
  }

  Context context_;
  Call call_;
  Functions functions_;
  std::map<const Storage*, DeviceMemory> shared_;
};

using ChangingIndices = BackendTest;
SYLVITE_ON_BACKENDS(ChangingIndices, (std::array{kBest, kCuda}));

TEST_P(ChangingIndices, GiveAnErrorOrAValidResultInEveryOperator) {
  const int least_calls = on_simulated_device() ? 4 : 500;
  for (const Dtype index : {i32, i64}) {
    for (const AnyCall& example : every_example({.random = random_,
                                                 .batch = 8,
                                                 .width = 8,
                                                 .depth = 16,
                                                 .bag_length = 128,
                                                 .index_dtype = index})) {
      Race race(context_, *example);
      SCOPED_TRACE(example->describe());
      index == i32 ? race.run<std::int32_t>(least_calls) : race.run<std::int64_t>(least_calls);
    }
  }
}

}  // namespace
}  // namespace sylvite_test
