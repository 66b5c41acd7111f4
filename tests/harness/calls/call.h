// The one door through which tests reach an operator. A tester gives it each argument by name, and
// gets the view to pass. So it can move tensors to a device and check what the operator did to
// memory, and a shared suite can find and change any argument of any operator.
#pragma once

#include <sylvite/sylvite.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "harness/backend.h"
#include "harness/device_copies.h"
#include "harness/outcome.h"
#include "harness/tensors/tensor.h"

namespace sylvite_test {

using Invoke = std::function<sylvite_status(sylvite_context*)>;

// What to do with an operator once its tensors are on the device, if not just to call it and wait.
using Procedure = std::function<Outcome(const Invoke& invoke, const DeviceCopies& tensors)>;

// The call's error, or else the one that its kernels met.
Outcome invoke_and_wait(const Invoke& invoke, const Context& context);

enum class Role : std::uint8_t { input, output, in_place };

// What the shared suites must know of an argument that is not a plain input or output.
struct Traits {
  bool optional = false;         // The call is still valid without it.
  bool holds_indices = false;    // The operator must check its values before it follows them.
  bool distinct = false;         // No two of its values may be equal.
  bool unread = false;           // In this call only its sizes and type matter.
  bool partial = false;          // The operator need not fill it.
  bool may_be_an_input = false;  // This output may be exactly an input.
};

struct Argument {
  const char* name;  // As the operator's error messages have it.
  Role role;
  Traits traits;
  Tensor tensor;
  sylvite_tensor view;     // What the operator is given. A suite may change it before the call.
  bool is_result = false;  // The output whose shape the tester asks of the shape function.
};

class Call {
 public:
  explicit Call(Context context = {}, Procedure procedure = {});
  Call(const Call&) = delete;
  ~Call();

  // For a shape function. Its views have no data, strides or device, and its outputs are null.
  static Call of_shapes();

  // Each returns a view that lasts as long as this call, or null for an absent tensor.
  sylvite_tensor* input(const char* name, const std::optional<Tensor>& tensor, Traits traits = {});
  sylvite_tensor* output(const char* name, const std::optional<Tensor>& tensor, Traits traits = {});
  sylvite_tensor* in_place(const char* name, const Tensor& tensor);

  // Returns a copy with its struct_size set, which lasts as long as this call.
  template <class Options>
  const Options* options(Options fields) {
    fields.struct_size = sizeof fields;
    return static_cast<const Options*>(keep_options(&fields, sizeof fields));
  }

  // The tensors that are present, in the order that they were given.
  [[nodiscard]] std::list<Argument>& arguments() { return arguments_; }
  [[nodiscard]] Argument& argument(std::size_t position);

  // Inputs are read-only meanwhile. Throws Failure if the operator wrote outside its outputs,
  // succeeded without filling them, or failed and changed an input.
  Outcome run(const Invoke& invoke);

  // A suite sets these before the arguments are given, to pass null in place of some tensors, or
  // something else in place of each options struct.
  std::function<bool(std::size_t position)> leaves_out;
  std::function<const void*(void* options, std::size_t size)> replace_options;

 private:
  struct OnlyShapes {};
  explicit Call(OnlyShapes /*tag*/);

  sylvite_tensor* add(const char* name, Role role, Traits traits,
                      const std::optional<Tensor>& tensor);
  const void* keep_options(const void* options, std::size_t size);
  Outcome run_on_copies(const Invoke& invoke) const;
  [[nodiscard]] std::vector<Tensor> outputs_in(const Storage& storage) const;
  [[nodiscard]] std::vector<Bytes> writable_input_bytes() const;
  void set_inputs_writable(bool writable) const;

  Context context_;
  Procedure procedure_;
  bool only_shapes_ = false;
  std::list<Argument> arguments_;
  std::list<Bytes> options_;
  DeviceCopies copies_;
};

}  // namespace sylvite_test
