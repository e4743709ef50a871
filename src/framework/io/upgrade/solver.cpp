// Upgrades old solvers, which give their type as an enum and may have old nets inside them.
#include <glog/logging.h>

#include <array>
#include <utility>

#include "framework/io/upgrade/upgrades.hpp"

namespace framework {
namespace {

void UpgradeType(SolverDefinition& solver) {
  caffe::SolverParameter& param = solver.param;
  if (!param.has_solver_type()) return;
  if (param.has_type()) {
    throw Error(solver.origin.Field("solver_type"), "solver_type and type are both given; keep only type");
  }
  constexpr std::array kNames = {"SGD", "Nesterov", "AdaGrad", "RMSProp", "AdaDelta", "Adam"};  // In the enum's order.
  param.set_type(kNames.at(param.solver_type()));
  param.clear_solver_type();
  solver.origin.SetEntries("type", solver.origin.Entries("solver_type"));
}

// TSN's list has a GPU for each of the processes that mpirun starts. A single process takes the first.
void TakeFirstDevice(SolverDefinition& solver) {
  caffe::SolverParameter& param = solver.param;
  if (param.device_ids().empty()) return;
  LOG_IF(WARNING, param.device_ids_size() > 1)
      << Error(solver.origin.Field("device_ids"),
               Text("device_id lists ", param.device_ids_size(), " GPUs, and one process uses the first; to train on ",
                    "all, name them in --gpu or use mpirun"))
             .what();
  param.set_device_id(param.device_ids(0));
  param.clear_device_ids();
}

void UpgradeNets(const std::vector<caffe::NetParameter*>& nets, const std::string& field, Origin& origin) {
  std::vector<Origin> origins = EntryOrigins(origin, field, static_cast<int>(nets.size()));
  for (std::size_t i = 0; i < nets.size(); ++i) {
    NetDefinition net{std::move(*nets[i]), std::move(origins[i])};
    Upgrade(net);
    *nets[i] = std::move(net.param);
    origins[i] = std::move(net.origin);
  }
  origin.SetEntries(field, std::move(origins));
}

}  // namespace

void Upgrade(SolverDefinition& solver) {
  UpgradeType(solver);
  TakeFirstDevice(solver);
  caffe::SolverParameter& param = solver.param;
  if (param.has_net_param()) UpgradeNets({param.mutable_net_param()}, "net_param", solver.origin);
  if (param.has_train_net_param()) UpgradeNets({param.mutable_train_net_param()}, "train_net_param", solver.origin);
  std::vector<caffe::NetParameter*> test_nets;
  for (caffe::NetParameter& net : *param.mutable_test_net_param()) test_nets.push_back(&net);
  UpgradeNets(test_nets, "test_net_param", solver.origin);
}

}  // namespace framework
