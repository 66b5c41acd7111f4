#include "support/call.h"

#include <algorithm>
#include <map>

#include "support/failure.h"

namespace sylvite_test {
namespace {

void check_only_outputs_changed(const Storage& storage, Bytes before,
                                const std::vector<Tensor>& outputs) {
  const std::span<std::byte> after = storage.watched();
  if (after.empty()) return;
  for (const Tensor& output : outputs) {
    const std::size_t size = size_of(output.dtype());
    for (const std::byte* element : output.elements()) {
      std::copy_n(element, size, before.begin() + (element - after.data()));
    }
  }
  if (!std::equal(before.begin(), before.end(), after.begin())) {
    throw Failure("memory beside the output " + outputs.front().describe() + " was overwritten");
  }
}

void check_filled(const Tensor& output) {
  const std::size_t size = size_of(part_of(output.dtype()));
  if (size == 1) return;  // Any byte may be a result.
  const std::vector<std::byte*> parts = output.parts();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (is_poison({parts[i], size})) {
      throw Failure("element " + std::to_string(i) + " of the output " + output.describe() +
                    " was never written, or came from outside the inputs");
    }
  }
}

}  // namespace

Outcome invoke_and_wait(const Invoke& invoke, const Context& context) {
  const sylvite_status status = invoke(context.get());
  return status == SYLVITE_OK ? sylvite_context_synchronize(context.get()) : status;
}

const sylvite_tensor* Call::partial_output(const std::optional<Tensor>& tensor) {
  const sylvite_tensor* view = output(tensor);
  if (tensor) outputs_.back().is_partial = true;
  return view;
}

Outcome Call::run(const Invoke& invoke) {
  const std::vector<Bytes> inputs_before = writable_input_bytes();
  std::map<const Storage*, Bytes> storage_before;
  for (const Argument& output : outputs_) {
    const Storage& storage = output.tensor.storage();
    storage_before.try_emplace(&storage, storage.watched().begin(), storage.watched().end());
  }

  set_inputs_writable(false);
  Outcome outcome = run_on_copies(invoke);
  set_inputs_writable(true);

  for (auto& [storage, before] : storage_before) {
    check_only_outputs_changed(*storage, std::move(before), outputs_in(*storage));
  }
  if (outcome.status == SYLVITE_OK) {
    for (const Argument& output : outputs_) {
      if (!output.is_partial) check_filled(output.tensor);
    }
  } else if (writable_input_bytes() != inputs_before) {
    throw Failure("an input was changed by a call that failed: " + outcome.message);
  }
  return outcome;
}

const sylvite_tensor* Call::add(const std::optional<Tensor>& tensor, Access access) {
  if (!tensor) return nullptr;
  Arguments& arguments = access == Access::read ? inputs_ : outputs_;
  arguments.push_back({*tensor});
  Argument& added = arguments.back();
  added.view = copies_.view_of(added.tensor, access);
  return &added.view;
}

Outcome Call::run_on_copies(const Invoke& invoke) const {
  copies_.upload();
  Outcome outcome = procedure_ ? procedure_(invoke, copies_) : invoke_and_wait(invoke, context_);

  // A call that failed halfway may have left work behind.
  if (outcome.status != SYLVITE_OK && is_cuda(context_.device())) {
    wait_for(context_.device(), context_.stream());
  }
  copies_.download();
  return outcome;
}

std::vector<Tensor> Call::outputs_in(const Storage& storage) const {
  std::vector<Tensor> found;
  for (const Argument& output : outputs_) {
    if (&output.tensor.storage() == &storage) found.push_back(output.tensor);
  }
  return found;
}

// An input that shares pages with an output cannot be protected, so it is compared instead.
std::vector<Bytes> Call::writable_input_bytes() const {
  std::vector<Bytes> bytes;
  for (const Argument& input : inputs_) {
    if (!outputs_in(input.tensor.storage()).empty()) bytes.push_back(input.tensor.bytes());
  }
  return bytes;
}

void Call::set_inputs_writable(bool writable) const {
  for (const Argument& input : inputs_) {
    const Storage& storage = input.tensor.storage();
    if (outputs_in(storage).empty()) storage.set_writable(writable);
  }
}

}  // namespace sylvite_test
