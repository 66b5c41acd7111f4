// linear on the CPU, with a weight in panels. A task takes a block of rows and some columns through
// every slice of the sum. The slices depend on K alone, so a row's bits do not depend on its batch.
#include <algorithm>
#include <array>

#include "runtime/dispatch/kernel.h"
#include "runtime/linear/linear.h"
#include "runtime/linear/row_codes.h"
#include "tables/linear.h"

namespace sylvite::runtime {

namespace {

using enum LinearPlan::Part;
using protocol::kMostLinearRows, protocol::kPanelColumns, protocol::kStripColumns,
    protocol::LinearForm;
using LinearKernel = decltype(linear_kernels)::value_type;

// A slice of one strip, and of the next, then stays in the second-level cache beside a block's
// rows. No int8 sum of this length can wrap.
constexpr std::int64_t kMostSteps = 512;
constexpr std::int64_t kMostColumns = 2048;  // In a task.

// Stands in for whatever a kernel is to add and the call lacks, and for buffers that it will not
// read.
alignas(64) std::array<double, kMostColumns> zeros;
Elements zeros_as(DType type) { return {reinterpret_cast<std::byte*>(zeros.data()), type}; }

LinearForm form_for(WeightFormat format, Isa isa) {
  if (format == WeightFormat::floats) return LinearForm::plain;
  if (format == WeightFormat::bf16) {
    return has_bf16_dots(isa) ? LinearForm::bf16_pairs : LinearForm::bf16_halves;
  }
  return takes_int8_in_fours(isa) ? LinearForm::int8_quads : LinearForm::int8_halves;
}

// In which a kernel takes the input, and a member of the weight's words.
struct OperandTypes {
  DType input, member;
};
OperandTypes operand_types(const LinearKernel& kernel) {
  // In the order of the forms. Kernels take bf16 as uint16, so it serves for that too.
  return std::array<OperandTypes, 5>{
      {{kernel.input, kernel.input}, {f32, u32}, {bf16, bf16}, {i16, bf16}, {i8, u8}}}
      .at(static_cast<int>(kernel.form));
}

// One task. Its plan has one loop of rows.
class Block {
 public:
  Block(Worker& worker, const LinearKernel& kernel, const LinearPlan& plan,
        const PackedWeight& weight, std::int64_t first_column)
      : worker_(worker),
        kernel_(kernel),
        types_(operand_types(kernel)),
        plan_(plan),
        weight_(weight),
        first_column_(first_column) {}

  void run() {
    std::array<std::optional<StandIn>, kParts> stand_ins;
    for (const auto t : {kInput, kSums, kBias, kResidual, kOutput}) {
      if (!needs_copy(t)) continue;
      plan_.stage(stand_ins[t], worker_, t,
                  t == kOutput ? StandIn::For::output : StandIn::For::input);
    }
    const std::int64_t steps = weight_.steps();
    if (protocol::is_int8(kernel_.form) && steps > 0) {
      codes_.emplace(worker_, plan_.tensors[kInput], rows_of(kInput), weight_.depth);
    }
    const std::int64_t slices = std::max<std::int64_t>(ceil_div(steps, kMostSteps), 1);
    for (std::int64_t i = 0; i < slices; ++i) {
      multiply_slice(steps * i / slices, steps * (i + 1) / slices);
    }
    if (stand_ins[kOutput]) stand_ins[kOutput]->write_back(worker_);
  }

 private:
  [[nodiscard]] bool needs_copy(LinearPlan::Part t) const {
    const Loop<kParts>& inner = t == kInput ? plan_.depth : plan_.columns;
    if (!plan_.has(t) || inner.extent == 0) return false;
    if (t == kInput && weight_.format == WeightFormat::bf16) return false;  // Rounding copies it.
    return plan_.tensors[t].type.bits == 16 || (inner.extent > 1 && inner.strides[t] != 1);
  }

  [[nodiscard]] Axis rows_of(LinearPlan::Part t) const {
    return {plan_.rows[0].extent, plan_.rows[0].strides[t]};
  }

