#include "runtime/core/shape.h"

#include <algorithm>
#include <ostream>

#include "runtime/core/error.h"

namespace sylvite::runtime {

Shape::Shape(const char* name, const sylvite_tensor* tensor) : name(name) {
  const sylvite_tensor& t = required(name, tensor);
  if (t.ndim < 0) invalid(name, " has rank ", t.ndim);
  if (t.ndim > SYLVITE_MAX_RANK) {
    unsupported(name, " has rank ", t.ndim, ", but the limit is ", int{SYLVITE_MAX_RANK});
  }
  if (t.ndim > 0 && t.shape == nullptr) invalid(name, " has rank ", t.ndim, " and a null shape");
  if (t.dtype.lanes != 1) {
    unsupported(name, " has a dtype of ", t.dtype.lanes, " lanes, but it must have 1");
  }
  for (int d = 0; d < t.ndim; ++d) {
    if (t.shape[d] > kMaxExtent) {
      unsupported(name, " has size ", t.shape[d], " in dimension ", d, ", but the limit is ",
                  kMaxExtent);
    }
    sizes.push_back(t.shape[d]);
  }
  check_count(name, sizes);
  type = {t.dtype.code, t.dtype.bits};
}

sylvite_shape to_api(DType type, const Sizes& sizes) {
  check_count("the result", sizes);
  sylvite_shape result{.ndim = sizes.size(), .dtype = {type.code, type.bits, 1}};
  std::ranges::copy(sizes, result.sizes);
  return result;
}

std::optional<std::int64_t> unify(std::int64_t a, std::int64_t b) {
  if (a == b) return a;
  if (is_number(a) && is_number(b)) return std::nullopt;
  // A number if there is one, since it is the larger.
  return std::max({a, b, kUnknownSize});
}

std::optional<std::int64_t> broadcast(std::int64_t a, std::int64_t b) {
  if (a == 1) return b;
  if (b == 1) return a;
  return unify(a, b);
}

void check_count(const char* name, const Sizes& sizes) {
  double least = 1;
  for (const std::int64_t size : sizes) least *= is_number(size) ? static_cast<double>(size) : 0;
  if (least > kMaxElements) {
    unsupported(name, " has shape ", sizes, ", but the limit is 2^56 elements");
  }
}

void check_rank(const Shape& shape, int rank) {
  if (shape.rank() != rank) {
    invalid(shape.name, " has shape ", shape.sizes, ", but it must be ", rank, "-D");
  }
}

Sizes check_sizes(const Shape& shape, const Sizes& expected) {
  Sizes known;
  if (shape.rank() == expected.size()) {
    for (int d = 0; d < shape.rank(); ++d) {
      if (const auto size = unify(shape.sizes[d], expected[d])) known.push_back(*size);
    }
    if (known.size() == expected.size()) return known;
  }
  invalid(shape.name, " has shape ", shape.sizes, ", but it must be ", expected);
}

void check_broadcasts_to(const Shape& shape, const Sizes& sizes) {
  const int missing = sizes.size() - shape.rank();
  bool fits = missing >= 0;
  for (int d = 0; fits && d < shape.rank(); ++d) {
    fits = shape.sizes[d] == 1 || unify(shape.sizes[d], sizes[d + missing]).has_value();
  }
  if (!fits) invalid(shape.name, " has shape ", shape.sizes, ", but it must broadcast to ", sizes);
}

void check_type_of(const Shape& shape, const Shape& like) {
  if (shape.type != like.type) {
    invalid(shape.name, " is ", shape.type, ", but ", like.name, " is ", like.type);
  }
}

std::ostream& operator<<(std::ostream& stream, const Sizes& sizes) {
  stream << '(';
  for (int d = 0; d < sizes.size(); ++d) stream << (d > 0 ? ", " : "") << sizes[d];
  return stream << ')';
}

}  // namespace sylvite::runtime
