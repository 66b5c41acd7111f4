// Runs the three operators on device memory, on a stream of its own: pools bags of embeddings,
// scores them with a weight matrix, and scans the scores. The host waits once, at the end.
#include <cuda_runtime_api.h>
#include <sylvite/sylvite.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

using std::int64_t;

constexpr sylvite_device kGpu = {SYLVITE_DEVICE_CUDA, 0};
constexpr int64_t kRows = 1000, kWidth = 64, kBags = 32, kLength = 10, kScores = 100;

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// Sylvite only borrows memory, so any device allocation will do.
template <class T>
class Matrix {
 public:
  Matrix(int64_t rows, int64_t columns) : rows_(rows), columns_(columns) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes()));
    data_.reset(static_cast<T*>(memory), cudaFree);
  }

  void upload(const std::vector<T>& host, cudaStream_t stream) {
    check(cudaMemcpyAsync(data_.get(), host.data(), bytes(), cudaMemcpyHostToDevice, stream));
  }
  void download(std::vector<T>& host, cudaStream_t stream) const {
    check(cudaMemcpyAsync(host.data(), data_.get(), bytes(), cudaMemcpyDeviceToHost, stream));
  }

  operator sylvite::View() const { return sylvite::View(data_.get(), {rows_, columns_}).on(kGpu); }

 private:
  [[nodiscard]] std::size_t bytes() const { return rows_ * columns_ * sizeof(T); }

  int64_t rows_;
  int64_t columns_;
  std::shared_ptr<T> data_;
};

template <class Distribution>
auto draw(int64_t count, Distribution distribution) {
  static std::mt19937 generator(1);
  std::vector<typename Distribution::result_type> values(count);
  for (auto& value : values) value = distribution(generator);
  return values;
}

struct Inputs {
  std::vector<float> table = draw(kRows * kWidth, std::normal_distribution<float>());
  std::vector<int64_t> indices =
      draw(kBags * kLength, std::uniform_int_distribution<int64_t>(0, kRows - 1));
  std::vector<float> weight = draw(kScores * kWidth, std::normal_distribution<float>(0, 0.1F));
};

std::vector<float> run_on_gpu(const Inputs& inputs, cudaStream_t stream) {
  sylvite::Context context({.device = kGpu});
  context.set_stream(stream);

  Matrix<float> table(kRows, kWidth), weight(kScores, kWidth);
  Matrix<int64_t> indices(kBags, kLength);
  const Matrix<float> pooled(kBags, kWidth), scores(kBags, kScores);
  table.upload(inputs.table, stream);
  weight.upload(inputs.weight, stream);
  indices.upload(inputs.indices, stream);

  // Each call queues its work and returns.
  sylvite::embedding_bag(table, indices, std::nullopt, pooled, {}, context);
  sylvite::matmul(pooled, weight, scores, {.transpose_b = true}, context);
  sylvite::logcumsumexp(scores, 1, scores, {}, context);

  std::vector<float> result(kBags * kScores);
  scores.download(result, stream);
  context.synchronize();  // Throws if a kernel met a bad index.
  return result;
}

void check_result(const Inputs& inputs, const std::vector<float>& result) {
  for (int64_t bag = 0; bag < kBags; ++bag) {
    double sum = 0;
    for (int64_t s = 0; s < kScores; ++s) {
      double score = 0;
      for (int64_t j = 0; j < kLength; ++j) {
        const float* row = &inputs.table[inputs.indices[bag * kLength + j] * kWidth];
        for (int64_t k = 0; k < kWidth; ++k) score += row[k] * inputs.weight[s * kWidth + k];
      }
      sum += std::exp(score);
      const double error = std::abs(result[bag * kScores + s] - std::log(sum));
      if (!(error < 1e-4)) throw std::runtime_error("the result is wrong");
    }
  }
}

}  // namespace

int main() try {
  int devices = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&devices); error != cudaSuccess) {
    std::fprintf(stderr, "No CUDA device to run on: %s\n", cudaGetErrorString(error));
    return 1;
  }

  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const Inputs inputs;
  check_result(inputs, run_on_gpu(inputs, stream));
  check(cudaStreamDestroy(stream));
  std::puts("embedding_bag, matmul and logcumsumexp on device memory: correct");
} catch (const std::exception& error) {
  std::fprintf(stderr, "sylvite_cuda_example: %s\n", error.what());
  return 1;
}
