// A recurrence as a form of the scan engine, and stages that follow it, on the engine's own
// schedules.
#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

#include "generators/common/kernel_generator.h"
#include "generators/scan/blocked_scan.h"
#include "generators/scan/scan.h"
#include "jit.h"
#include "scan_recurrence_form.h"
#include "schedules/passes/streams.h"

namespace sylvite::generators {
namespace {

using namespace Halide;

enum class Layout : bool { columns, rows };

constexpr int kSlabs = 2;

struct Size {
  int lanes, steps;
};

using Values = std::function<float(int lane, int step, int slab)>;

// The same a serves every slab.
float h_at(int lane, int step, int slab) {
  float h = initial_at(lane, slab);
  for (int t = 0; t <= step; ++t) h = a_at(lane, t, 0) * h + b_at(lane, t, slab);
  return h;
}
float gated_at(int lane, int step, int slab) {
  return h_at(lane, step, slab) * gate_at(lane, step, slab);
}
float added_at(int lane, int step, int slab) {
  return bias_at(lane, step, slab) + h_at(lane, step, slab);
}

// (lane, step, slab)
Buffer<float> tensor(Layout layout, Size size, const Values& values, int slabs = kSlabs) {
  const std::vector<int> order =
      layout == Layout::rows ? std::vector{1, 0, 2} : std::vector{0, 1, 2};
  Buffer<float> buffer({size.lanes, size.steps, slabs}, order);
  buffer.for_each_element(
      [&](int lane, int step, int slab) { buffer(lane, step, slab) = values(lane, step, slab); });
  return buffer;
}

Buffer<float> broadcast(Buffer<float> buffer, int dimension, int extent) {
  buffer.raw_buffer()->dim[dimension] = {0, extent, 0};
  return buffer;
}

void expect_values(const Buffer<float>& out, const Values& expected) {
  for (int slab = 0; slab < kSlabs; ++slab) {
    for (int lane = 0; lane < out.width(); ++lane) {
      for (int step = 0; step < out.height(); ++step) {
        ASSERT_EQ(out(lane, step, slab), expected(lane, step, slab))
            << "at lane " << lane << " of " << out.width() << ", step " << step << " of "
            << out.height() << ", slab " << slab;
      }
    }
  }
}

std::string name_of(const testing::TestParamInfo<Layout>& layout) {
  return layout.param == Layout::rows ? "rows" : "columns";
}

class CpuScan : public testing::TestWithParam<Layout> {
 protected:
  static constexpr Tile kTile{.rows = 8, .vectors = 2, .lanes = 4};

  // The schedules take whole tiles of lanes, and rows whole tiles of steps. The runtime pads the
  // rest.
  static std::vector<Size> sizes() {
    if (GetParam() == Layout::rows) return {{8, 8}, {40, 24}};
    return {{8, 1}, {8, 7}, {40, 37}};
  }

  void compile(const Follower& follower = {}) {
    const Var lane("lane"), step("step"), slab("slab");
    ScanInputs inputs{Func("elements_given"), b_.height(), Func("initial_given")};
    inputs.elements(lane, step, slab) = {a_(lane, step, slab), b_(lane, step, slab)};
    inputs.initial(lane, slab) = initial_(lane, slab);
    const bool in_rows = GetParam() == Layout::rows;
    if (in_rows) inputs.steps = inputs.steps / kTile.rows * kTile.rows;
    Scan stages = scan(recurrence(Float(32)), inputs, exclusive_, follower);

    pipeline_ = Pipeline(stages.output);
    start_at_zero(a_, b_, gate_, initial_,
                  OutputImageParam(stages.output.output_buffers().front()));
    for (const ImageParam& operand : {a_, b_, gate_}) {
      if (in_rows) lay_out_in_rows(operand);
    }
    (in_rows ? schedule_cpu_rows : schedule_cpu_columns)(
        stages, {.tile = kTile, .task_tiles = 2, .prefetch_distance = 8}, pipeline_);
  }

  // Returns the last h of each scan, as (lane, any step, slab).
  Buffer<float> run(Size size, const std::vector<Buffer<>>& results) {
    a_.set(broadcast(tensor(GetParam(), size, a_at, 1), 2, kSlabs));
    b_.set(tensor(GetParam(), size, b_at));
    initial_.set(Buffer<float>(size.lanes, kSlabs).fill(initial_at));
    const auto field = [&] {
      return broadcast(Buffer<float>(size.lanes, 1, kSlabs), 1, size.steps);
    };
    std::vector<Buffer<>> outputs = {field(), field()};
    outputs.insert(outputs.end(), results.begin(), results.end());
    pipeline_.realize(Realization(outputs), get_host_target().with_feature(Target::LargeBuffers));
    return outputs.front();
  }

