#include "generators/recurrence/selective_chunks.h"

#include <cstdint>
#include <string>
#include <vector>

#include "generators/common/maths.h"
#include "protocol/recurrence.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class Chunks {
 public:
  Chunks(const SelectiveInputs& inputs, int chunk_steps, const ImageParam& grad_out = {})
      : in_(inputs), grad_out_(grad_out), chunks_((inputs.steps() - 1) / chunk_steps + 1) {
    s.chunk_steps = chunk_steps;
    prepare();
    walk_onwards();
  }

  void give_output() {
    const RDom n(0, in_.states(), "each_n");
    const Func states = run_onwards(s.for_over_n);
    at(s.over_n, {s.step, s.channel, s.chunk}) +=
        b_and_c(s.step, n, s.chunk)[1] * at(states, {s.step + 1, s.channel, n, s.chunk})[0];
    at(s.result, {s.channel, s.time}) = step_at(s.time).output(over_n()[0]);
  }

  void give_gradients() {
    walk_back();
    sum_over_n();
    sum_over_channels();
  }

  SelectiveChunks s;

 private:
  // What one step of one state gives to the gradients.
  struct Shares {
    Expr state, of_state, of_exponent;
  };

  void prepare() {
    const Expr time = s.chunk * s.chunk_steps + s.step, last = min(time, in_.steps() - 1);
    const auto padded = [&](Fields fields) {
      for (Expr& field : fields) field = select(time < in_.steps(), field, zero());
      return Tuple(fields);
    };
    const Expr grad = grad_out_.defined() ? grad_out_(s.channel, last, s.group, s.sample) : Expr();
    at(s.prepared, {s.channel, s.step, s.chunk}) = padded(step_at(last).prepared(grad));
    b_and_c(s.step, s.n, s.chunk) =
        padded({in_.b(last, s.n, s.group, s.sample), in_.c(last, s.n, s.group, s.sample)});
  }

  // A chunk's total is the sum of its steps' sizes, and the state that they give from 0.
  void walk_onwards() {
    const RDom t(0, s.chunk_steps, "each_step"), k(0, chunks_, "each_chunk");
    FuncRef total = at(s.start_total, {s.channel, s.n, s.chunk});
    total = Tuple(zero(), zero());
    total = Tuple(total[0] + prepared(t)[0], decay_at(t) * total[1] + added_at(t));

    const auto start = [&](const Expr& chunk) { return at(s.starts, {s.channel, s.n, chunk}); };
    const FuncRef passed = at(s.start_total, {s.channel, s.n, k});
    start(s.chunk) = undef(in_.type());
    start(k + 1) = decay(passed[0], rate()) * start(k) + passed[1];
  }

  // A chunk's total is found from its first step on, with nothing stored for each. The state's
  // derivative by A is carried beside the state, and both meet each step's gradient as it comes.
  void walk_back() {
    enum Field : std::uint8_t { kLeft, kState, kByA, kOfStart, kOfA };
    const RDom t(0, s.chunk_steps, "each_step"), k(0, chunks_, "each_chunk");
    FuncRef total = at(s.end_total, {s.channel, s.n, s.chunk});
    total = Tuple(constant(in_.type(), 1), at(s.starts, {s.channel, s.n, s.chunk}), zero(), zero(),
                  zero());
    const Expr left = decay_at(t) * total[kLeft];
    const Expr by_a = decay_at(t) * (prepared(t)[0] * total[kState] + total[kByA]);
    total = Tuple(left, decay_at(t) * total[kState] + added_at(t), by_a,
                  read_out_at(t) * left + total[kOfStart], read_out_at(t) * by_a + total[kOfA]);

    const auto end = [&](const Expr& chunk) { return at(s.ends, {s.channel, s.n, chunk}); };
    const FuncRef passed = at(s.end_total, {s.channel, s.n, chunks_ - 1 - k});
    end(s.chunk) = Tuple(undef(in_.type()), undef(in_.type()));
    end(k + 1) = Tuple(passed[kLeft] * end(k)[0] + passed[kOfStart],
                       end(k)[1] + (passed[kByA] * end(k)[0] + passed[kOfA]));
  }

  void sum_over_n() {
    const RDom n(0, in_.states(), "each_n");
    const Shares shares = shares_at(s.for_over_n, s.channel, n);
    const FuncRef given = b_and_c(s.step, n, s.chunk);
    at(s.over_n, {s.step, s.channel, s.chunk}) +=
        Tuple(given[1] * shares.state, given[0] * shares.of_state,
              in_.a(s.channel, n, s.group, 0) * shares.of_exponent);
    const Fields sums = over_n();
    const Expr step = s.time % s.chunk_steps, chunk = s.time / s.chunk_steps;
    at(s.result, {s.channel, s.time}) = Tuple(step_at(s.time).gradients(
        grad_out_(s.channel, s.time, s.group, s.sample),
        fields_at(at(s.prepared, {s.channel, step, chunk})), {sums[0], sums[1], sums[2]}));
  }

  void sum_over_channels() {
    const RDom in_band(0, min(in_.channels(), protocol::kChannelsInBand), "each_channel");
    const Expr wanted = s.band * protocol::kChannelsInBand + in_band;
    const Expr channel = min(wanted, in_.channels() - 1);
    const Shares shares = shares_at(s.for_over_channels, channel, s.n);
    const FuncRef given = at(s.prepared, {channel, s.step, s.chunk});
    const auto if_there = [&](const Expr& x) { return select(wanted < in_.channels(), x, zero()); };
    at(s.over_channels, {s.step, s.n, s.chunk, s.band}) +=
        Tuple(if_there(given[1] * shares.of_state), if_there(given[2] * shares.state));
    at(s.of_b_and_c, {s.time, s.n, s.band}) =
        at(s.over_channels, {s.time % s.chunk_steps, s.n, s.time / s.chunk_steps, s.band});
  }

  // The state before each step of a chunk, and the decay that led to it.
  Func run_onwards(SelectiveChunks::InChunk& stages) {
    const Func states = stages.emplace_back("states");
    const RDom t(0, s.chunk_steps, "each_step");
    own(states, s.step) = Tuple(undef(in_.type()), undef(in_.type()));
    own(states, 0) = Tuple(at(s.starts, {s.channel, s.n, s.chunk}), zero());
    own(states, t + 1) = Tuple(decay_at(t) * own(states, t)[0] + added_at(t), decay_at(t));
    return states;
  }

  // The gradient of the state before each step, and of the one after it.
  Func run_back(SelectiveChunks::InChunk& stages, const Func& states) {
    const Func gradients = stages.emplace_back("of_states");
    const RDom back(0, s.chunk_steps, "each_step");
    const Expr t = s.chunk_steps - 1 - back;
    own(gradients, s.step) = Tuple(undef(in_.type()), undef(in_.type()));
    own(gradients, s.chunk_steps) =
        Tuple(at(s.ends, {s.channel, s.n, chunks_ - 1 - s.chunk})[0], zero());
    const Expr of_after = own(gradients, t + 1)[0] + read_out_at(t);
    own(gradients, t) = Tuple(of_after * own(states, t + 1)[1], of_after);
    return gradients;
  }

  Shares shares_at(SelectiveChunks::InChunk& stages, const Expr& channel, const Expr& n) {
    const Func states = run_onwards(stages), gradients = run_back(stages, states);
    const auto read = [&](const Func& stage, const Expr& step) {
      return at(stage, {step, channel, n, s.chunk});
    };
    return {.state = read(states, s.step + 1)[0],
            .of_state = read(gradients, s.step)[1],
            .of_exponent = read(gradients, s.step)[0] * read(states, s.step)[0]};
  }

  [[nodiscard]] FuncRef at(const Func& stage, std::vector<Expr> place) const {
    place.insert(place.end(), {s.group, s.sample});
    return stage(place);
  }
  [[nodiscard]] FuncRef own(const Func& stage, const Expr& step) const {
    return at(stage, {step, s.channel, s.n, s.chunk});
  }
  [[nodiscard]] FuncRef b_and_c(const Expr& step, const Expr& n, const Expr& chunk) const {
    return at(s.b_and_c, {step, n, chunk});
  }
  [[nodiscard]] FuncRef prepared(const Expr& step) const {
    return at(s.prepared, {s.channel, step, s.chunk});
  }
  [[nodiscard]] Fields over_n() const {
    return fields_at(at(s.over_n, {s.time % s.chunk_steps, s.channel, s.time / s.chunk_steps}));
  }
  [[nodiscard]] SelectiveStep step_at(const Expr& time) const {
    return {in_, s.channel, time, s.group, s.sample};
  }
  [[nodiscard]] Expr zero() const { return constant(in_.type(), 0); }
  [[nodiscard]] Expr rate() const { return rate_of(in_.a(s.channel, s.n, s.group, 0)); }
  [[nodiscard]] Expr decay_at(const Expr& t) const { return decay(prepared(t)[0], rate()); }
  [[nodiscard]] Expr added_at(const Expr& t) const {
    return prepared(t)[1] * b_and_c(t, s.n, s.chunk)[0];
  }
  // What the step's own output adds to its state's gradient.
  [[nodiscard]] Expr read_out_at(const Expr& t) const {
    return prepared(t)[2] * b_and_c(t, s.n, s.chunk)[1];
  }

  const SelectiveInputs& in_;
  ImageParam grad_out_;
  Expr chunks_;
};

}  // namespace

