// Callers built against an older or a newer header, whose structs are shorter or longer.
#include <gtest/gtest.h>

#include <memory>

#include "harness/calls/changed_views.h"
#include "harness/resized.h"

namespace sylvite_test {
namespace {

// One place where a function takes an options struct. Its other arguments are valid.
struct Function {
  std::string name;
  std::size_t struct_size;
  std::function<sylvite_status(const void* options)> call;
};

// Calls the example's operator or shape function with `options` in place of its `chosen`th struct.
sylvite_status call_with(OperatorTester& example, bool of_shape, std::size_t chosen,
                         const void* options) {
  std::size_t position = 0;
  Call call;
  call.replace_options = [&](const void* own, std::size_t /*size*/) {
    return position++ == chosen ? options : own;
  };
  const Functions functions = example.prepare(call);
  sylvite_shape shape;
  return of_shape ? functions.infer(&shape) : functions.run(nullptr);
}

std::vector<std::size_t> struct_sizes(OperatorTester& example) {
  std::vector<std::size_t> sizes;
  Call call;
  call.replace_options = [&](const void* own, std::size_t size) {
    sizes.push_back(size);
    return own;
  };
  example.prepare(call);
  return sizes;
}

sylvite_status create_context(const void* options) {
  sylvite_context* context = nullptr;
  const sylvite_status status =
      sylvite_context_create(static_cast<const sylvite_context_options*>(options), &context);
  sylvite_context_destroy(context);
  return status;
}

std::vector<Function> every_function() {
  std::vector<Function> functions = {
      {"context_create", sizeof(sylvite_context_options), create_context}};
  for (AnyCall& owned : every_small_example()) {
    const std::shared_ptr<OperatorTester> example = std::move(owned);
    const std::vector<std::size_t> sizes = struct_sizes(*example);
    EXPECT_FALSE(sizes.empty()) << example->name() << " takes no options, so it cannot grow";
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      for (const bool of_shape : {false, true}) {
        functions.push_back(
            {(of_shape ? "the shape of " : "") + example->describe(), sizes[i],
             [=](const void* options) { return call_with(*example, of_shape, i, options); }});
      }
    }
  }
  return functions;
}

TEST(StructSize, NullStandsForTheDefaults) {
  for (const auto& [name, size, call] : every_function())
    EXPECT_TRUE(succeeded(call(nullptr))) << name;
}

TEST(StructSize, ZeroIsInvalid) {
  for (const auto& [name, size, call] : every_function()) {
    EXPECT_TRUE(failed(call(Resized(kDefaults, 0)), SYLVITE_INVALID_ARGUMENT, {"struct_size", "0"}))
        << name;
  }
}

// Half of a pointer would be another pointer.
TEST(StructSize, SizeThatNoStructCanHaveIsInvalid) {
  for (const auto& [name, size, call] : every_function()) {
    EXPECT_TRUE(
        failed(call(Resized(kDefaults, 36)), SYLVITE_INVALID_ARGUMENT, {"struct_size", "36"}))
        << name;
  }
}

TEST(StructSize, ShorterStructIsNotReadPastItsEnd) {
  for (const auto& [name, size, call] : every_function()) {
    for (std::size_t shorter = sizeof size; shorter < size; shorter += sizeof size) {
      EXPECT_TRUE(succeeded(call(Resized(kDefaults, shorter))))
          << name << " with " << shorter << " bytes";
    }
  }
}

TEST(StructSize, LongerStructWorksWhileItsTailIsZero) {
  for (const auto& [name, size, call] : every_function()) {
    const Resized longer(kDefaults, size + 16);
    EXPECT_TRUE(succeeded(call(longer))) << name;
    longer.set_last_byte();
    EXPECT_TRUE(failed(call(longer), SYLVITE_UNSUPPORTED, {"options"})) << name;
  }
}

}  // namespace
}  // namespace sylvite_test
