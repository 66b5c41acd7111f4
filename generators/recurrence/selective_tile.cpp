#include "generators/recurrence/selective_tile.h"

#include <vector>

#include "protocol/recurrence.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// The recurrence without its rule for zeros: here a decay is 0 only by underflow.
ScanForm decaying(Type type) {
  return {.description = &protocol::kLinearRecurrence,
          .type = type,
          .term = [](const Fields& element) { return element; },
          .plus =
              [](const Fields& sum, const Fields& later) {
                return Fields{later[1] * sum[0] + later[0], later[1] * sum[1]};
              },
          .value = [](const Fields& sum, const Fields&) { return Fields{sum[0]}; }};
}

}  // namespace

SelectiveTile selective_tile(const SelectiveInputs& in, bool gives_output) {
  SelectiveTile s;
  const SelectiveStep step(in, s.channel, s.step, 0, 0);
  s.prepared(s.channel, s.step) = Tuple(step.prepared());
  s.rates(s.channel, s.n) = rate_of(in.a(s.channel, s.n, 0, 0));

  ScanInputs steps{Func("added_and_decay"), in.steps()};
  const FuncRef prepared = s.prepared(s.channel, s.step);
  steps.elements(s.channel, s.step, s.n) = Tuple(exact_mul(prepared[1], in.b(s.step, s.n, 0, 0)),
                                                 decay(prepared[0], s.rates(s.channel, s.n)));
  const Follower nothing{.results = [](const Follower::Step&) { return Fields{}; }};
  const Follower readout{
      .types = {in.type()}, .results = [&](const Follower::Step& at) {
        return Fields{in.c(at.step, at.slab, 0, 0) * at.values[0] + at.stored[0]};
      }};
  s.scan = scan(decaying(in.type()), steps, cast<bool>(0), gives_output ? readout : nothing);
  if (gives_output) {
    s.output(s.channel, s.step) = step.output(s.scan.output(s.channel, s.step, 0)[1]);
  }
  return s;
}

SelectiveTileGradient selective_tile_gradient(const SelectiveInputs& in, const ImageParam& grad_out,
                                              const ImageParam& state, int lanes) {
  using enum SelectiveTileGradient::Sum;
  SelectiveTileGradient s;
  const Expr strips = in.channels() / lanes, own = s.strip * lanes + s.lane;
  s.prepared(s.lane, s.step, s.strip) =
      Tuple(SelectiveStep(in, own, s.step, 0, 0).prepared(grad_out(own, s.step, 0, 0)));
  s.rates(s.lane, s.n, s.strip) = rate_of(in.a(own, s.n, 0, 0));

  // The states are worked out again, for one n at a time.
  const Expr unset = undef(in.type());
  const auto states_at = [&](const Expr& step) { return s.states(s.lane, step, s.n, s.strip); };
  s.onwards = RDom(0, in.steps(), "onwards");
  const FuncRef given = s.prepared(s.lane, s.onwards, s.strip);
  const Expr factor = decay(given[0], s.rates(s.lane, s.n, s.strip));
  states_at(s.step) = Tuple(unset, unset);
  states_at(0) = Tuple(state(own, s.n, 0, 0), unset);
  states_at(s.onwards + 1) = Tuple(
      factor * states_at(s.onwards)[0] + exact_mul(given[1], in.b(s.onwards, s.n, 0, 0)), factor);

  s.backwards = RDom(0, in.steps(), 0, in.states(), 0, strips, "backwards");
  const Expr t = in.steps() - 1 - s.backwards.x, n = s.backwards.y, strip = s.backwards.z;
  s.sums(s.lane, s.step, s.n, s.strip) = Tuple(Fields(kSums, unset));
  const FuncRef later = s.sums(s.lane, min(t + 1, in.steps() - 1), n, strip);
  const FuncRef last_n = s.sums(s.lane, t, max(n - 1, 0), strip);
  const FuncRef last_strip = s.sums(s.lane, t, n, max(strip - 1, 0));
  const FuncRef prepared = s.prepared(s.lane, t, strip), after = s.states(s.lane, t + 1, n, strip);
  const Expr b = in.b(t, n, 0, 0), c = in.c(t, n, 0, 0);
  const Expr of_after = prepared[2] * c + later[kOfState];
  // Inside an `exact_` operation, Halide would miss that `later` has to be read before it is
  // stored.
  const Expr of_before = of_after * after[1];
  const Expr of_exponent = of_before * s.states(s.lane, t, n, strip)[0];
  s.sums(s.lane, t, n, strip) =
      Tuple(of_before, of_exponent * prepared[0] + later[kOfA], c * after[0] + last_n[kReadout],
            of_after * b + last_n[kOfAdded],
            of_exponent * in.a(strip * lanes + s.lane, n, 0, 0) + last_n[kOfSize],
            of_after * prepared[1] + last_strip[kOfB], prepared[2] * after[0] + last_strip[kOfC]);

  const Expr lane = s.channel % lanes, its_strip = s.channel / lanes;
  const FuncRef over_n = s.sums(lane, s.step, in.states() - 1, its_strip);
  s.gradients(s.channel, s.step) =
      Tuple(SelectiveStep(in, s.channel, s.step, 0, 0)
                .gradients(grad_out(s.channel, s.step, 0, 0),
                           fields_at(s.prepared(lane, s.step, its_strip)),
                           {over_n[kReadout], over_n[kOfAdded], over_n[kOfSize]}));

  s.each_lane = RDom(0, lanes, "each_lane");
  const FuncRef over_strips = s.sums(s.each_lane, s.step, s.n, strips - 1);
  s.across_lanes(s.step, s.n) += Tuple(over_strips[kOfB], over_strips[kOfC]);
  s.of_b_and_c(s.step, s.n) = s.across_lanes(s.step, s.n);
  return s;
}