  [[nodiscard]] Follower times_gate() const {
    return {{Float(32)}, [gate = gate_](const Follower::Step& at) {
              return Fields{at.values[0] * gate(at.lane, at.step, at.slab)};
            }};
  }

  ImageParam a_{Float(32), 3}, b_{Float(32), 3}, gate_{Float(32), 3}, initial_{Float(32), 2};
  Param<bool> exclusive_{"exclusive", false};
  Pipeline pipeline_;
};

TEST_P(CpuScan, RecurrenceStartsFromItsInitialStateAndLeavesItsLast) {
  compile();
  for (const Size size : sizes()) {
    const Buffer<float> out = tensor(GetParam(), size, bias_at);
    exclusive_.set(false);
    const Buffer<float> last = run(size, {out});
    expect_values(out, h_at);
    expect_values(last, [&](int lane, int, int slab) { return h_at(lane, size.steps - 1, slab); });
    exclusive_.set(true);
    run(size, {out});
    expect_values(out, [](int lane, int step, int slab) { return h_at(lane, step - 1, slab); });
  }
}

TEST_P(CpuScan, GateFollowsIntoAnotherBufferOrItsOwn) {
  compile(times_gate());
  for (const Size size : sizes()) {
    const Buffer<float> gate = tensor(GetParam(), size, gate_at);
    gate_.set(gate);
    for (const Buffer<float>& out : {tensor(GetParam(), size, bias_at), gate}) {
      run(size, {out});
      expect_values(out, gated_at);
    }
  }
}

// The second result is what the first held before, so all must be loaded before any is stored.
TEST_P(CpuScan, UpdateInPlaceFollows) {
  compile({{Float(32), Float(32)}, [](const Follower::Step& at) {
             return Fields{at.stored[0] + at.values[0], at.stored[0]};
           }});
  for (const Size size : sizes()) {
    const Buffer<float> out = tensor(GetParam(), size, bias_at);
    const Buffer<float> old = tensor(GetParam(), size, gate_at);
    run(size, {out, old});
    expect_values(out, added_at);
    expect_values(old, bias_at);
  }
}

// Neither input can be transposed, and the result has a type of its own.
TEST_P(CpuScan, FollowerMayReadInAnyOrder) {
  ImageParam of_step(Float(32), 1);
  compile({{Int(16)}, [&](const Follower::Step& at) {
             const Expr earlier = gate_(at.lane, max(at.step - 1, 0), at.slab);
             return Fields{cast<int16_t>(at.values[0] * earlier + of_step(at.step))};
           }});
  const Size size = sizes().back();
  gate_.set(tensor(GetParam(), size, gate_at));
  of_step.set(Buffer<float>(size.steps).fill([](int step) { return 3.0F * step; }));
  Buffer<float> out = tensor(GetParam(), size, bias_at);
  const auto narrow = Buffer<int16_t>::make_with_shape_of(out);
  run(size, {narrow});
  out.for_each_value([](float& wide, int16_t given) { wide = given; }, narrow);
  expect_values(out, [](int lane, int step, int slab) {
    return h_at(lane, step, slab) * gate_at(lane, std::max(step - 1, 0), slab) + 3.0F * step;
  });
}

INSTANTIATE_TEST_SUITE_P(In, CpuScan, testing::Values(Layout::columns, Layout::rows), name_of);

// A buffer that this missed would still be read rightly, but one element at a time.
TEST(Streams, AreTheBuffersThatAStageWalks) {
  ImageParam plain(Float(32), 2), turned(Float(32), 2), behind(Float(32), 2), of_lane(Float(32), 1);
  const Var lane("lane"), step("step");
  Func inlined("inlined"), stage("stage");
  inlined(step, lane) = turned(step, lane) + behind(lane, step);
  stage(lane, step) =
      plain(lane, step) + inlined(step, lane) + behind(lane, max(step - 1, 0)) + of_lane(lane);

  const std::vector<Stream> streams = streams_read_by(stage);
  ASSERT_EQ(streams.size(), 2);
  EXPECT_EQ(streams[0].buffer.name(), plain.name());
  EXPECT_FALSE(streams[0].is_contiguous());
  EXPECT_EQ(streams[1].buffer.name(), turned.name());
  EXPECT_TRUE(streams[1].is_contiguous());

  inlined.compute_root();
  EXPECT_EQ(streams_read_by(stage).size(), 1);
}

// This is the last pass, with carries from a plain loop. scan_driver_test.cpp runs all three.
class BlockedScanTest : public JitTest {
 protected:
  using Follow = std::function<Consumer(const Func& h)>;

