#include "schedules/passes/streams.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

namespace sylvite::generators {

using namespace Halide;
using namespace Halide::Internal;

namespace {

constexpr int kNotWalked = -1;

// Halide keeps this constructor for its own subclasses.
struct BufferOf : OutputImageParam {
  explicit BufferOf(const Parameter& buffer)
      : OutputImageParam(buffer, Argument::InputBuffer, Func()) {}
};

bool is_inlined(const Function& function) {
  // A loop level can be read only once it is locked, and the schedule may not have finished.
  LoopLevel copy;
  copy.set(function.schedule().compute_level());
  return function.is_pure() && copy.lock().is_inlined();
}

class FindStreams : public IRGraphVisitor {
 public:
  explicit FindStreams(Function stage) : stage_(std::move(stage)) {
    const Definition& last = stage_.is_pure() ? stage_.definition() : stage_.updates().back();
    at_ = last.args();
    for (const Expr& value : last.values()) search(value);
  }

  std::vector<Stream> found;

 private:
  using IRGraphVisitor::visit;
  void visit(const Call* call) override {
    IRGraphVisitor::visit(call);
    if (call->call_type == Call::Image && call->param.defined()) note(call->param, call->args);
    if (call->call_type != Call::Halide) return;
    if (call->name == stage_.name()) {
      return note(stage_.output_buffers()[call->value_index], call->args);
    }
    const Function callee(call->func);
    if (!is_inlined(callee)) return;
    std::map<std::string, Expr> arguments;
    for (std::size_t d = 0; d < call->args.size(); ++d) arguments[callee.args()[d]] = call->args[d];
    search(substitute(arguments, callee.values()[call->value_index]));
  }

  void search(const Expr& value) {
    // The visitor knows what it has seen by its address, so nothing that it has seen may be freed.
    searched_.push_back(substitute_in_all_lets(value));
    include(Expr(searched_.back()));
  }

  // The one position in `at` that depends on the coordinate, if it is that coordinate itself.
  static int position_of(const Expr& coordinate, const std::vector<Expr>& at) {
    const Variable* const variable = coordinate.as<Variable>();
    if (variable == nullptr) return kNotWalked;
    const auto depends = [&](const Expr& each) { return expr_uses_var(each, variable->name); };
    const auto first = std::ranges::find_if(at, depends);
    if (std::ranges::count_if(at, depends) != 1 || first->as<Variable>() == nullptr) {
      return kNotWalked;
    }
    return static_cast<int>(first - at.begin());
  }

  void note(const Parameter& buffer, const std::vector<Expr>& at) {
    const Stream stream{BufferOf(buffer), position_of(at_[0], at) == kNotWalked
                                              ? kNotWalked
                                              : position_of(at_.at(1), at)};
    const auto earlier = std::ranges::find(found, stream);
    if (earlier == found.end()) {
      found.push_back(stream);
    } else if (earlier->dimension != stream.dimension) {
      earlier->dimension = kNotWalked;
    }
  }

  Function stage_;
  std::vector<Expr> at_;
  std::vector<Expr> searched_;
};

}  // namespace

Expr Stream::stride() const {
  const Expr given = buffer.parameter().stride_constraint(dimension);
  return given.defined() ? given : buffer.dim(dimension).stride();
}

bool Stream::is_contiguous() const { return is_const_one(stride()); }

std::vector<Stream> streams_read_by(const Func& stage) {
  std::vector<Stream> streams = FindStreams(stage.function()).found;
  std::erase_if(streams, [](const Stream& stream) { return stream.dimension == kNotWalked; });
  return streams;
}

}  // namespace sylvite::generators
