#include "framework/solvers/nets.hpp"

#include <glog/logging.h>

#include <utility>

#include "framework/core/units.hpp"
#include "framework/io/files.hpp"
#include "framework/kit/random.hpp"
#include "framework/solvers/fields.hpp"

namespace framework {
namespace {

NetDefinition Inline(const SolverDefinition& solver, const caffe::NetParameter& net, const char* field, int index = 0) {
  return {net, solver.origin.Field(field, index)};
}

NetDefinition FromFile(const SolverDefinition& solver, const std::string& named, const char* field, int index = 0) {
  const std::filesystem::path file = ResolvePath(named, solver.origin.file());
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
    throw Error(solver.origin.Field(field, index),
                Text(field, " is \"", named, "\", which is neither in the working directory nor beside the solver"));
  }
  return ReadNet(file);
}

// Returns the `net` or `net_param` that serves both phases.
NetDefinition CommonNet(const SolverDefinition& solver) {
  const caffe::SolverParameter& p = solver.param;
  return p.has_net_param() ? Inline(solver, p.net_param(), "net_param") : FromFile(solver, p.net(), "net");
}

// The net's own state overrides the phase, and the solver's overrides both.
void MergeStates(NetDefinition& net, caffe::Phase phase, const caffe::NetState& from_solver) {
  caffe::NetState state;
  state.set_phase(phase);
  state.MergeFrom(net.param.state());
  state.MergeFrom(from_solver);
  *net.param.mutable_state() = std::move(state);
}

PlanOptions PlanFor(const SolverDefinition& solver, const SolverOptions& options) {
  PlanOptions plan{.precision = options.precision.value_or(
                       ParsePrecision(caffe::SolverParameter::Precision_Name(solver.param.precision()))),
                   .optimize = options.optimize};
  if (!options.keep_all_blobs) plan.keep.emplace();
  return plan;
}

void CheckTestFields(const SolverDefinition& solver) {
  const caffe::SolverParameter& p = solver.param;
  const int named = p.test_net_param_size() + p.test_net_size();
  if (p.has_net() || p.has_net_param() ? p.test_iter_size() < named : p.test_iter_size() != named) {
    FailField(solver, "test_iter", " is given ", Plural(p.test_iter_size(), "time"), " for ", Plural(named, "test net"),
              "; give one for each");
  }
  if (!p.test_state().empty() && p.test_state_size() != p.test_iter_size()) {
    FailField(solver, "test_state", " is given ", Plural(p.test_state_size(), "time"), " for ",
              Plural(p.test_iter_size(), "test net"), "; give one for each, or none");
  }
  if (!p.test_iter().empty() && p.test_interval() == 0) {
    FailField(solver, "test_interval", " is 0 or missing; give the iterations between tests, or remove test_iter");
  }
  for (const int batches : p.test_iter()) {
    if (batches < 0) FailField(solver, "test_iter", " is ", batches, "; use 0 or more");
  }
}

}  // namespace

std::shared_ptr<Net> MakeTrainNet(const SolverDefinition& solver, const SolverOptions& options) {
  const caffe::SolverParameter& p = solver.param;
  const int given = int{p.has_net()} + int{p.has_net_param()} + int{p.has_train_net()} + int{p.has_train_net_param()};
  if (given != 1) {
    throw Error(solver.origin.AtLine(0),
                Text("the solver names ", given == 0 ? "no" : "more than one",
                     " net to train; give one of net, net_param, train_net and train_net_param"));
  }
  CheckTestFields(solver);
  NetDefinition net = p.has_train_net_param() ? Inline(solver, p.train_net_param(), "train_net_param")
                      : p.has_train_net()     ? FromFile(solver, p.train_net(), "train_net")
                                              : CommonNet(solver);
  MergeStates(net, caffe::TRAIN, p.train_state());
  NetOptions net_options{.level = options.level, .stages = options.stages, .plan = PlanFor(solver, options)};
  if (p.random_seed() >= 0) net_options.seed = p.random_seed();
  LOG(INFO) << "Creating the training net";
  return std::make_shared<Net>(std::move(net), net_options);
}

std::vector<std::shared_ptr<Net>> MakeTestNets(const SolverDefinition& solver, const SolverOptions& options,
                                               const Net& train_net) {
  const caffe::SolverParameter& p = solver.param;
  std::vector<std::shared_ptr<Net>> nets;
  for (int i = 0; i < p.test_iter_size(); ++i) {
    const int file = i - p.test_net_param_size();
    NetDefinition net = file < 0                   ? Inline(solver, p.test_net_param(i), "test_net_param", i)
                        : file < p.test_net_size() ? FromFile(solver, p.test_net(file), "test_net", file)
                                                   : CommonNet(solver);
    MergeStates(net, caffe::TEST, p.test_state().empty() ? caffe::NetState() : p.test_state(i));
    NetOptions net_options{.plan = PlanFor(solver, options),
                           .seed = TestNetSeed(train_net.seed(), i),
                           .share_parameters_with = &train_net};
    net_options.plan.forward_only = !options.keep_all_blobs;
    LOG(INFO) << "Creating test net (#" << i << ')';
    nets.push_back(std::make_shared<Net>(std::move(net), net_options));
  }
  return nets;
}

std::uint64_t TestNetSeed(std::uint64_t train_seed, std::size_t index) {
  return DeriveSeed(DeriveSeed(train_seed, "test"), index);
}

}  // namespace framework
