// The kernel for ATen's _embedding_bag. Its last three results have the shapes and types of
// PyTorch's own, which compiled programs check, and which its backward pass can follow.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>

#include <cstdint>
#include <utility>

#include "python/core/aten/aten.h"
#include "python/core/torch_calls.h"

namespace sylvite::python {

using namespace nb::literals;

namespace {

sylvite_shape vector_of(std::int64_t size) {
  sylvite_shape shape{.ndim = 1};
  shape.sizes[0] = size;
  return shape;
}

class AtenBags : public TorchCalls {
 public:
  AtenBags(TorchRunner& runner, nb::handle internals, nb::object allows_tf32, bool takes_all)
      : TorchCalls(runner, internals, std::move(allows_tf32)), takes_all_(takes_all) {}

  // None for a call that PyTorch does as well, or refuses.
  template <bool ForwardOnly>
  nb::object pool(nb::handle table, nb::handle entries, nb::handle starts, bool /*scale_by_freq*/,
                  std::int32_t mode, bool /*sparse*/, nb::handle sample_weights,
                  bool include_last_offset, std::int64_t padding_idx) const {
    sylvite_tensor weight, indices, offsets, factors;
    const bool is_weighted = !sample_weights.is_none();
    const auto read = [&](nb::handle object, sylvite_tensor& to, int rank) {
      return tensors_.is_ordinary(object, to) && to.ndim == rank && same_device(to, weight);
    };
    if (!read(table, weight, 2) || !read(entries, indices, 1) || !read(starts, offsets, 1) ||
        indices.dtype.code != SYLVITE_INT || !same_type(indices.dtype, offsets.dtype) ||
        (is_weighted && (mode != SYLVITE_BAG_SUM || !read(sample_weights, factors, 1) ||
                         !same_type(factors.dtype, weight.dtype)))) {
      return nb::none();
    }
    const bool on_cpu = weight.device.type == SYLVITE_DEVICE_CPU;
    // By FBGEMM. PyTorch then leaves offset2bag for its backward pass to make.
    const bool is_plain_sum = on_cpu && mode == SYLVITE_BAG_SUM && padding_idx < 0 &&
                              weight.dtype.bits <= 32 && weight.strides[1] == 1 &&
                              (!is_weighted || factors.strides[0] == 1);
    if (is_plain_sum && !takes_all_ && !leads_fbgemm(weight, indices, offsets)) return nb::none();

    sylvite_embedding_bag_options options = {
        .struct_size = sizeof options,
        .mode = mode,
        .include_last_offset = include_last_offset,
        .has_padding_idx = padding_idx >= 0,
        .padding_idx = padding_idx,
        .per_sample_weights = is_weighted ? &factors : nullptr};
    sylvite_embedding_bag_shapes shapes;
    shapes.struct_size = sizeof shapes;
    if (sylvite_embedding_bag_shape(&weight, &indices, &offsets, &shapes, &options) != SYLVITE_OK) {
      return nb::none();
    }

    const std::int64_t bags = shapes.out.sizes[0];
    const std::int64_t sizes_room = ForwardOnly || !on_cpu ? offsets.shape[0] : bags;
    const bool is_max = mode == SYLVITE_BAG_MAX;
    sylvite_tensor owners, sizes, winners;
    const auto integers = [&](const sylvite_shape& shape, sylvite_tensor& to) {
      return tensors_.empty_integers(shape, entries, indices, to);
    };
    const nb::object offset2bag = integers(vector_of(is_plain_sum ? 0 : indices.shape[0]), owners);
    const nb::object bag_size = integers(vector_of(sizes_room), sizes);
    const nb::object max_indices =
        integers(is_max ? shapes.out : vector_of(on_cpu ? bags : 0), winners);
    if (sizes_room > bags) bag_size.attr("zero_")();
    if (!is_max) max_indices.attr("zero_")();
    sizes.shape = &bags;
    options.offset2bag = is_plain_sum ? nullptr : &owners;
    options.bag_size = &sizes;
    options.max_indices = is_max ? &winners : nullptr;

    const nb::object out = compute(shapes.out, table, weight, nb::none(), false,
                                   [&](sylvite_context* context, const sylvite_tensor* result) {
                                     return sylvite_embedding_bag(context, &weight, &indices,
                                                                  &offsets, result, &options);
                                   });
    if (out.is_none()) return nb::none();
    // PyTorch's backward pass would follow the -1 of an entry past the last bag.
    if (include_last_offset || bags == 0) offset2bag.attr("clamp_min_")(0);
    const auto like_indices = [&](const nb::object& wide) {
      return indices.dtype.bits == 64 ? wide : wide.attr("int")();
    };
    return nb::make_tuple(out, like_indices(offset2bag), like_indices(bag_size),
                          like_indices(max_indices));
  }

 private:
  static bool leads_fbgemm(const sylvite_tensor& weight, const sylvite_tensor& indices,
                           const sylvite_tensor& offsets) {
    constexpr std::int64_t kFewestInBag = 8, kFewestIndices = 1 << 12, kMostColumns = 320;
    return weight.dtype.bits == 32 && weight.shape[1] <= kMostColumns &&
           indices.shape[0] >= kFewestIndices &&
           indices.shape[0] >= kFewestInBag * offsets.shape[0];
  }

  bool takes_all_;
};

}  // namespace

void define_aten_bags(nb::module_& module) {
  nb::class_<AtenBags> bags(module, "AtenBags");
  bags.def(nb::init<TorchRunner&, nb::handle, nb::object, bool>(), nb::keep_alive<1, 2>());
  const auto define = [&](const char* name, auto method) {
    bags.def(name, method, "weight"_a, "indices"_a, "offsets"_a, "scale_grad_by_freq"_a = false,
             "mode"_a = 0, "sparse"_a = false, "per_sample_weights"_a = nb::none(),
             "include_last_offset"_a = false, "padding_idx"_a = -1);
  };
  define("pool", &AtenBags::pool<false>);
  define("pool_forward_only", &AtenBags::pool<true>);
}

}  // namespace sylvite::python
