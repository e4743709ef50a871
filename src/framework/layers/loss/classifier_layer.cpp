#include "framework/layers/loss/classifier_layer.hpp"

#include "framework/core/units.hpp"

namespace framework {

LossDivisor DivisorOf(const caffe::LossParameter& fields, caffe::LossParameter::NormalizationMode default_mode,
                      std::int64_t batch, std::int64_t positions) {
  using Fields = caffe::LossParameter;
  Fields::NormalizationMode mode = default_mode;
  if (fields.has_normalize()) mode = fields.normalize() ? Fields::VALID : Fields::BATCH_SIZE;
  if (fields.has_normalization()) mode = fields.normalization();
  if (mode == Fields::VALID) return {.counts_valid = true};
  if (mode == Fields::NONE) return {};
  if (mode == Fields::PRE_FIXED) return {.fixed = fields.pre_fixed_normalizer()};
  if (mode == Fields::POSITIONS)
    return {.fixed = static_cast<float>(positions) / static_cast<float>(Max(batch, std::int64_t{1}))};
  return {.fixed = static_cast<float>(mode == Fields::FULL ? positions : batch)};
}

Lines ClassifierLayer::LinesOfScores(const Blobs& bottom, std::string_view axis_field, int axis) const {
  axis = Axis(axis_field, axis, *bottom[0]);
  const Lines lines{bottom[0]->ExtentAround(axis, Device::kCpu)};
  if (lines.count() != bottom[1]->count()) {
    Fail(Describe(bottom, 0), " has its classes on axis ", axis, " and so needs ", Plural(lines.count(), "label"),
         ", but ", Describe(bottom, 1), " has ", bottom[1]->count(), "; give one class number for each position");
  }
  return lines;
}

ClassLabels ClassifierLayer::Labels(Device device, const Blobs& bottom, std::int64_t classes,
                                    IgnoredLabel ignored) const {
  return {bottom[1]->data(device), ignored,
          context().Guard(device, *this, "label", classes,
                          Text("\"", param().bottom(0), "\" scores ", classes,
                               " classes, numbered from 0: correct the labels or num_output, or set ignore_label"))};
}

}  // namespace framework
