#include "framework/solvers/fields.hpp"

#include <cmath>
#include <tuple>

namespace framework {

void FailChoice(const SolverDefinition& solver, std::string_view field, const std::string& value,
                const std::vector<std::string>& choices) {
  std::string remedy = DidYouMean(value, choices);
  if (remedy.empty()) {
    for (const std::string& choice : choices) remedy += Text(remedy.empty() ? "; use one of \"" : ", \"", choice, '"');
  }
  FailField(solver, field, value.empty() ? " is missing" : Text(" is \"", value, '"'), remedy);
}

bool IsGiven(const SolverDefinition& solver, const char* field) {
  const auto* descriptor = caffe::SolverParameter::GetDescriptor()->FindFieldByName(field);
  const auto* reflection = caffe::SolverParameter::GetReflection();
  return descriptor->is_repeated() ? reflection->FieldSize(solver.param, descriptor) > 0
                                   : reflection->HasField(solver.param, descriptor);
}

void CheckCommonFields(const SolverDefinition& solver) {
  const caffe::SolverParameter& p = solver.param;
  for (const auto& [field, value, least] : {std::tuple{"iter_size", p.iter_size(), 1},
                                            {"average_loss", p.average_loss(), 1},
                                            {"max_iter", p.max_iter(), 0},
                                            {"warmup_iter", p.warmup_iter(), 0},
                                            {"display", p.display(), 0},
                                            {"snapshot", p.snapshot(), 0},
                                            {"test_interval", p.test_interval(), 0}}) {
    if (value < least) FailField(solver, field, " is ", value, "; use ", least, " or more");
  }
  for (const auto& [field, value] : {std::pair{"momentum", p.momentum()},
                                     {"weight_decay", p.weight_decay()},
                                     {"gamma", p.gamma()},
                                     {"power", p.power()}}) {
    if (!std::isfinite(value)) FailField(solver, field, " is ", value, "; use a finite number");
  }
  for (const auto& [field, learning_rate] :
       {std::pair{"base_lr", p.base_lr()}, {"min_lr", p.min_lr()}, {"warmup_start_lr", p.warmup_start_lr()}}) {
    if (!std::isfinite(learning_rate) || learning_rate < 0)
      FailField(solver, field, " is ", learning_rate, "; use a finite number, 0 or more");
  }
  if (p.warmup_start_lr() != 0 && p.warmup_iter() == 0) {
    FailField(solver, "warmup_start_lr", " has no effect without warmup_iter; give that too");
  }
  for (const auto& [field, type] : {std::pair{"momentum2", "Adam"}, {"rms_decay", "RMSProp"}}) {
    if (p.has_type() || !IsGiven(solver, field)) continue;
    FailField(solver, field, " has no effect, because a solver without a type is SGD; add type: \"", type,
              "\", or remove the field");
  }
  if (p.regularization_type() != "L1" && p.regularization_type() != "L2") {
    FailChoice(solver, "regularization_type", p.regularization_type(), {"L1", "L2"});
  }
}

}  // namespace framework
