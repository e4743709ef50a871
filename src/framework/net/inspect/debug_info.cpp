#include "framework/net/inspect/debug_info.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace framework {
namespace {

double MeanMagnitude(std::span<const float> values) {
  double sum = 0;
  for (const float value : values) sum += std::abs(value);
  return sum / static_cast<double>(std::max<std::size_t>(values.size(), 1));
}

void LogForward(const StepRunner& runner) {
  const Layer& layer = *runner.step().layer;
  for (int i = 0; i < layer.param().top_size(); ++i) {
    LOG(INFO) << "    [Forward] Layer " << layer.name() << ", top blob " << layer.param().top(i)
              << " data: " << MeanMagnitude(runner.top()[i]->values());
  }
  for (std::size_t i = 0; i < layer.blobs().size(); ++i) {
    LOG(INFO) << "    [Forward] Layer " << layer.name() << ", param blob " << i
              << " data: " << MeanMagnitude(layer.blobs()[i]->values());
  }
}

void LogBackward(const StepRunner& runner) {
  const Layer& layer = *runner.step().layer;
  for (int i = 0; i < layer.param().bottom_size(); ++i) {
    LOG_IF(INFO, runner.step().propagate_down[i])
        << "    [Backward] Layer " << layer.name() << ", bottom blob " << layer.param().bottom(i)
        << " diff: " << MeanMagnitude(runner.bottom()[i]->gradients());
  }
  for (int i = 0; i < std::ssize(layer.blobs()); ++i) {
    LOG_IF(INFO, layer.param_propagate_down(i)) << "    [Backward] Layer " << layer.name() << ", param blob " << i
                                                << " diff: " << MeanMagnitude(layer.blobs()[i]->gradients());
  }
}

}  // namespace

void LogMagnitudes(Moment moment, const StepRunner& runner) {
  if (moment == Moment::kAfterForward) LogForward(runner);
  if (moment == Moment::kAfterBackward && runner.step().needs_backward) LogBackward(runner);
}

}  // namespace framework