  // With `overwrites_gate`, the output is the gate's own buffer.
  void expect_after(const Follow& follow, const Values& expected, bool overwrites_gate = false) {
    for (const Layout layout : {Layout::columns, Layout::rows}) {
      const Blocking blocking{.lanes = 4,
                              .parts = 8,
                              .part_steps = 4,
                              .steps_adjacent = layout == Layout::rows,
                              .vector_steps = 1};
      Pipeline pipeline = schedule(blocking, follow);
      for (const Size size : {Size{1, 1}, Size{5, 31}, Size{11, 101}}) {
        const auto carry = [&](int lane, int tile, int slab) {
          return h_at(lane, tile * blocking.tile_steps() - 1, slab);
        };
        const Size tiles{size.lanes, (size.steps - 1) / blocking.tile_steps() + 1};
        const Buffer<float> carries = tensor(layout, tiles, carry);
        const Buffer<float> a = broadcast(tensor(layout, size, a_at, 1), 2, kSlabs);
        const Buffer<float> b = tensor(layout, size, b_at), gate = tensor(layout, size, gate_at);
        const Buffer<float> out = overwrites_gate ? gate : tensor(layout, size, bias_at);
        a_.set(in_pieces(a));
        b_.set(in_pieces(b));
        carries_.set(broadcast(in_pieces(carries), 0, 2));
        Buffer<float> pieces = in_pieces(out);
        gate_.set(overwrites_gate ? pieces : in_pieces(gate));
        pipeline.realize(pieces, target());
        pieces.copy_to_host();
        expect_values(out, expected);
      }
    }
  }

  Consumer times_gate(const Func& h) {
    Func out("out");
    out(at_) = h(at_) * gate_(at_);
    return Consumer::of(out);
  }

  std::vector<Var> at_ = {Var("p"), Var("s"), Var("l"), Var("z")};

 private:
  // As (piece, step, lane, slab), in the same memory.
  static Buffer<float> in_pieces(const Buffer<float>& buffer) {
    const halide_dimension_t* const dim = buffer.raw_buffer()->dim;
    const std::array<halide_dimension_t, 4> shape = {{{0, 1, 1}, dim[1], dim[0], dim[2]}};
    Buffer<float> view(buffer.data(), 4, shape.data());
    view.set_host_dirty();
    return view;
  }

  Pipeline schedule(const Blocking& blocking, const Follow& follow) {
    BlockedScan stages = blocked_scan(recurrence(Float(32)), blocking,
                                      {.operands = {a_, b_},
                                       .carries = carries_,
                                       .carried_fields = protocol::kRecurrence.initial_fields,
                                       .exclusive = cast<bool>(0),
                                       .reverse = cast<bool>(0)},
                                      Float(32));
    const Consumer consumer = follow(stages.result);
    OutputImageParam out = consumer.func.output_buffer();
    start_at_zero(a_, b_, gate_, carries_, out);
    allow_any_strides(carries_);
    out.dim(0).set_extent(stages.pieces);
    Pipeline pipeline(consumer.func);
    schedule_cuda(stages, consumer, blocking, pipeline);
    return pipeline;
  }

  ImageParam a_{Float(32), 4}, b_{Float(32), 4}, gate_{Float(32), 4}, carries_{Float(32), 4};
};

TEST_P(BlockedScanTest, RecurrenceRunsOverSeveralTiles) { expect_after(Consumer::of, h_at); }

TEST_P(BlockedScanTest, GateFollows) {
  expect_after([&](const Func& h) { return times_gate(h); }, gated_at);
}

TEST_P(BlockedScanTest, GateFollowsIntoItsOwnBuffer) {
  expect_after([&](const Func& h) { return Consumer::of(times_gate(h).func); }, gated_at, true);
}

TEST_P(BlockedScanTest, UpdateInPlaceFollows) {
  const auto add = [&](const Func& h) {
    Func out("out");
    out(at_) = undef<float>();
    out(at_) += h(at_);
    return Consumer::updating(out, {at_.begin(), at_.end()});
  };
  expect_after(add, added_at);
}

INSTANTIATE_TEST_SUITE_P(On, BlockedScanTest, testing::Values("cuda"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace sylvite::generators
