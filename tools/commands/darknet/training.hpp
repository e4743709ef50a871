// The training loop of `detector train` and `classifier train`, around a Solver that is made from the cfg.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "framework/families/darknet/data/data_file.hpp"
#include "framework/net.hpp"
#include "tools/cli/command.hpp"

namespace framework::tools {

// The state after an iteration, in Darknet's units.
struct TrainingProgress {
  std::int64_t iteration = 0;
  float loss = 0;
  float average_loss = 0;
  double learning_rate = 0;
  double seconds = 0;
  std::int64_t images = 0;
  double epochs = 0;
  double hours_left = 0;
  std::int64_t next_scoring = 0;
  std::optional<double> last_score;
  double best_score = 0;
};

// A TEST net, and a function that scores it on the valid list, from 0 to 1.
struct Validation {
  std::shared_ptr<Net> net;
  std::function<double(bool prints)> score;
};

// What differs between the two kinds of net.
struct TrainingTask {
  bool is_classifier = false;
  int epochs_between_scores = 0;  // It is 0 if the net is not to be scored.
  void (*attach_images)(const darknet::Cfg& cfg, const darknet::DataFile& data, NetDefinition& net) = nullptr;
  // If `trained` is given, the net shares its parameters.
  Validation (*make_validation)(const NetDefinition& net, const darknet::DataFile& data, const Net* trained) = nullptr;
  void (*print)(const TrainingProgress& progress) = nullptr;
  const char* new_best = "";  // The line that follows a score which is the best so far.
};

// A cfg, and what it translates to.
struct TrainingSetup {
  TrainingSetup(const TrainingTask& task, const darknet::DataFile& data, darknet::Cfg parsed);

  // Darknet names its files after the cfg, up to the first dot.
  std::string name() const { return net.param.name().substr(0, net.param.name().find('.', 1)); }

  const TrainingTask& task;
  const darknet::DataFile& data;
  darknet::Cfg cfg;
  NetDefinition net;
  SolverDefinition solver;
  float ema_alpha = 0;
  float max_chart_loss = 0;
};

void Train(const TrainingTask& task, const Operands& operands);  // DATA CFG [WEIGHTS]

}  // namespace framework::tools
