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
#include "support/outcome.h"
#include "support/tensor.h"

namespace sylvite_test {

class Call {
 public:
  explicit Call(Context context) : context_(std::move(context)) {}

  // Views that last as long as this call, or null for an absent tensor.
  const sylvite_tensor* input(const std::optional<Tensor>& tensor) { return add(inputs_, tensor); }
  const sylvite_tensor* output(const std::optional<Tensor>& tensor) {
    return add(outputs_, tensor);
  }

  // Inputs are read-only meanwhile. Throws Failure if the operator wrote outside its outputs,
  // succeeded without filling them, or failed and changed an input.
  Outcome run(const std::function<sylvite_status(sylvite_context*)>& invoke);

 private:
  struct Argument {
    Tensor tensor;
    sylvite_tensor view;
  };
  using Arguments = std::list<Argument>;

  static const sylvite_tensor* add(Arguments& arguments, const std::optional<Tensor>& tensor);
  [[nodiscard]] std::vector<Tensor> outputs_in(const Storage& storage) const;
  [[nodiscard]] std::vector<Bytes> writable_input_bytes() const;
  void set_inputs_writable(bool writable) const;

  Context context_;
  Arguments inputs_;
  Arguments outputs_;
};

}  // namespace sylvite_test
