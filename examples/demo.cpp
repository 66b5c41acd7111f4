// Runs each operator at a realistic size, checks every element against plain loops in double
// precision, and prints the kernel that ran and its speed.
#include <sylvite/sylvite.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

using std::int64_t;

std::mt19937 generator(1);

std::vector<float> random_floats(int64_t count) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(generator);
  return values;
}

// The largest error, relative to the expected value where that is above 1.
double checked_error(const std::vector<float>& actual, const std::vector<double>& expected) {
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(actual[i] - expected[i]) / std::max(std::abs(expected[i]), 1.0);
    if (!(error < 1e-4)) throw std::runtime_error("the result is wrong");
    largest = std::max(largest, error);
  }
  return largest;
}

double median_seconds(const std::function<void()>& call) {
  std::array<double, 31> seconds{};
  for (double& elapsed : seconds) {
    const auto start = std::chrono::steady_clock::now();
    call();
    elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

void report(const sylvite::Context& context, double error, double seconds, int64_t amount,
            const char* unit) {
  std::printf("  kernel  %s\n", context.last_kernel().c_str());
  std::printf("  result  correct, to %.1e\n", error);
  std::printf("  speed   %.2f ms, %.2f G%s/s\n\n", seconds * 1e3,
              static_cast<double>(amount) / seconds / 1e9, unit);
}

// A recommender's lookup. Each call gets other indices, so that its rows are not in cache.
void show_embedding_bag(const sylvite::Context& context) {
  constexpr int64_t rows = 1'000'000, width = 64, bags = 2048, length = 100, batches = 16;
  std::printf("embedding_bag  f32 table (%ld, %ld), %ld bags of %ld, summed\n", rows, width, bags,
              length);
  const std::vector<float> table = random_floats(rows * width);
  std::vector<int64_t> indices(batches * bags * length);
  std::uniform_int_distribution<int64_t> any_row(0, rows - 1);
  for (int64_t& index : indices) index = any_row(generator);
  std::vector<float> out(bags * width);

  int64_t calls = 0;
  const auto call = [&] {
    const int64_t* batch = &indices[calls++ % batches * bags * length];
    sylvite::embedding_bag({table, {rows, width}}, {batch, {bags, length}}, std::nullopt,
                           {out, {bags, width}}, {}, context);
  };
  call();

  std::vector<double> expected(out.size());
  for (int64_t j = 0; j < bags * length; ++j) {
    for (int64_t c = 0; c < width; ++c) {
      expected[j / length * width + c] += table[indices[j] * width + c];
    }
  }
  const double error = checked_error(out, expected);
  report(context, error, median_seconds(call), bags * length * width * sizeof(float), "B");
}

// The scan inside a minGRU layer, over (batch, time, features).
void show_logcumsumexp(const sylvite::Context& context) {
  constexpr int64_t batch = 8, steps = 1024, width = 512;
  std::printf("logcumsumexp  f32 (%ld, %ld, %ld), along dim 1\n", batch, steps, width);
  const std::vector<float> input = random_floats(batch * steps * width);
  std::vector<float> out(input.size());

  const sylvite::Dims shape = {batch, steps, width};
  const auto call = [&] { sylvite::logcumsumexp({input, shape}, 1, {out, shape}, {}, context); };
  call();

  std::vector<double> expected(out.size());
  for (int64_t i = 0; i < std::ssize(input); ++i) {
    const bool first_step = i / width % steps == 0;
    expected[i] = std::exp(double{input[i]}) + (first_step ? 0 : expected[i - width]);
  }
  for (double& sum : expected) sum = std::log(sum);
  const double error = checked_error(out, expected);
  report(context, error, median_seconds(call), std::ssize(input), " elements");
}

// A transformer's linear layer: one weight matrix, broadcast over the batch.
void show_matmul(const sylvite::Context& context) {
  constexpr int64_t batch = 4, tokens = 128, width = 768;
  std::printf("matmul  f32 (%ld, %ld, %ld) x (1, %ld, %ld) transposed\n", batch, tokens, width,
              width, width);
  const std::vector<float> input = random_floats(batch * tokens * width);
  const std::vector<float> weight = random_floats(width * width);
  std::vector<float> out(input.size());

  const auto call = [&] {
    sylvite::matmul({input, {batch, tokens, width}}, {weight, {1, width, width}},
                    {out, {batch, tokens, width}}, {.transpose_b = true}, context);
  };
  call();

  std::vector<double> expected(out.size());
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    const float* row = &input[i / width * width];
    const float* column = &weight[i % width * width];
    for (int64_t k = 0; k < width; ++k) expected[i] += double{row[k]} * column[k];
  }
  const double error = checked_error(out, expected);
  report(context, error, median_seconds(call), 2 * std::ssize(out) * width, "FLOP");
}

}  // namespace

int main() try {
  std::printf("Sylvite %s\n\n", sylvite_version());
  const sylvite::Context context;
  show_embedding_bag(context);
  show_logcumsumexp(context);
  show_matmul(context);
} catch (const std::exception& error) {
  std::fprintf(stderr, "sylvite_demo: %s\n", error.what());
  return 1;
}
