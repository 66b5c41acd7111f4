// The one door through which testers reach an operator. It hands out the views, so a backend with
// memory of its own moves tensors here, and it checks what the operator did to memory.
#pragma once

#include <sylvite/sylvite.h>

#include <functional>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "support/backend.h"
#include "support/device_copies.h"
#include "support/outcome.h"
#include "support/tensor.h"

namespace sylvite_test {

using Invoke = std::function<sylvite_status(sylvite_context*)>;

// What to do with an operator once its tensors are on the device, if not just to call it and wait.
using Procedure = std::function<Outcome(const Invoke& invoke, const DeviceCopies& tensors)>;

// The call's error, or else the one that its kernels met.
Outcome invoke_and_wait(const Invoke& invoke, const Context& context);

class Call {
 public:
  Call(Context context, Procedure procedure)
      : context_(std::move(context)),
        procedure_(std::move(procedure)),
        copies_(context_.device()) {}

  // Views that last as long as this call, or null for an absent tensor.
  const sylvite_tensor* input(const std::optional<Tensor>& tensor) {
    return add(tensor, Access::read);
  }
  const sylvite_tensor* output(const std::optional<Tensor>& tensor) {
    return add(tensor, Access::write);
  }

  // One that the operator need not fill.
  const sylvite_tensor* partial_output(const std::optional<Tensor>& tensor);

  // Inputs are read-only meanwhile. Throws Failure if the operator wrote outside its outputs,
  // succeeded without filling them, or failed and changed an input.
  Outcome run(const Invoke& invoke);

 private:
  struct Argument {
    Tensor tensor;
    sylvite_tensor view;
    bool is_partial = false;
  };
  using Arguments = std::list<Argument>;

  const sylvite_tensor* add(const std::optional<Tensor>& tensor, Access access);
  Outcome run_on_copies(const Invoke& invoke) const;
  [[nodiscard]] std::vector<Tensor> outputs_in(const Storage& storage) const;
  [[nodiscard]] std::vector<Bytes> writable_input_bytes() const;
  void set_inputs_writable(bool writable) const;

  Context context_;
  Procedure procedure_;
  Arguments inputs_;
  Arguments outputs_;
  DeviceCopies copies_;
};

}  // namespace sylvite_test
