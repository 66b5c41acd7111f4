#include <memory>
#include <string>

#include "array.h"
#include "table.h"
#include "trial.h"

namespace sylvite::bench {
namespace {

Values values_of(const Table& table) {
  return [&table](std::int64_t i) { return table.value(i / table.width(), i % table.width()); };
}

}  // namespace

Trial pack_table_trial(const Workload& workload, const Device& device) {
  const TableFormat format = format_of(workload);
  const auto weight = std::make_shared<Table>(workload.type_name(), workload.shape("table"));
  const auto packed =
      std::make_shared<Table>(workload.type_name(), workload.shape("table"), format);

  const auto call = [weight, packed, format, &device, weight_view = weight->send_to(device),
                     packed_view = packed->send_to(device)] {
    pack_table(weight_view, format, packed_view, device.context());
  };
  call();
  packed->fetch_from(device);
  // Half a step of a range of at most 2, and a little more for a scale and a bias in f16.
  const double tolerance = 1.05 / ((1 << std::stoi(workload.text("bits"))) - 1);
  check_sample(weight->size(), values_of(*packed), values_of(*weight), tolerance);
  return {call, "elements", weight->size(), weight->bytes() + packed->bytes()};
}

Trial unpack_table_trial(const Workload& workload, const Device& device) {
  const TableFormat format = format_of(workload);
  const auto packed =
      std::make_shared<Table>(workload.type_name(), workload.shape("table"), format);
  const auto weight = std::make_shared<Array>(workload.type_name(), workload.shape("table"));

  const auto call = [packed, weight, format, &device, packed_view = packed->send_to(device),
                     weight_view = weight->send_to(device)] {
    unpack_table(packed_view, format, weight_view, device.context());
  };
  call();
  weight->fetch_from(device);
  weight->check(values_of(*packed));
  return {call, "elements", weight->size(), weight->bytes() + packed->bytes()};
}

}  // namespace sylvite::bench
