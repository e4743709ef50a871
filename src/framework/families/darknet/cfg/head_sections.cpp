// Translates [region] and [yolo]. Each becomes a layer that activates its input, and in TRAIN also a loss layer.
#include <algorithm>

#include "framework/families/darknet/cfg/sections.hpp"

namespace framework::darknet {
namespace {

using Yolo = caffe::YoloParameter;

caffe::YoloDetectionParameter DetectionOf(const NetBuilder& builder) {
  const Section& section = builder.section();
  caffe::YoloDetectionParameter detection;
  // Darknet's "greedynms" is DIoU too, with a beta that cannot be changed.
  const auto beta = section.Choose<std::optional<float>>(
      "nms_kind", {{"default", std::nullopt}, {"greedynms", 0.6F}, {"diounms", section.Number("beta_nms", 0.6F)}});
  if (beta) {
    detection.set_overlap(caffe::YoloDetectionParameter::DIOU);
    detection.set_beta_nms(*beta);
  }
  detection.set_letter_box(builder.cfg().net.Flag("letter_box"));
  return detection;
}

// Reads the fields that [region] and [yolo] have in common.
template <class Fields>
Fields CommonFields(const NetBuilder& builder) {
  const Section& section = builder.section();
  Fields fields;
  fields.set_classes(Classes(section));
  std::vector<float> anchors = section.Numbers("anchors");
  anchors.resize(std::size_t{2} * section.Integer("num", 1, 1, 1 << 12), 0.5F);
  if (std::ranges::min(anchors) <= 0) section.Fail("anchors", " has a size that is not above 0");
  fields.mutable_anchors()->Add(anchors.begin(), anchors.end());
  *fields.mutable_detection() = DetectionOf(builder);
  return fields;
}

FeatureMap InputFor(NetBuilder& builder, std::int64_t slots) {
  FeatureMap input = builder.Previous();
  const int classes = Classes(builder.section());
  if (const std::int64_t needed = slots * (classes + 5); input.channels != needed) {
    builder.section().Fail(
        "classes", Text(" needs (", classes, " + 5) x ", slots, " anchors = ", needed, " channels, but ", input.blob,
                        " has ", input.channels, "; set filters=", needed, " in the [convolutional] before it"));
  }
  return input;
}

// Darknet reports the mean of its heads' losses, and follows the gradient of their sum.
float ReportedShare(const NetBuilder& builder) {
  return 1 / static_cast<float>(std::ranges::count_if(builder.cfg().sections, IsHead));
}

caffe::LayerParameter& AddLoss(NetBuilder& builder, const char* type, const FeatureMap& input,
                               const char* third_bottom) {
  const std::string name = builder.Name("loss");
  OnlyIn(caffe::TRAIN, builder.Add("Silence", builder.Name("silence"), {builder.Name()}, {}));
  return OnlyIn(caffe::TRAIN, builder.Add(type, name, {input.blob, kLabel, third_bottom}, {name}));
}

void ReadLossKeys(const Section& section, Yolo& fields) {
  const std::vector<std::pair<std::string, Yolo::Measure>> measures = {
      {"mse", Yolo::MSE}, {"iou", Yolo::IOU}, {"giou", Yolo::GIOU}, {"diou", Yolo::DIOU}, {"ciou", Yolo::CIOU}};
  fields.set_iou_loss(section.Choose("iou_loss", measures));
  fields.set_iou_thresh_kind(section.Choose<Yolo::Measure>("iou_thresh_kind", {measures.begin() + 1, measures.end()}));
  for (const auto& [key, set] : {std::pair{"ignore_thresh", &Yolo::set_ignore_thresh},
                                 {"truth_thresh", &Yolo::set_truth_thresh},
                                 {"iou_thresh", &Yolo::set_iou_thresh},
                                 {"iou_normalizer", &Yolo::set_iou_normalizer},
                                 {"obj_normalizer", &Yolo::set_obj_normalizer},
                                 {"cls_normalizer", &Yolo::set_cls_normalizer},
                                 {"delta_normalizer", &Yolo::set_delta_normalizer},
                                 {"max_delta", &Yolo::set_max_delta},
                                 {"label_smooth_eps", &Yolo::set_label_smooth_eps}}) {
    if (section.Has(key)) (fields.*set)(section.Number(key, 0));
  }
  if (section.Flag("objectness_smooth")) fields.set_objectness_smooth(true);
  if (section.Flag("focal_loss")) fields.set_focal_loss(true);
  const std::vector<int> counters = section.Integers("counters_per_class");
  if (!counters.empty() && counters.size() != fields.classes()) {
    section.Fail("counters_per_class", Text(" has to have a count for each of the ", fields.classes(), " classes"));
  }
  fields.mutable_counters_per_class()->Add(counters.begin(), counters.end());
}

}  // namespace

int MaxBoxes(const Section& head) { return head.Integer("max", 200, 1, 1 << 16); }

int Classes(const Section& head) { return head.Integer("classes", 20, 1); }

FeatureMap AddRegion(NetBuilder& builder) {
  using Region = caffe::RegionParameter;
  const Section& section = builder.section();
  auto fields = CommonFields<Region>(builder);
  fields.set_softmax(section.Flag("softmax"));
  FeatureMap input = InputFor(builder, fields.anchors_size() / 2);
  *builder.Add("Region", builder.Name(), {input.blob}, {builder.Name()}).mutable_region_param() = fields;

  fields.clear_detection();
  fields.set_bias_match(section.Flag("bias_match"));
  fields.set_rescore(section.Flag("rescore"));
  fields.set_focal_loss(section.Flag("focal_loss"));
  for (const auto& [key, set] : {std::pair{"thresh", &Region::set_thresh},
                                 {"coord_scale", &Region::set_coord_scale},
                                 {"object_scale", &Region::set_object_scale},
                                 {"noobject_scale", &Region::set_noobject_scale},
                                 {"class_scale", &Region::set_class_scale}}) {
    if (section.Has(key)) (fields.*set)(section.Number(key, 0));
  }
  fields.set_reported_share(ReportedShare(builder));
  *AddLoss(builder, "RegionLoss", input, kSeen).mutable_region_param() = fields;
  return input;
}

FeatureMap AddYolo(NetBuilder& builder) {
  const Section& section = builder.section();
  auto fields = CommonFields<Yolo>(builder);
  const int anchors = fields.anchors_size() / 2;
  for (const int anchor : section.Integers("mask")) {
    if (anchor < 0 || anchor >= anchors) {
      section.Fail("mask", Text(" names anchor ", anchor, ", but with num=", anchors, " they are 0 to ", anchors - 1));
    }
    fields.add_mask(anchor);
  }
  fields.set_scale_x_y(section.Number("scale_x_y", 1));
  if (section.Flag("new_coords")) fields.set_new_coords(true);
  FeatureMap input = InputFor(builder, fields.mask().empty() ? anchors : fields.mask_size());
  *builder.Add("Yolo", builder.Name(), {input.blob}, {builder.Name()}).mutable_yolo_param() = fields;

  fields.clear_detection();
  ReadLossKeys(section, fields);
  fields.set_reported_share(ReportedShare(builder));
  *AddLoss(builder, "YoloLoss", input, kData).mutable_yolo_param() = fields;
  return input;
}

}  // namespace framework::darknet
