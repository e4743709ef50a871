#include "framework/net/inspect/non_finite.hpp"

#include <algorithm>
#include <cmath>

#include "framework/compute/copy.hpp"
#include "framework/net/internals.hpp"

namespace framework {
namespace {

bool IsFinite(const Blob* blob) {
  Blob copy(blob->shape());  // A blob in the arena has no host side of its own.
  CopyData(CurrentDevice(), *blob, copy);
  return std::ranges::all_of(copy.values(), [](float value) { return std::isfinite(value); });
}

std::string Describe(const Step& step) {
  const Layer& layer = *step.layer;
  std::string text = Text("the first such values come from layer \"", layer.name(), "\" (", layer.type());
  if (layer.origin().line() > 0) text += Text(", ", layer.origin().file(), ':', layer.origin().line());
  text += ')';
  if (!step.parts.empty()) text += Text(" or those fused with it, up to \"", step.parts.back().layer->name(), '"');
  for (int i = 0; i < std::ssize(layer.blobs()); ++i) {
    // A statistic is a result of the pass, and not a cause.
    if (layer.is_learnable(i) && !IsFinite(layer.blobs()[i].get())) return text + ", whose weights have them too";
  }
  return text;
}

}  // namespace

std::string FindNonFinite(const Net& net, std::int64_t pass) {
  Executor& executor = ExecutorOf(net);
  DataPosition& position = executor.position();
  // A source that cannot go back, such as a script's, may still hold the latest batch.
  const bool is_latest = pass + 1 == position.passes();
  is_latest ? position.RepeatLastPass() : position.Seek(pass);

  std::string found;
  executor.VisitForward([&](const StepRunner& runner, const Task& task) {
    if (!is_latest || !runner.bottom().empty() || runner.step().traits.replayable) task();
    if (!std::ranges::all_of(runner.top(), IsFinite)) found = Describe(runner.step());
    return found.empty();
  });
  position.Seek(pass + 1);
  ContextOf(net).ClearStatus();
  return found;
}

}  // namespace framework