SelectiveChunks selective_chunk_states(const SelectiveInputs& inputs, int chunk_steps) {
  return Chunks(inputs, chunk_steps).s;
}

SelectiveChunks selective_chunk_output(const SelectiveInputs& inputs, int chunk_steps) {
  Chunks chunks(inputs, chunk_steps);
  chunks.give_output();
  return chunks.s;
}

SelectiveChunks selective_chunk_gradient(const SelectiveInputs& inputs, int chunk_steps,
                                         const ImageParam& grad_out) {
  Chunks chunks(inputs, chunk_steps, grad_out);
  chunks.give_gradients();
  return chunks.s;
}

namespace {

enum class Gives : std::uint8_t { states, output, gradients };

// The outputs are the stages in the device's memory, in the order of SelectiveChunks.
template <Gives kGives>
class ChunksGenerator : public SelectiveGenerator<ChunksGenerator<kGives>> {
 public:
  void configure() {
    this->set_input_types();
    if (kIsGradient) grad_out_ = this->template add_input<Buffer<>>("grad_out", this->type, 4);
    declare("prepared", &SelectiveChunks::prepared, kIsGradient ? 3 : 2, 5);
    declare("b_and_c", &SelectiveChunks::b_and_c, 2, 5);
    declare("starts", &SelectiveChunks::starts, 1, 5);
    if (kIsGradient) declare("ends", &SelectiveChunks::ends, 2, 5);
    if (kGives != Gives::states)
      declare("result", &SelectiveChunks::result, kIsGradient ? 4 : 1, 4);
    if (kIsGradient) declare("of_b_and_c", &SelectiveChunks::of_b_and_c, 2, 5);
  }

