// The generators of the kernels that runtime/scan/ drives, on the CPU and on CUDA. An operator
// registers them for its own forms, and lists the kernels in kernels.cmake.
//
// Of each pair, that with `kValues` gives the scan's values, and the other gives only sums. A
// kernel's arguments are the inputs that are declared here, then the operands, then the outputs.
#pragma once

#include <Halide.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "generators/common/kernel_generator.h"
#include "generators/scan/blocked_scan.h"
#include "generators/scan/scan.h"
#include "generators/scan/scan_form.h"

namespace sylvite::generators {

using protocol::ScanJob;

// What the CPU's and CUDA's have in common.
template <class Derived>
class FormGenerator : public KernelGenerator<Derived> {
 public:
  Halide::GeneratorParam<ScanJob> variant{"variant",
                                          ScanJob::columns,
                                          {{"columns", ScanJob::columns},
                                           {"rows", ScanJob::rows},
                                           {"vectors", ScanJob::vectors},
                                           {"totals", ScanJob::totals},
                                           {"carries", ScanJob::carries}}};

 protected:
  void take_form(FormNamed* form_named) {
    form_ = form_named(this->form, this->accumulator());
    parts_ = form_.description->operand_parts;
    if (of_sums()) parts_ = {form_.fields()};
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const std::string name = "operand_" + std::to_string(i);
      operands_.push_back(this->template add_input<Halide::Buffer<>>(name, this->type, 4));
    }
  }

  // Such a kernel's one operand is sums, whose parts are their fields.
  [[nodiscard]] bool of_sums() const {
    return variant == ScanJob::totals || variant == ScanJob::carries;
  }

  // The runtime looks for these kernels only if the form's description says that it has them.
  static void require(bool is_described, const std::string& flag) {
    if (!is_described) throw std::invalid_argument("this kernel's form must set " + flag);
  }

  ScanForm form_{};
  std::vector<int> parts_;  // Of each operand.
  std::vector<Halide::GeneratorInput<Halide::Buffer<>>*> operands_;
};

// Each operand is (lane, step, slab, part). The outputs are as scan.h says, and the runtime leaves
// the initial state in them.
template <FormNamed* kFormNamed, bool kValues>
class ScanGenerator : public FormGenerator<ScanGenerator<kFormNamed, kValues>> {
 public:
  Halide::GeneratorParam<int> prefetch_distance{"prefetch_distance", 0};

  Halide::GeneratorInput<bool> exclusive{"exclusive"};
  Halide::GeneratorInput<int> task_tiles{"task_tiles", 1, 1, 1 << 20};
  Halide::GeneratorOutput<Halide::Func> output{"output", 3};

  void configure() {
    this->take_form(kFormNamed);
    const protocol::ScanDescription& description = *this->form_.description;
    if (in_rows()) this->require(description.has_rows_on_cpu, "has_rows_on_cpu");
    const int results = description.value_parts + (description.never_falls ? 1 : 0);
    const int outputs = kValues ? description.value_fields + results : description.fields();
    if (outputs > protocol::ScanDescription::kMostFieldsAndValueParts) {
      throw std::invalid_argument("this form needs a larger kMostFieldsAndValueParts");
    }
    output.set_type(std::vector<Halide::Type>(outputs, this->type));
  }

  void generate() {
    Scan stages = algorithm();
    output = stages.output;
    start_at_zero(Halide::OutputImageParam(stages.output.output_buffers().front()));
    for (auto* const operand : this->operands_) {
      start_at_zero(*operand);
      if (in_rows()) lay_out_in_rows(Halide::ImageParam(*operand));
    }
    if (this->using_autoscheduler()) return leave_to_autoscheduler(stages);

    // There is one total for about a thousand elements, and one row of them at a time.
    constexpr Tile kScalar{.rows = 1, .vectors = 1, .lanes = 1};
    const ScanSchedule schedule{this->of_sums() ? kScalar : this->tile(), task_tiles,
                                prefetch_distance};
    (in_rows() ? schedule_cpu_rows : schedule_cpu_columns)(stages, schedule, this->get_pipeline());
  }

 private:
  [[nodiscard]] bool in_rows() const { return this->variant == ScanJob::rows; }

  Scan algorithm() {
    const Halide::Var lane("lane"), step("step"), slab("slab");
    Fields element;
    for (std::size_t t = 0; t < this->operands_.size(); ++t) {
      for (int i = 0; i < this->parts_[t]; ++i) {
        element.push_back((*this->operands_[t])(lane, step, slab, i));
      }
    }
    ScanInputs inputs{Halide::Func("whole"), this->operands_.front()->dim(1).extent()};
    inputs.elements(lane, step, slab) = Halide::Tuple(element);
    if (in_rows()) inputs.steps = inputs.steps / this->tile_rows * this->tile_rows;
    const bool never_falls = this->form_.description->never_falls;
    const Follower follower = never_falls ? never_falling(this->type) : Follower{};
    if (kValues) return scan(this->form_, inputs, exclusive, follower);
    return (this->of_sums() ? sums_of_sums : sums_of_elements)(this->form_, inputs);
  }

