// Callers built against an older or a newer header, whose structs are shorter or longer.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "support/outcome.h"
#include "support/tensor.h"

namespace sylvite_test {
namespace {

// A struct cut to `size` bytes, or extended with zeros, that ends at an unmapped page.
class Resized {
 public:
  template <class Struct>
  Resized(const Struct& fields, std::size_t size)
      : size_(size), storage_(std::max(size, sizeof size), Fence::after) {
    std::memset(storage_.data(), 0, size);
    std::memcpy(storage_.data(), &fields, std::min(size, sizeof fields));
    std::memcpy(storage_.data(), &size, sizeof size);
  }

  void set_last_byte() const { storage_.data()[size_ - 1] = std::byte{1}; }

  template <class Struct>
  operator Struct*() const {
    return reinterpret_cast<Struct*>(storage_.data());
  }

 private:
  std::size_t size_;
  Storage storage_;
};

// Every function that takes an options struct, on valid arguments.
struct Function {
  const char* name;
  std::size_t struct_size;
  sylvite_status (*call)(const Resized& options);
};

const Tensor kInput = Tensor(f32, {2, 2}).assign({1, 2, 3, 4});
const Tensor kIndices = Tensor(i32, {2, 2}).assign({0, 1, 1, 1});
const Tensor kOut(f32, {2, 2});
const Tensor kPacked = Tensor(u8, {2, 10}).fill(0);
const sylvite_tensor input = kInput.view();
const sylvite_tensor indices = kIndices.view();
const sylvite_tensor out = kOut.view();
const sylvite_tensor packed = kPacked.view();
const sylvite_bag_lookup lookup = {&input, &indices};

sylvite_status pool(const Resized& options) {
  return sylvite_embedding_bag(nullptr, &input, &indices, nullptr, &out, options);
}

sylvite_status backward(const sylvite_embedding_bag_gradients* gradients,
                        const sylvite_embedding_bag_options* options = nullptr) {
  return sylvite_embedding_bag_backward(nullptr, &input, &input, &indices, nullptr, gradients,
                                        options);
}

const auto kFunctions = std::to_array<Function>({
    {"embedding_bag", sizeof(sylvite_embedding_bag_options), pool},
    {"embedding_bag_shape", sizeof(sylvite_embedding_bag_options),
     [](const Resized& options) {
       sylvite_embedding_bag_shapes shapes = {sizeof shapes};
       return sylvite_embedding_bag_shape(&input, &indices, nullptr, &shapes, options);
     }},
    {"embedding_bag_backward", sizeof(sylvite_embedding_bag_options),
     [](const Resized& options) {
       const sylvite_embedding_bag_gradients gradients = {sizeof gradients, &out};
       return backward(&gradients, options);
     }},
    {"embedding_bag_backward_shape", sizeof(sylvite_embedding_bag_options),
     [](const Resized& options) {
       sylvite_embedding_bag_gradient_shapes shapes = {sizeof shapes};
       return sylvite_embedding_bag_backward_shape(&input, &input, &indices, nullptr, &shapes,
                                                   options);
     }},
    {"embedding_bag_tables", sizeof(sylvite_embedding_bag_tables_options),
     [](const Resized& options) {
       return sylvite_embedding_bag_tables(nullptr, &lookup, 1, &out, options);
     }},
    {"a lookup of embedding_bag_tables", sizeof(sylvite_embedding_bag_options),
     [](const Resized& options) {
       const sylvite_bag_lookup with_options = {&input, &indices, nullptr, options};
       return sylvite_embedding_bag_tables(nullptr, &with_options, 1, &out, nullptr);
     }},
    {"embedding_bag_tables_shape", sizeof(sylvite_embedding_bag_tables_options),
     [](const Resized& options) {
       sylvite_shape shape;
       return sylvite_embedding_bag_tables_shape(&lookup, 1, &shape, options);
     }},
    {"embedding_renorm", sizeof(sylvite_embedding_renorm_options),
     [](const Resized& options) {
       return sylvite_embedding_renorm(nullptr, &out, &indices, 1, 2, options);
     }},
    {"embedding_renorm_shape", sizeof(sylvite_embedding_renorm_options),
     [](const Resized& options) {
       sylvite_shape shape;
       return sylvite_embedding_renorm_shape(&out, &indices, 1, 2, &shape, options);
     }},
    {"pack_table", sizeof(sylvite_table_options),
     [](const Resized& options) {
       return sylvite_pack_table(nullptr, &input, SYLVITE_TABLE_ROWWISE_8BIT, &packed, options);
     }},
    {"pack_table_shape", sizeof(sylvite_table_options),
     [](const Resized& options) {
       sylvite_shape shape;
       return sylvite_pack_table_shape(&input, SYLVITE_TABLE_ROWWISE_8BIT, &shape, options);
     }},
    {"unpack_table", sizeof(sylvite_table_options),
     [](const Resized& options) {
       return sylvite_unpack_table(nullptr, &packed, SYLVITE_TABLE_ROWWISE_8BIT, &out, options);
     }},
    {"unpack_table_shape", sizeof(sylvite_table_options),
     [](const Resized& options) {
       sylvite_shape shape;
       return sylvite_unpack_table_shape(&packed, SYLVITE_TABLE_ROWWISE_8BIT, &shape, options);
     }},
    {"logcumsumexp", sizeof(sylvite_logcumsumexp_options),
     [](const Resized& options) {
       return sylvite_logcumsumexp(nullptr, &input, 0, &out, options);
     }},
    {"logcumsumexp_shape", sizeof(sylvite_logcumsumexp_options),
     [](const Resized& options) {
       sylvite_shape shape;
       return sylvite_logcumsumexp_shape(&input, 0, &shape, options);
     }},
    {"matmul", sizeof(sylvite_matmul_options),
     [](const Resized& options) { return sylvite_matmul(nullptr, &input, &input, &out, options); }},
    {"matmul_shape", sizeof(sylvite_matmul_options),
     [](const Resized& options) {
       sylvite_shape shape;
       return sylvite_matmul_shape(&input, &input, &shape, options);
     }},
    {"context_create", sizeof(sylvite_context_options),
     [](const Resized& options) {
       sylvite_context* context = nullptr;
       const sylvite_status status = sylvite_context_create(options, &context);
       sylvite_context_destroy(context);
       return status;
     }},
});

constexpr std::size_t kDefaults = 0;  // A struct with no field but its size.

TEST(StructSize, ZeroIsInvalid) {
  for (const auto& [name, size, call] : kFunctions) {
    EXPECT_TRUE(failed(call({kDefaults, 0}), SYLVITE_INVALID_ARGUMENT, {"struct_size", "0"}))
        << name;
  }
}

// Half of a pointer would be another pointer.
TEST(StructSize, SizeThatNoStructCanHaveIsInvalid) {
  for (const auto& [name, size, call] : kFunctions) {
    EXPECT_TRUE(failed(call({kDefaults, 36}), SYLVITE_INVALID_ARGUMENT, {"struct_size", "36"}))
        << name;
  }
}

TEST(StructSize, ShorterStructIsNotReadPastItsEnd) {
  for (const auto& [name, size, call] : kFunctions) {
    for (std::size_t shorter = sizeof size; shorter < size; shorter += sizeof size) {
      EXPECT_TRUE(succeeded(call({kDefaults, shorter}))) << name << " with " << shorter << " bytes";
    }
  }
}

TEST(StructSize, FieldsThatAShorterStructLacksAreZero) {
  const sylvite_embedding_bag_options options = {
      .mode = SYLVITE_BAG_MEAN, .has_padding_idx = 1, .padding_idx = 1};
  ASSERT_TRUE(succeeded(pool({options, sizeof options})));
  EXPECT_EQ(kOut.values(), (Values{1, 2, 0, 0}));
  ASSERT_TRUE(succeeded(pool({options, offsetof(sylvite_embedding_bag_options, has_padding_idx)})));
  EXPECT_EQ(kOut.values(), (Values{2, 3, 3, 4}));
}

TEST(StructSize, LongerStructWorksWhileItsTailIsZero) {
  for (const auto& [name, size, call] : kFunctions) {
    const Resized longer(kDefaults, size + 16);
    EXPECT_TRUE(succeeded(call(longer))) << name;
    longer.set_last_byte();
    EXPECT_TRUE(failed(call(longer), SYLVITE_UNSUPPORTED, {"options"})) << name;
  }
}

TEST(StructSize, GradientsOfABagMayBeShorterOrLonger) {
  const sylvite_embedding_bag_gradients dense = {.weight = &out};
  for (const std::size_t size :
       {offsetof(sylvite_embedding_bag_gradients, sparse_rows), sizeof dense + 16}) {
    kOut.slice(0, 0, 2).fill(0);
    ASSERT_TRUE(succeeded(backward(Resized(dense, size))));
    EXPECT_EQ(kOut.values(), (Values{1, 2, 7, 10}));
  }
  const Resized longer(dense, sizeof dense + 16);
  longer.set_last_byte();
  EXPECT_TRUE(failed(backward(longer), SYLVITE_UNSUPPORTED, {"gradients"}));
  EXPECT_TRUE(failed(backward(Resized(dense, 0)), SYLVITE_INVALID_ARGUMENT,
                     {"gradients", "struct_size", "0"}));
}

TEST(StructSize, ShorterStructOfGradientShapesIsNotWrittenPastItsEnd) {
  const Resized shapes(kDefaults, offsetof(sylvite_embedding_bag_gradient_shapes, sparse_rows));
  ASSERT_TRUE(succeeded(
      sylvite_embedding_bag_backward_shape(&input, &input, &indices, nullptr, shapes, nullptr)));
  const sylvite_embedding_bag_gradient_shapes* filled = shapes;
  EXPECT_EQ(sizes_of(filled->weight), (Shape{2, 2}));
}

TEST(StructSize, ShorterResultStructIsNotWrittenPastItsEnd) {
  const Resized shapes(kDefaults, offsetof(sylvite_embedding_bag_shapes, offset2bag));
  ASSERT_TRUE(succeeded(sylvite_embedding_bag_shape(&input, &indices, nullptr, shapes, nullptr)));
  const sylvite_embedding_bag_shapes* filled = shapes;
  EXPECT_EQ(filled->struct_size, offsetof(sylvite_embedding_bag_shapes, offset2bag));
  EXPECT_EQ(sizes_of(filled->out), (Shape{2, 2}));
}

TEST(StructSize, ResultStructOfSizeZeroIsInvalid) {
  sylvite_embedding_bag_shapes shapes = {};
  EXPECT_TRUE(failed(sylvite_embedding_bag_shape(&input, &indices, nullptr, &shapes, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"struct_size", "0"}));
}

}  // namespace
}  // namespace sylvite_test
