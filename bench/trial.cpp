#include "trial.h"

#include <exception>
#include <map>
#include <stdexcept>

namespace sylvite::bench {

const Trial& Trials::prepare(const Workload& workload) {
  static const std::map<std::string, decltype(&matmul_trial)> kMakers = {
      {"embedding_bag", embedding_bag_trial},
      {"logcumsumexp", logcumsumexp_trial},
      {"matmul", matmul_trial}};
  if (latest_.call && workload.name() == latest_name_) return latest_;
  latest_ = {};
  latest_name_ = workload.name();
  try {
    latest_ = kMakers.at(workload.operator_name())(workload, device_);
  } catch (const std::exception& error) {
    throw std::runtime_error(workload.name() + ": " + error.what());
  }
  return latest_;
}

}  // namespace sylvite::bench
