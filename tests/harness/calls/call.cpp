#include "harness/calls/call.h"

#include <algorithm>
#include <map>
#include <utility>

#include "harness/failure.h"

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

Call::Call(Context context, Procedure procedure)
    : context_(std::move(context)), procedure_(std::move(procedure)), copies_(context_.device()) {}

Call::Call(OnlyShapes /*tag*/) : Call() { only_shapes_ = true; }

Call::~Call() = default;

Call Call::of_shapes() { return Call(OnlyShapes()); }

sylvite_tensor* Call::input(const char* name, const std::optional<Tensor>& tensor, Traits traits) {
  return add(name, Role::input, traits, tensor);
}

sylvite_tensor* Call::output(const char* name, const std::optional<Tensor>& tensor, Traits traits) {
  return add(name, Role::output, traits, tensor);
}

sylvite_tensor* Call::in_place(const char* name, const Tensor& tensor) {
  return add(name, Role::in_place, {}, tensor);
}

Argument& Call::argument(std::size_t position) {
  return *std::next(arguments_.begin(), static_cast<std::ptrdiff_t>(position));
}

Outcome Call::run(const Invoke& invoke) {
  const std::vector<Bytes> inputs_before = writable_input_bytes();
  std::map<const Storage*, Bytes> storage_before;
  for (const Argument& output : arguments_) {
    if (output.role == Role::input) continue;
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
    for (const Argument& output : arguments_) {
      if (output.role != Role::input && !output.traits.partial) check_filled(output.tensor);
    }
  } else if (writable_input_bytes() != inputs_before) {
    throw Failure("an input was changed by a call that failed: " + outcome.message);
  }
  return outcome;
}

sylvite_tensor* Call::add(const char* name, Role role, Traits traits,
                          const std::optional<Tensor>& tensor) {
  if (!tensor) return nullptr;
  const bool is_left_out = leaves_out && leaves_out(arguments_.size());
  arguments_.push_back({name, role, traits, *tensor});
  Argument& added = arguments_.back();
  sylvite_tensor& view = added.view;
  const Access read = traits.distinct ? Access::read_distinct : Access::read;
  view = copies_.view_of(added.tensor, role == Role::input ? read : Access::write);
  if (only_shapes_) view = {.ndim = view.ndim, .dtype = view.dtype, .shape = view.shape};
  return is_left_out || (only_shapes_ && role == Role::output) ? nullptr : &view;
}

const void* Call::keep_options(const void* options, std::size_t size) {
  const auto* bytes = static_cast<const std::byte*>(options);
  void* const kept = options_.emplace_back(bytes, bytes + size).data();
  return replace_options ? replace_options(kept, size) : kept;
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
  for (const Argument& output : arguments_) {
    if (output.role != Role::input && &output.tensor.storage() == &storage)
      found.push_back(output.tensor);
  }
  return found;
}

// An input that shares pages with an output cannot be protected, so it is compared instead.
std::vector<Bytes> Call::writable_input_bytes() const {
  std::vector<Bytes> bytes;
  for (const Argument& input : arguments_) {
    if (input.role == Role::output) continue;
    if (!outputs_in(input.tensor.storage()).empty()) bytes.push_back(input.tensor.bytes());
  }
  return bytes;
}

void Call::set_inputs_writable(bool writable) const {
  for (const Argument& input : arguments_) {
    const Storage& storage = input.tensor.storage();
    if (outputs_in(storage).empty()) storage.set_writable(writable);
  }
}

}  // namespace sylvite_test
