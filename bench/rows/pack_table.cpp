// The workloads of pack_table and unpack_table.
#include <string>

#include "bag/table.h"
#include "trial/trial.h"

namespace sylvite::bench {
namespace {

void define_pack(Trial& trial) {
  const TableFormat format = format_of(trial.workload());
  const Array weight = trial.input("weight", trial.workload().shape("table"));
  const Table packed = Table::output(trial, "packed", weight.shape(), format);

  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    pack_table(weight.view(), format, packed.view(), context);
  };
  // Half a step of a range of at most 2, and a little more for a scale and a bias in f16.
  const double tolerance = 1.05 / ((1 << std::stoi(trial.workload().text("bits"))) - 1);
  trial.other_check = [=] {
    const auto decoded = [&](std::int64_t i) { return packed.value(i); };
    check_sample(weight.size(), decoded, [&](std::int64_t i) { return weight.get(i); }, tolerance);
  };
  trial.work = {"elements", weight.size(), weight.bytes() + packed.bytes()};
}

void define_unpack(Trial& trial) {
  const TableFormat format = format_of(trial.workload());
  const Shape shape = trial.workload().shape("table");
  const Table packed = Table::input(trial, "packed", shape, format);
  const Array weight = trial.output("weight", shape);

  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    unpack_table(packed.view(), format, weight.view(), context);
  };
  trial.expect(weight, [=](std::int64_t i) { return packed.value(i); });
  trial.work = {"elements", weight.size(), weight.bytes() + packed.bytes()};
}

const Definition kPack("pack_table", define_pack);
const Definition kUnpack("unpack_table", define_unpack);

}  // namespace
}  // namespace sylvite::bench
