#include "trial.h"

#include <exception>
#include <map>
#include <stdexcept>

namespace sylvite::bench {

const Trial& Trials::prepare(const Workload& workload) {
  static const std::map<std::string, decltype(&matmul_trial)> kMakers = {
      {"embedding_bag", embedding_bag_trial},
      {"embedding_bag_tables", embedding_bag_tables_trial},
      {"embedding_bag_backward", embedding_bag_backward_trial},
      {"embedding_renorm", embedding_renorm_trial},
      {"pack_table", pack_table_trial},
      {"unpack_table", unpack_table_trial},
      {"logcumsumexp", logcumsumexp_trial},
      {"logcumsumexp_backward", logcumsumexp_backward_trial},
      {"matmul", matmul_trial},
      {"matmul_backward", matmul_backward_trial}};
  if (latest_.call && workload.name() == latest_name_) return latest_;
  latest_ = {};
  latest_name_ = workload.name();
  try {
    latest_ = kMakers.at(workload.operator_name())(workload, device_);
    if (latest_.checked_result) latest_.checked_result();
  } catch (const std::exception& error) {
    throw std::runtime_error(workload.name() + ": " + error.what());
  }
  return latest_;
}

}  // namespace sylvite::bench