  void multiply_slice(std::int64_t first_step, std::int64_t end_step) {
    const std::int64_t rows = plan_.rows[0].extent;
    const std::int64_t begin = first_step * weight_.terms_in_word();
    const std::int64_t whole = (end_step - first_step) * weight_.terms_in_word();
    const std::int64_t count = std::min(whole, weight_.depth - begin);
    const std::int64_t padded = round_up(count, protocol::kCodeRun);
    const bool is_plain = kernel_.form == LinearForm::plain;
    const Lease terms(worker_.scratch, types_.input, is_plain ? 0 : rows * padded);

    KernelBuffer a(zeros_as(types_.input), {{1, 1}, {rows, 0}});
    if (count > 0 && is_plain) {
      a.describe(plan_.tensors[kInput] + begin, {{count, 1}, rows_of(kInput)});
    } else if (count > 0) {
      codes_ ? codes_->write(worker_, begin, count, terms, 0) : round_input(begin, count, terms);
      a.describe(terms, {{whole, 1}, {rows, padded}});
    }
    // A few last columns are faster in a call of their own.
    const std::int64_t columns = plan_.columns.extent, rest = columns % kStripColumns;
    const std::int64_t cut = rest <= protocol::kMostNarrowColumns ? columns - rest : columns;
    if (cut > 0) run_kernel(a, first_step, end_step, 0, cut);
    if (cut < columns) run_kernel(a, first_step, end_step, cut, rest);
  }

  // To bf16, and for a kernel without such products back to f32.
  void round_input(std::int64_t begin, std::int64_t count, Elements terms) const {
    const std::int64_t rows = plan_.rows[0].extent, padded = round_up(count, protocol::kCodeRun);
    const Lease narrow(worker_.scratch, bf16, terms.type == bf16 ? 0 : rows * padded);
    const Elements rounded = terms.type == bf16 ? terms : Elements(narrow);
    const std::int64_t whole = round_up(count, 2);
    for (std::int64_t row = 0; count < whole && row < rows; ++row) {
      rounded.as<std::uint16_t>()[row * padded + count] = 0;
    }
    convert(worker_, plan_.tensors[kInput] + plan_.depth.at(begin)[kInput], rounded,
            {{count, {plan_.depth.strides[kInput], 1}}, {rows, {rows_of(kInput).stride, padded}}});
    if (terms.type != bf16)
      convert(worker_, rounded, terms, {{whole, {1, 1}}, {rows, {padded, padded}}});
  }

  void run_kernel(halide_buffer_t* a, std::int64_t first_step, std::int64_t end_step,
                  std::int64_t first, std::int64_t columns) {
    const std::int64_t rows = plan_.rows[0].extent, steps = end_step - first_step;
    const bool is_last = end_step == weight_.steps();
    const auto matrix = [&](LinearPlan::Part t, bool applies) {
      if (applies && plan_.has(t))
        return KernelBuffer(plan_.tensors[t] + first, {{columns, 1}, rows_of(t)});
      return KernelBuffer(zeros_as(kernel_.input), {{columns, 1}, {rows, 0}});
    };
    const auto numbers = [](void* data, DType type, std::int64_t count) {
      return KernelBuffer(
          {data != nullptr ? static_cast<std::byte*>(data) : zeros_as(type).data, type},
          {{count, 1}});
    };

    const std::int64_t column = first_column_ + first, group = protocol::group_size(kernel_.form);
    const Elements panels =
        steps == 0 ? zeros_as(types_.member)
                   : Elements{weight_.first_panel + column / kPanelColumns * weight_.panel_bytes() +
                                  first_step * weight_.step_bytes(),
                              types_.member};
    const bool adds_bias = is_last && plan_.has(kBias);
    worker_.run(
        kernel_.run, a,
        KernelBuffer(panels,
                     {{group, 1},
                      {kPanelColumns, group},
                      {std::max<std::int64_t>(steps, 1), kPanelColumns * group},
                      {ceil_div(columns, kPanelColumns), weight_.steps() * kPanelColumns * group}}),
        steps, numbers(codes_ ? codes_->scales.data() : nullptr, f32, rows),
        numbers(codes_ ? codes_->excess.data() : nullptr, i32, rows),
        numbers(codes_ ? weight_.scales + column : nullptr, f32, columns),
        matrix(first_step == 0 ? kSums : kOutput, true),
        numbers(adds_bias ? (plan_.tensors[kBias] + first).data : nullptr, kernel_.input, columns),
        static_cast<int>(is_last ? plan_.activation : protocol::Activation::none),
        matrix(kResidual, is_last), matrix(kOutput, true));
  }