  void generate() {
    SelectiveChunks stages = algorithm();
    for (const auto& [output, stage] : outputs_) {
      *output = stages.*stage;
      start_at_zero(OutputImageParam((stages.*stage).output_buffers().front()));
    }
    for (const Func& users : {stages.result, stages.of_b_and_c}) {
      if (!users.defined()) continue;
      for (OutputImageParam buffer : users.output_buffers()) allow_any_strides(buffer);
    }
    schedule_cuda(stages);
  }

 private:
  static constexpr bool kIsGradient = kGives == Gives::gradients;
  struct Declared {
    GeneratorOutput<Func>* output;
    Func SelectiveChunks::* stage;
  };

  void declare(const std::string& name, Func SelectiveChunks::* stage, int fields, int dimensions) {
    const std::vector<Type> types(fields, this->type);
    outputs_.push_back({this->template add_output<Func>(name, types, dimensions), stage});
  }

  SelectiveChunks algorithm() {
    const SelectiveInputs inputs = this->inputs();
    if (kGives == Gives::states) return selective_chunk_states(inputs, this->tile_rows);
    if (kGives == Gives::output) return selective_chunk_output(inputs, this->tile_rows);
    this->lay_out(*grad_out_);
    return selective_chunk_gradient(inputs, this->tile_rows, *grad_out_);
  }

  GeneratorInput<Buffer<>>* grad_out_ = nullptr;
  std::vector<Declared> outputs_;
};

using ChunkStates = ChunksGenerator<Gives::states>;
using ChunkOutput = ChunksGenerator<Gives::output>;
using ChunkGradient = ChunksGenerator<Gives::gradients>;

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::ChunkStates, selective_chunk_states)
HALIDE_REGISTER_GENERATOR(sylvite::generators::ChunkOutput, selective_chunk_output)
HALIDE_REGISTER_GENERATOR(sylvite::generators::ChunkGradient, selective_chunk_gradient)
