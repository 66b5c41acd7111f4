// layer_norm: its entry points, and the steps that serve both the CPU and CUDA.
#include "tables/layer_norm.h"

#include <cmath>

#include "runtime/context/call.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/rows/row_pass.h"

namespace sylvite::runtime {

namespace {

enum Position : std::uint8_t { kInput, kResidual, kWeight, kBias, kOut };
using Pass = RowPass<5>;

// `T` is Shape or Tensor.
template <class T>
struct Arguments {
  Arguments(const sylvite_tensor* given_input, const sylvite_layer_norm_options* given_options)
      : options(read_options(given_options)),
        input("input", given_input),
        weight(read_optional<T>("weight", options.weight)),
        bias(read_optional<T>("bias", options.bias)),
        residual(read_optional<T>("residual", options.residual)),
        eps(options.has_eps != 0 ? options.eps : 1e-5),
        sizes(input.sizes) {
    check_rows(input);
    for (const std::optional<T>* const each : {&weight, &bias}) {
      if (!*each) continue;
      check_type_of(**each, input);
      sizes.back() = check_sizes(**each, {sizes.back()})[0];
    }
    if (residual) {
      check_type_of(*residual, input);
      check_broadcasts_to(*residual, sizes);
    }
    if (!std::isfinite(eps) || eps < 0)
      invalid("eps is ", eps, ", but it must be finite, and not negative");
  }

  sylvite_layer_norm_options options;
  T input;
  std::optional<T> weight, bias, residual;
  double eps;
  Sizes sizes;
};

class Normaliser {
 public:
  Normaliser(const Arguments<Tensor>& given, const Tensor& out)
      : given_(given),
        is_given_{true, given.residual.has_value(), given.weight.has_value(),
                  given.bias.has_value(), true},
        pass_(Pass::over({&given.input, or_input(given.residual), or_input(given.weight),
                          or_input(given.bias), &out})) {}

  const char* on_cpu(Worker& leader, bool in_place) {
    const auto& kernel = kernel_for(leader);
    std::array<std::optional<StandIn>, 5> whole;
    for (const int t : {kWeight, kBias}) {
      if (is_given_[t] && pass_.needs_copy(t)) pass_.stage(whole[t], leader, t);
    }
    for_each_band(leader, pass_, in_place, [&](Worker& worker, Pass& band) {
      std::array<std::optional<StandIn>, 5> own;
      for (const int t : {kInput, kResidual, kOut}) {
        if (is_given_[t] && band.needs_copy(t)) band.stage(own[t], worker, t);
      }
      run(worker, kernel, band, own[kInput] ? 0 : band.to_next_band());
      if (own[kOut]) own[kOut]->write_back(worker);
    });
    return kernel.name;
  }

  const char* on_cuda(Worker& worker) {
    std::array<std::optional<StandIn>, 5> whole;
    if (!pass_.columns.fits_kernel()) {
      for (int t = kInput; t <= kOut; ++t) {
        if (is_given_[t]) pass_.stage(whole[t], worker, t);
      }
    }
    const auto& kernel = kernel_for(worker);
    for_each_launch(pass_, [&](const Pass& launch) { run(worker, kernel, launch, 0); });
    if (whole[kOut]) whole[kOut]->write_back(worker);
    return kernel.name;
  }

 private:
  using Kernel = decltype(layer_norm_kernels)::value_type;

  [[nodiscard]] const Tensor* or_input(const std::optional<Tensor>& tensor) const {
    return tensor ? &*tensor : &given_.input;
  }

  [[nodiscard]] const Kernel& kernel_for(const Worker& worker) const {
    return find_row_kernel(layer_norm_kernels, worker.target, pass_.tensors[kInput].type,
                           pass_.columns.extent);
  }

  // The input stands in for a tensor that the call lacks.
  void run(Worker& worker, const Kernel& kernel, const Pass& part, std::int64_t ahead) const {
    const auto source = [&](Position t) { return is_given_[t] ? t : kInput; };
    worker.run(kernel.run, part.buffer(kInput), ahead, part.to_output(),
               part.buffer(source(kResidual)), is_given_[kResidual],
               part.row_buffer(source(kWeight)), is_given_[kWeight], part.row_buffer(source(kBias)),
               is_given_[kBias], given_.eps, given_.options.rms != 0, part.buffer(kOut));
  }

  const Arguments<Tensor>& given_;
  std::array<bool, 5> is_given_;
  Pass pass_;
};

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_layer_norm(sylvite_context* context, const sylvite_tensor* input,
                                  const sylvite_tensor* out,
                                  const sylvite_layer_norm_options* options) {
  return run_operator("layer_norm", context, [&](Call& call) {
    const Arguments<Tensor> given(input, options);
    const Tensor result("out", out);
    check_type_of(result, given.input);
    check_sizes(result, given.sizes);
    const bool over_input = is_exactly(result, given.input);
    const bool over_residual = given.residual && is_exactly(result, *given.residual);
    check_disjoint({result},
                   {over_input ? MaybeTensor() : given.input,
                    over_residual ? MaybeTensor() : given.residual, given.weight, given.bias});
    call.check_devices({given.input, given.weight, given.bias, given.residual, result});
    if (result.empty()) return;
    Normaliser normaliser(given, result);
    call.report_kernel(call.on_cuda()
                           ? normaliser.on_cuda(call.worker())
                           : normaliser.on_cpu(call.worker(), over_input || over_residual));
  });
}

sylvite_status sylvite_layer_norm_shape(const sylvite_tensor* input, sylvite_shape* out,
                                        const sylvite_layer_norm_options* options) {
  return guarded("layer_norm", [&] {
    const Arguments<Shape> given(input, options);
    required("out", out) = to_api(given.input.type, given.sizes);
  });
}
