#include "support/backend.h"

#include <stdexcept>

namespace sylvite_test {
namespace {

sylvite_status create(const Backend& backend, sylvite_context_options options,
                      std::shared_ptr<sylvite_context>& owner) {
  options.struct_size = sizeof options;
  options.isa = backend.isa;
  sylvite_context* context = nullptr;
  const sylvite_status status = sylvite_context_create(&options, &context);
  if (status == SYLVITE_OK) owner.reset(context, sylvite_context_destroy);
  return status;
}

}  // namespace

std::optional<std::string> why_unavailable(const Backend& backend) {
  std::shared_ptr<sylvite_context> trial;
  if (create(backend, {.threads = 1}, trial) == SYLVITE_UNSUPPORTED) return sylvite_last_error();
  return std::nullopt;
}

Context::Context(const Backend& backend, const sylvite_context_options& options) {
  if (create(backend, options, context_) != SYLVITE_OK) {
    throw std::runtime_error(sylvite_last_error());
  }
}

}  // namespace sylvite_test