  void leave_to_autoscheduler(Scan& stages) {
    keep_one_sum_for_each_scan(stages);
    const auto [lanes, steps, slabs] = this->template estimates<3>();
    for (std::size_t t = 0; t < this->operands_.size(); ++t) {
      this->operands_[t]->set_estimates({{0, lanes}, {0, steps}, {0, slabs}, {0, this->parts_[t]}});
    }
    stages.output.set_estimates({{0, lanes}, {0, steps}, {0, slabs}});
    exclusive.set_estimate(false);
    task_tiles.set_estimate(1);
  }
};

// Each buffer is (piece, step, lane, slab), as blocked_scan.h says.
template <FormNamed* kFormNamed, bool kValues>
class BlockedScanGenerator : public FormGenerator<BlockedScanGenerator<kFormNamed, kValues>> {
 public:
  Halide::GeneratorParam<int> part_steps{"part_steps", 16};

  Halide::GeneratorInput<int> carried_fields{"carried_fields"};
  Halide::GeneratorInput<int> walked_tiles{"walked_tiles", 1, 1, INT32_MAX};
  Halide::GeneratorInput<bool> exclusive{"exclusive"};
  Halide::GeneratorInput<bool> reverse{"reverse"};
  Halide::GeneratorInput<Halide::Buffer<void, 4>> carries{"carries"};
  Halide::GeneratorOutput<Halide::Buffer<void, 4>> output{"output"};

  void configure() {
    this->take_form(kFormNamed);
    if (this->type.value().bits() == 16) {
      this->require(this->form_.description->has_16_bits_on_cuda, "has_16_bits_on_cuda");
    }
    carries.set_type(this->accumulator());
    output.set_type(kValues ? this->type : this->accumulator());
  }

  void generate() {
    const bool in_vectors = this->variant == ScanJob::vectors;
    const Blocking blocking{
        .lanes = this->tile_vectors,
        .parts = this->tile_rows / part_steps.value(),
        .part_steps = part_steps,
        .steps_adjacent = this->variant == ScanJob::rows || in_vectors || this->tile_vectors == 1,
        .vector_steps = in_vectors ? 16 / this->type.value().bytes() : 1};
    BlockedInputs inputs{.of_sums = this->of_sums(),
                         .carries = carries,
                         .carried_fields = carried_fields,
                         .exclusive = exclusive,
                         .reverse = reverse};
    if (kValues && protocol::can_walk(this->tile_rows)) inputs.walked_tiles = walked_tiles;
    for (auto* const operand : this->operands_) {
      inputs.operands.push_back(*operand);
      start_at_zero(*operand);
      if (!in_vectors) allow_any_strides(*operand);
    }

    BlockedScan stages = kValues || this->variant == ScanJob::carries
                             ? blocked_scan(this->form_, blocking, inputs, output.type())
                             : totals_of_tiles(this->form_, blocking, inputs);
    output = stages.result;
    output.dim(0).set_extent(stages.pieces);
    start_at_zero(carries, output);
    allow_any_strides(carries);
    if (!in_vectors || !kValues) allow_any_strides(output);
    schedule_cuda(stages, Consumer::of(stages.result), blocking, this->get_pipeline());
  }
};

}  // namespace sylvite::generators

// Registers the four generators for the forms that the FormNamed `forms` gives. They are
// <prefix>scan, <prefix>scan_sums, <prefix>blocked_scan and <prefix>blocked_scan_sums.
#define SYLVITE_REGISTER_SCAN(forms, prefix)                                 \
  namespace {                                                                \
  using CpuValues = sylvite::generators::ScanGenerator<forms, true>;         \
  using CpuSums = sylvite::generators::ScanGenerator<forms, false>;          \
  using CudaValues = sylvite::generators::BlockedScanGenerator<forms, true>; \
  using CudaSums = sylvite::generators::BlockedScanGenerator<forms, false>;  \
  }                                                                          \
  HALIDE_REGISTER_GENERATOR(CpuValues, prefix##scan)                         \
  HALIDE_REGISTER_GENERATOR(CpuSums, prefix##scan_sums)                      \
  HALIDE_REGISTER_GENERATOR(CudaValues, prefix##blocked_scan)                \
  HALIDE_REGISTER_GENERATOR(CudaSums, prefix##blocked_scan_sums)
