#include "trial/trial.h"

#include <algorithm>
#include <cstddef>
#include <exception>
#include <stdexcept>
#include <utility>

namespace sylvite::bench {
namespace {

auto& definitions() {
  static std::map<std::string, void (*)(Trial&)> by_operator;
  return by_operator;
}

Layout layout_of(const Workload& workload, const std::string& name) {
  const std::map<std::string, Layout> layouts = {{"transposed", Layout::transposed},
                                                 {"sliced", Layout::sliced},
                                                 {"stepped", Layout::stepped},
                                                 {"expanded", Layout::expanded}};
  for (const auto& [word, layout] : layouts) {
    if (workload.lists(word, name)) return layout;
  }
  return Layout::row_major;
}

}  // namespace

Definition::Definition(const char* operator_name, void (*define)(Trial&)) {
  definitions()[operator_name] = define;
}

Trial::Trial(const Workload& workload, const Device& device)
    : workload_(workload), device_(device) {
  const auto definition = definitions().find(workload.operator_name());
  if (definition == definitions().end()) {
    throw std::invalid_argument("no file of bench/ defines " + workload.operator_name());
  }
  definition->second(*this);
  const auto is_checked = [&](const Output& output) { return output.reference || other_check; };
  if (outputs_.empty() || !std::ranges::all_of(outputs_, is_checked)) {
    throw std::logic_error("its definition must have outputs, and say what to expect of each");
  }
  for (const auto& [name, array] : arrays_) array.send();
  check();
}

Array Trial::add(const std::string& name, const Shape& shape, const std::string& type_name) {
  Array array(device_, type_name.empty() ? workload_.type_name() : type_name, shape,
              layout_of(workload_, name));
  if (!arrays_.emplace(name, array).second) throw std::logic_error("two arrays are named " + name);
  return array;
}

Array Trial::input(const std::string& name, const Shape& shape, const std::string& type_name) {
  Array array = add(name, shape, type_name);
  array.fill_randomly(arrays_.size());
  return array;
}

Array Trial::output(const std::string& name, const Shape& shape, const std::string& type_name) {
  return outputs_.emplace_back(Output{name, add(name, shape, type_name)}).array;
}

Array Trial::output_in_place(const std::string& name, const Array& original) {
  Array array = output(name, original.shape(), original.type_name());
  if (array.memory<std::byte>().size() != original.memory<std::byte>().size()) {
    throw std::invalid_argument(name + " is not laid out as its original is");
  }
  outputs_.back().original = original;
  return array;
}

void Trial::expect(const Array& output, Reference reference, std::optional<std::int64_t> count) {
  const auto found =
      std::ranges::find_if(outputs_, [&](const Output& each) { return each.array.is(output); });
  if (found == outputs_.end()) throw std::logic_error("only an output can be expected");
  found->reference = std::move(reference);
  found->expected = count.value_or(output.size());
}

void Trial::reset() const {
  for (const Output& output : outputs_) {
    if (output.original) {
      std::ranges::copy(output.original->memory<std::byte>(),
                        output.array.memory<std::byte>().begin());
    } else {
      output.array.spoil();
    }
    output.array.send();
  }
}

void Trial::check() const {
  reset();
  call(0);
  for (const Output& output : outputs_) {
    output.array.fetch();
    const auto actual = [&](std::int64_t i) { return output.array.get(i); };
    check_sample(output.expected, actual, output.reference, output.array.tolerance());
  }
  if (other_check) other_check();
}

Trial& Trials::prepare(const Workload& workload) try {
  if (latest_ && latest_->workload().name() == workload.name()) return *latest_;
  return latest_.emplace(workload, device_);
} catch (const std::exception& error) {
  throw std::runtime_error(workload.name() + ": " + error.what());
}

}  // namespace sylvite::bench