  Worker& worker_;
  const LinearKernel& kernel_;
  OperandTypes types_;
  LinearPlan plan_;
  const PackedWeight& weight_;
  std::int64_t first_column_;
  std::optional<RowCodes> codes_;
};

struct Cuts {
  std::int64_t rows_in_block, blocks, column_parts;
};

// Cutting rows reads the weight again, and cutting columns prepares the input again. So threads
// share the rows if each gets enough to repay that, and otherwise the columns.
Cuts choose_cuts(std::int64_t rows, std::int64_t others, std::int64_t strips, double nanoseconds,
                 int threads, int tile_rows) {
  constexpr std::int64_t kFewestRows = 48, kMostTasksPerThread = 8;
  constexpr double kLongTask = 200'000;
  std::int64_t blocks = ceil_div(rows, kMostLinearRows / tile_rows * tile_rows);
  if (others == 1 && rows >= (strips >= threads ? kFewestRows : tile_rows) * threads) {
    blocks = round_up(blocks, threads);
  }
  const std::int64_t size = round_up(ceil_div(rows, blocks), tile_rows);
  blocks = ceil_div(rows, size);

  // Several tasks for each thread even out their speeds.
  const auto each = static_cast<std::int64_t>(nanoseconds / threads / kLongTask);
  const std::int64_t wanted =
      threads == 1 ? 1 : threads * std::clamp<std::int64_t>(each, 1, kMostTasksPerThread);
  const std::int64_t parts =
      std::max(ceil_div(wanted, blocks * others), ceil_div(strips * kStripColumns, kMostColumns));
  return {size, blocks, std::min(parts, strips)};
}

}  // namespace

const char* linear_packed(Worker& leader, LinearPlan plan, const PackedWeight& weight) {
  const LinearKernel& kernel = find_kernel(
      linear_kernels, leader.target,
      {.form = form_for(weight.format, leader.target.isa), .input = weight.word_type()});
  const Loop<kParts> rows = take_longest(plan.rows);
  const std::int64_t others = iterations(plan.rows);
  const std::int64_t strips = ceil_div(plan.columns.extent, kStripColumns);
  // A few rows take as long as it takes to fetch the weight.
  const double nanoseconds = static_cast<double>(others * std::max<std::int64_t>(rows.extent, 5)) *
                             static_cast<double>(weight.panels() * (weight.steps() + 8)) * 0.16;
  leader.expect_work(nanoseconds);
  const Cuts cuts =
      choose_cuts(rows.extent, others, strips, nanoseconds, leader.threads(), kernel.tile_rows);

  leader.parallel_for(
      others * cuts.blocks * cuts.column_parts, [&](Worker& worker, std::int64_t i) {
        const std::int64_t part = i / cuts.blocks % cuts.column_parts;
        const std::int64_t row = i % cuts.blocks * cuts.rows_in_block;
        const std::int64_t first = strips * part / cuts.column_parts * kStripColumns;
        const std::int64_t end = strips * (part + 1) / cuts.column_parts * kStripColumns;
        LinearPlan block = plan;
        block.advance(offsets_at(plan.rows, i / cuts.blocks / cuts.column_parts));
        block.advance(rows.at(row));
        block.advance(plan.columns.at(first));
        block.rows = {{std::min(cuts.rows_in_block, rows.extent - row), rows.strides}};
        block.columns.extent = std::min(end, plan.columns.extent) - first;
        Block(worker, kernel, block, weight, first).run();
      });
  return kernel.name;
}

}  // namespace sylvite::runtime
