#include "framework/net/inspect/debug_info.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "framework/compute/copy.hpp"

namespace framework {
namespace {

double MeanMagnitude(std::span<const float> values) {
  double sum = 0;
  for (const float value : values) sum += std::abs(value);
  return sum / static_cast<double>(std::max<std::size_t>(values.size(), 1));
}

bool IsFinite(const Blob& blob, Device device) {
  Blob copy(blob.shape());  // A blob in the arena has no host side of its own.
  CopyData(device, blob, copy);
  return std::ranges::all_of(copy.values(), [](float value) { return std::isfinite(value); });
}

}  // namespace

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

std::string DescribeNonFinite(const StepRunner& runner) {
  const auto is_finite = [](const auto& blob) { return IsFinite(*blob, CurrentDevice()); };
  if (std::ranges::all_of(runner.top(), is_finite)) return "";
  const Layer& layer = *runner.step().layer;
  std::string text = Text("the first such values come from layer \"", layer.name(), "\" (", layer.type());
  if (layer.origin().line() > 0) text += Text(", ", layer.origin().file(), ':', layer.origin().line());
  text += ')';
  if (!runner.step().parts.empty())
    text += Text(" or those fused with it, up to \"", runner.step().parts.back().layer->name(), '"');
  // BatchNorm's statistics are a result of the pass, not a cause.
  if (layer.type() != "BatchNorm" && !std::ranges::all_of(layer.blobs(), is_finite))
    text += ", whose weights have them too";
  return text;
}

}  // namespace framework
