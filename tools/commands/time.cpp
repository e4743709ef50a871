#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <string>
#include <vector>

#include "framework/compute/timing.hpp"
#include "framework/net.hpp"
#include "framework/net/inspect/cost.hpp"
#include "framework/net/internals.hpp"
#include "tools/cli/device_choice.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/progress_bar.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

constexpr std::int64_t kTimedIterations = 50;
constexpr int kWarmUpPasses = 4;  // The third is captured as a CUDA graph, and the fourth is its first replay.

// Describes some work as a percentage of the device's peak bandwidth or peak arithmetic, whichever is higher.
std::string PercentOfPeak(const Cost& cost, double milliseconds, const Peaks& peaks) {
  if (cost.bytes == 0 || milliseconds <= 0) return "";
  const double of_bandwidth = 1000 * cost.bytes / milliseconds / peaks.bytes_per_second;
  const double of_arithmetic = 1000 * cost.operations / milliseconds / peaks.operations_per_second;
  return Text(' ', std::lround(100 * std::max(of_bandwidth, of_arithmetic)), "% of peak ",
              of_arithmetic > of_bandwidth ? "arithmetic." : "bandwidth.");
}

struct Row {
  std::string name;
  double forward_ms = 0;
  double backward_ms = 0;
  Cost forward_cost;
  Cost backward_cost;
  std::string note;
};

// Returns a row for each declared layer, followed by a row for each step that belongs to no layer.
std::vector<Row> RowsByLayer(const Net& net, const std::vector<StepTime>& steps) {
  const Plan& plan = ExecutorOf(net).PlanFor(CurrentDevice());
  std::vector<Row> rows;
  for (const auto& layer : net.layers()) rows.emplace_back().name = layer->name();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const StepTime& step = steps[i];
    if (step.layers.empty()) rows.emplace_back().name = step.name;
    Row& row = step.layers.empty() ? rows.back() : rows[step.layers.front()];
    row.forward_ms = step.forward_ms;
    row.backward_ms = step.backward_ms;
    row.forward_cost = ForwardCost(plan, plan.steps[i]);
    row.backward_cost = BackwardCost(plan, plan.steps[i]);
    if (step.layers.size() < 2) continue;
    std::string covered;
    for (const int layer : step.layers) {
      covered += (covered.empty() ? "" : ", ") + rows[layer].name;
      rows[layer].note = Text(" (fused into ", row.name, ')');
    }
    row.note = Text(" (covers ", covered, ')');
  }
  return rows;
}

Row TimeWholePasses(Net& net, std::int64_t iterations) {
  Row total;
  ProgressBar progress("Timing", iterations);
  for (std::int64_t i = 1; i <= iterations; ++i) {
    const double forward_ms = Milliseconds(CurrentDevice(), [&net] { net.Forward(); });
    const double backward_ms = Milliseconds(CurrentDevice(), [&net] { net.Backward(); });
    LOG(INFO) << "Iteration: " << i << " forward-backward time: " << forward_ms + backward_ms << " ms.";
    total.forward_ms += forward_ms;
    total.backward_ms += backward_ms;
    progress.Update(i);
  }
  return total;
}

void Time() {
  const std::int64_t iterations = IterationsFlag().value_or(kTimedIterations);
  const NetOptions options = NetOptionsFromFlags(PhaseFlag());
  ChooseDevice();
  LogPrecision(options.plan);

  const Peaks peaks = MeasurePeaks(CurrentDevice(), options.plan.precision);  // Do this before the net takes memory.
  Net net(FLAGS_model, options);
  WarnOfAssumedShape(net);
  LoadWeightsFromFlag(net);
  for (int i = 0; i < kWarmUpPasses; ++i) {
    const float loss = net.Forward();
    LOG_IF(INFO, i == 0) << "Initial loss: " << loss;
    net.Backward();
  }
  Synchronize();

  LOG(INFO) << "*** Benchmark begins ***";
  LOG(INFO) << "Testing for " << iterations << " iterations.";
  const Row total = TimeWholePasses(net, iterations);

  LOG(INFO) << "Measured peaks: " << std::lround(peaks.bytes_per_second / 1e9) << " GB/s in a copy, "
            << std::lround(peaks.operations_per_second / 1e9) << " GFLOP/s in a matrix product.";
  // Timing a step waits for it, so on a GPU the steps add up to more than a whole pass.
  LOG(INFO) << "Average time per layer: ";
  for (const Row& row : RowsByLayer(net, net.TimeSteps(static_cast<int>(iterations)))) {
    LOG(INFO) << std::setw(10) << row.name << "\tforward: " << row.forward_ms << " ms."
              << PercentOfPeak(row.forward_cost, row.forward_ms, peaks) << row.note;
    LOG(INFO) << std::setw(10) << row.name << "\tbackward: " << row.backward_ms << " ms."
              << PercentOfPeak(row.backward_cost, row.backward_ms, peaks) << row.note;
  }
  const auto count = static_cast<double>(iterations);
  LOG(INFO) << "Average Forward pass: " << total.forward_ms / count << " ms.";
  LOG(INFO) << "Average Backward pass: " << total.backward_ms / count << " ms.";
  LOG(INFO) << "Average Forward-Backward: " << (total.forward_ms + total.backward_ms) / count << " ms.";
  LOG(INFO) << "Total Time: " << total.forward_ms + total.backward_ms << " ms.";
  LOG(INFO) << "*** Benchmark ends ***";
}

}  // namespace

Command TimeCommand() {
  return {.name = "time",
          .summary = "Times a net's forward and backward passes, whole and layer by layer",
          .usage = "--model FILE [FLAGS]",
          .details =
              "It runs 50 iterations unless --iterations says otherwise. The time of fused layers goes to the first\n"
              "of them; --unplanned times each by itself. A share of peak counts each array that a layer touches once.",
          .required_flags = {"model"},
          .optional_flags = WithNetFlags({"weights", "shape", "iterations", "phase"}),
          .run = Time};
}

}  // namespace framework::tools
