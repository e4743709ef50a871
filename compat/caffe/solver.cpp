// Caffe's Solver, over ours.

#include "caffe/solver.hpp"

#include "framework/solver.hpp"

namespace caffe::detail {
namespace {

std::shared_ptr<framework::Solver> MakeSolver(framework::SolverDefinition definition, const char* type) {
  framework::Upgrade(definition);
  if (type != nullptr) definition.param.set_type(type);
  return std::make_shared<framework::Solver>(std::move(definition));
}

}  // namespace

AnySolver::AnySolver(const SolverParameter& param, const char* type) : solver_(MakeSolver({param}, type)) {}
AnySolver::AnySolver(const string& file, const char* type) : solver_(MakeSolver(framework::ReadSolver(file), type)) {}

void AnySolver::Solve(const char* resume_file) {
  if (resume_file != nullptr && *resume_file != '\0') Restore(resume_file);
  solver_->Solve();
}

void AnySolver::Step(int iterations) { solver_->Step(iterations); }
void AnySolver::ApplyUpdate() { solver_->ApplyUpdate(); }
void AnySolver::TestAll() { solver_->TestAll(); }
void AnySolver::Snapshot() { solver_->Snapshot(); }
void AnySolver::Restore(const char* state_file) { solver_->Restore(state_file); }

void AnySolver::SetActionFunction(const ActionCallback& function) {
  solver_->SetActionFunction([function] {
    const SolverAction::Enum action = function ? function() : SolverAction::NONE;
    if (action == SolverAction::STOP) return framework::SolverAction::kStop;
    return action == SolverAction::SNAPSHOT ? framework::SolverAction::kSnapshot : framework::SolverAction::kNone;
  });
}

const SolverParameter& AnySolver::param() const { return solver_->param(); }
int AnySolver::iter() const { return static_cast<int>(solver_->iter()); }
float AnySolver::GetLearningRate() const { return solver_->learning_rate(); }

vector<std::shared_ptr<framework::Net>> AnySolver::nets() const {
  vector<std::shared_ptr<framework::Net>> all = solver_->test_nets();
  all.insert(all.begin(), solver_->net());
  return all;
}

void AnySolver::AddCallback(const std::function<void()>& on_start, const std::function<void()>& on_gradients_ready) {
  solver_->AddCallback(on_start, on_gradients_ready);
}

vector<string> SolverTypes() { return {"AdaDelta", "AdaGrad", "Adam", "AdamW", "Nesterov", "RMSProp", "SGD"}; }

}  // namespace caffe::detail
