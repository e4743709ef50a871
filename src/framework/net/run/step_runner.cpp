#include "framework/net/run/step_runner.hpp"

#include <algorithm>
#include <utility>

#include "framework/core/recording.hpp"
#include "framework/gpu_options.hpp"
#include "framework/net/plan/passes.hpp"

namespace framework {

StepRunner::StepRunner(const Step& step, const Plan& plan)
    : step_(step), device_(plan.device), bottom_(plan.BlobsOf(step.bottoms)), top_(plan.BlobsOf(step.tops)) {
  for (const Step& part : step.parts) parts_.emplace_back(part, plan);
  if (!step.traits.replayable) {
    RememberShapes();
    return;
  }
  Reshape();

  // Only the first bottom and the first top can be aliases of their opposites.
  for (const Blob* blob : top_) {
    if (bottom_.empty() || blob->data_buffer() != bottom_[0]->data_buffer())
      overwritten_data_.push_back(blob->data_buffer().get());
  }
  for (std::size_t i = 0; i < bottom_.size(); ++i) {
    const bool aliased = !top_.empty() && bottom_[i]->diff_buffer() == top_[0]->diff_buffer();
    if (step.propagate_down[i] && !aliased) overwritten_diffs_.push_back(bottom_[i]->diff_buffer().get());
  }
}

bool StepRunner::Reshape() {
  if (step_.traits.replayable && ShapesAreCurrent()) return false;
  shapes_.clear();  // If a layer throws, the shapes stay out of date.
  for (StepRunner& part : parts_) part.Reshape();
  OnBehalfOf(*step_.layer, [&] { step_.operation->Reshape(bottom_, top_); });
  if (step_.packs_tops) PackSideBySide(top_);
  RememberShapes();
  return step_.traits.replayable;
}

void StepRunner::Forward() {
  OnBehalfOf(*step_.layer, [&] {
    for (Buffer* buffer : overwritten_data_) buffer->Overwrite(device_);  // This avoids clearing or uploading it.
    step_.operation->Forward(device_, bottom_, top_);
    if (device_ == Device::kGpu) WaitForFaults(has_run_forward_);
  });
  if (!step_.traits.replayable) RememberShapes();
}

void StepRunner::CheckShapes() const {
  if (!ShapesAreCurrent())
    step_.layer->Fail("its blobs have been reshaped since the forward pass; run that again first");
}

void StepRunner::Backward() {
  OnBehalfOf(*step_.layer, [&] {
    for (Buffer* buffer : overwritten_diffs_) buffer->Overwrite(device_);
    step_.operation->Backward(device_, top_, step_.propagate_down, bottom_);
    if (device_ == Device::kGpu) WaitForFaults(has_run_backward_);
  });
}

// A fault names its layer only if somebody waits for it. Most show on a first run, where waiting costs nothing.
void StepRunner::WaitForFaults(bool& has_run) {
  const bool is_watched = !std::exchange(has_run, true) || CurrentGpuOptions().synchronize;
  if (is_watched && Recording::Active() == nullptr) Synchronize();
}

bool StepRunner::ShapesAreCurrent() const {
  if (shapes_.size() != bottom_.size() + top_.size()) return false;
  auto shape = shapes_.begin();
  const auto is_current = [&](const Blob* blob) { return blob->shape() == *shape++; };
  return std::ranges::all_of(bottom_, is_current) && std::ranges::all_of(top_, is_current);
}

void StepRunner::RememberShapes() {
  shapes_.resize(bottom_.size() + top_.size());
  auto shape = shapes_.begin();
  for (const Blob* blob : bottom_) *shape++ = blob->shape();
  for (const Blob* blob : top_) *shape++ = blob->shape();
}

}  // namespace framework
