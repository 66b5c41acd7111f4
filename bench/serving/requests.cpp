// A server under load. Each request is four 1 x 1024 x 1024 products, and each request thread sends
// one after another. The null context is compared with a context of one thread for each.
//
//   sylvite_requests REQUEST_THREADS BUSY_THREADS
//
// Busy threads only spin, as the rest of a server might. It prints a line for each of the two: the
// median and the 99th percentile in seconds, and the requests in a second.
#include <sylvite/sylvite.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <optional>
#include <random>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
constexpr std::int64_t kWidth = 1024;
constexpr int kRounds = 5;
constexpr std::chrono::duration<double> kTurn{0.4};

class Server {
 public:
  Server() {
    std::mt19937 generator(1);
    std::uniform_real_distribution<float> uniform(-0.05F, 0.05F);
    for (auto& weight : weights_) {
      weight.resize(kWidth * kWidth);
      for (float& value : weight) value = uniform(generator);
    }
  }

  // Adds each request's latency to `latencies`.
  void serve(int request_threads, bool has_own_contexts, std::vector<double>& latencies) const {
    std::mutex mutex;
    const auto end = Clock::now() + kTurn;
    std::vector<std::jthread> threads(request_threads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        std::optional<sylvite::Context> own;
        if (has_own_contexts) own.emplace(sylvite_context_options{.threads = 1});
        std::vector<double> seen;
        for (auto start = Clock::now(); start < end; start = Clock::now()) {
          answer(own ? static_cast<sylvite_context*>(*own) : nullptr);
          seen.push_back(std::chrono::duration<double>(Clock::now() - start).count());
        }
        const std::scoped_lock lock(mutex);
        latencies.insert(latencies.end(), seen.begin(), seen.end());
      });
    }
  }

 private:
  void answer(sylvite_context* context) const {
    std::vector<float> x(kWidth, 1), y(kWidth);
    for (const auto& weight : weights_) {
      sylvite::matmul(x, {weight, {kWidth, kWidth}}, y, {.transpose_b = true}, context);
      std::swap(x, y);
    }
  }

  std::array<std::vector<float>, 4> weights_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3)
    throw std::invalid_argument("usage: sylvite_requests REQUEST_THREADS BUSY_THREADS");
  const Server server;
  std::vector<std::jthread> busy(std::stoul(argv[2]));
  for (std::jthread& thread : busy) {
    thread = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
    });
  }
  std::array<std::vector<double>, 2> latencies;
  for (int turn = 0; turn < 2 * kRounds; ++turn) {
    server.serve(std::stoi(argv[1]), turn % 2 == 1, latencies.at(turn % 2));
  }
  for (std::vector<double>& each : latencies) {
    std::ranges::sort(each);
    std::printf("%g %g %g\n", each.at(each.size() / 2), each.at(each.size() * 99 / 100),
                static_cast<double>(each.size()) / (kRounds * kTurn.count()));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "sylvite_requests: %s\n", error.what());
  return 1;
}