namespace {

template <bool kGivesOutput>
class TileGenerator : public SelectiveGenerator<TileGenerator<kGivesOutput>> {
 public:
  GeneratorOutput<Func> sums{"sums", 3};

  void configure() {
    this->set_input_types();
    sums.set_type(std::vector<Type>(kGivesOutput ? 2 : 1, this->type));
    if (kGivesOutput) output_ = this->template add_output<Buffer<>>("output", this->type, 2);
  }

  void generate() {
    SelectiveTile stages = selective_tile(this->inputs(), kGivesOutput);
    sums = stages.scan.output;
    this->lay_out(stages.scan.output.output_buffers().front());
    if (kGivesOutput) {
      *output_ = stages.output;
      this->lay_out(*output_);
    }
    schedule_cpu(stages, this->tile());
  }

 private:
  GeneratorOutput<Buffer<>>* output_ = nullptr;
};

class TileGradientGenerator : public SelectiveGenerator<TileGradientGenerator> {
 public:
  Array grad_out{"grad_out"}, state{"state"};
  Output<Func> sums{"sums", 4}, gradients{"gradients", 2}, of_b_and_c{"of_b_and_c", 2};

  void configure() {
    set_input_types();
    grad_out.set_type(type);
    state.set_type(type);
    sums.set_type(std::vector<Type>(SelectiveTileGradient::kSums, type));
    gradients.set_type(std::vector<Type>(4, type));
    of_b_and_c.set_type(std::vector<Type>(2, type));
  }

  void generate() {
    SelectiveTileGradient stages =
        selective_tile_gradient(inputs(), grad_out, state, tile().columns());
    sums = stages.sums;
    gradients = stages.gradients;
    of_b_and_c = stages.of_b_and_c;
    lay_out(grad_out);
    lay_out(state);
    for (const Func& each : {stages.sums, stages.gradients, stages.of_b_and_c}) {
      lay_out(each.output_buffers().front());
    }
    schedule_cpu(stages, tile());
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::TileGenerator<true>, selective_tile)
HALIDE_REGISTER_GENERATOR(sylvite::generators::TileGenerator<false>, selective_tile_states)
HALIDE_REGISTER_GENERATOR(sylvite::generators::TileGradientGenerator, selective_tile_gradient)
