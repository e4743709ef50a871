// Translates the sections that end a detector or a classifier. Each becomes a layer that activates its input, and in
// TRAIN also a loss layer.
#include <glog/logging.h>

#include <algorithm>

#include "framework/families/darknet/cfg/sections.hpp"

namespace framework::darknet {
namespace {

using Yolo = caffe::YoloParameter;

caffe::YoloDetectionParameter DetectionOf(const NetBuilder& builder) {
  const Section& section = builder.section();
  caffe::YoloDetectionParameter detection;
  // Darknet's "greedynms" is DIoU too, with a beta that cannot be changed.
  const std::string kind = section.Word("nms_kind", "default");
  const float beta = section.Number("beta_nms", 0.6F);
  if (kind == "greedynms" || kind == "diounms") {
    detection.set_overlap(caffe::YoloDetectionParameter::DIOU);
    detection.set_beta_nms(kind == "diounms" ? beta : 0.6F);
  } else if (kind != "default" && kind != "cornersnms") {
    LOG(WARNING)
        << Error(section.OriginOf("nms_kind"), Text("nms_kind=", kind, " means default, as in Darknet")).what();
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

FeatureMap InputFor(NetBuilder& builder, std::int64_t slots, int box_entries = 5) {
  FeatureMap input = builder.Previous();
  const int classes = Classes(builder.section());
  if (const std::int64_t needed = slots * (classes + box_entries); input.channels != needed) {
    builder.section().Fail("classes", Text(" needs (", classes, " + ", box_entries, ") x ", slots, " anchors = ",
                                           needed, " channels, but ", input.blob, " has ", input.channels,
                                           "; set filters=", needed, " in the [convolutional] before it"));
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
  for (const auto& [key, set] : {std::pair{"ignore_thresh", &Yolo::set_ignore_thresh},
                                 {"truth_thresh", &Yolo::set_truth_thresh},
                                 {"iou_thresh", &Yolo::set_iou_thresh},
                                 {"iou_normalizer", &Yolo::set_iou_normalizer},
                                 {"obj_normalizer", &Yolo::set_obj_normalizer},
                                 {"cls_normalizer", &Yolo::set_cls_normalizer},
                                 {"uc_normalizer", &Yolo::set_uc_normalizer},
                                 {"delta_normalizer", &Yolo::set_delta_normalizer},
                                 {"max_delta", &Yolo::set_max_delta},
                                 {"label_smooth_eps", &Yolo::set_label_smooth_eps}}) {
    if (section.Has(key)) (fields.*set)(section.Number(key, 0));
  }
  if (section.Flag("objectness_smooth")) fields.set_objectness_smooth(true);
  if (!fields.gaussian() && section.Flag("focal_loss")) fields.set_focal_loss(true);
  const std::vector<int> counters = section.Integers("counters_per_class");
  if (!counters.empty() && counters.size() != fields.classes()) {
    section.Fail("counters_per_class", Text(" has to have a count for each of the ", fields.classes(), " classes"));
  }
  fields.mutable_counters_per_class()->Add(counters.begin(), counters.end());
  fields.set_iou_thresh_kind(section.Choose<Yolo::Measure>("iou_thresh_kind", {measures.begin() + 1, measures.end()}));
  fields.set_iou_loss(section.Choose("iou_loss", measures));
}

bool IsClassifierLoss(const Section& section) {
  return section.name() == "cost" || (section.name() == "softmax" && !section.Flag("noloss"));
}

void AddClassifierLoss(NetBuilder& builder, const std::string& receiver, const FeatureMap& predictions,
                       caffe::DarknetLossParameter::Type type, float scale) {
  builder.SetTargetCount(predictions.channels * predictions.height * predictions.width);
  caffe::DarknetLossParameter& fields =
      *OnlyIn(caffe::TRAIN, builder.AddHelper("DarknetLoss", "loss", {receiver, predictions.blob, kLabel}))
           .mutable_darknet_loss_param();
  fields.set_type(type);
  fields.set_scale(scale);
  fields.set_reported_share(1 / static_cast<float>(std::ranges::count_if(builder.cfg().sections, IsClassifierLoss)));
}

}  // namespace

int MaxBoxes(const Section& head) { return head.Integer("max", 200, 1, 1 << 16); }

int Classes(const Section& head) { return head.Integer("classes", head.name() == "detection" ? 1 : 20, 1); }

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
  if (section.name() == "Gaussian_yolo") {
    fields.set_gaussian(true);
    fields.set_yolo_point(section.Choose<Yolo::Point>(
        "yolo_point", {{"center", Yolo::CENTER}, {"left_top", Yolo::LEFT_TOP}, {"right_bottom", Yolo::RIGHT_BOTTOM}}));
  } else if (section.Flag("new_coords")) {
    fields.set_new_coords(true);
  }
  FeatureMap input = InputFor(builder, fields.mask().empty() ? anchors : fields.mask_size(), fields.gaussian() ? 9 : 5);
  *builder.Add("Yolo", builder.Name(), {input.blob}, {builder.Name()}).mutable_yolo_param() = fields;

  fields.clear_detection();
  builder.ForTraining([&] { ReadLossKeys(section, fields); });
  fields.set_reported_share(ReportedShare(builder));
  *AddLoss(builder, "YoloLoss", input, kData).mutable_yolo_param() = fields;
  return input;
}

FeatureMap AddDetection(NetBuilder& builder) {
  using Fields = caffe::YoloV1Parameter;
  const Section& section = builder.section();
  FeatureMap input = builder.Previous();
  Fields fields;
  fields.set_classes(Classes(section));
  fields.set_side(section.Integer("side", 7, 1));
  fields.set_num(section.Integer("num", 1, 1));
  fields.set_sqrt(section.Flag("sqrt"));
  fields.set_softmax(section.Flag("softmax"));
  *fields.mutable_detection() = DetectionOf(builder);
  *builder.AddFrom("YoloV1", {input.blob}).mutable_yolo_v1_param() = fields;

  fields.clear_detection();
  fields.set_rescore(section.Flag("rescore"));
  fields.set_coord_scale(section.Number("coord_scale", 1));
  fields.set_object_scale(section.Number("object_scale", 1));
  fields.set_noobject_scale(section.Number("noobject_scale", 1));
  fields.set_class_scale(section.Number("class_scale", 1));
  *OnlyIn(caffe::TRAIN, builder.AddHelper("YoloV1Loss", "loss", {input.blob, kLabel, builder.Name()}))
       .mutable_yolo_v1_param() = fields;
  return input;
}

FeatureMap AddSoftmax(NetBuilder& builder) {
  const Section& section = builder.section();
  const FeatureMap input = builder.Previous();
  const float temperature = section.Number("temperature", 1);
  if (temperature <= 0) section.Fail("temperature", " has to be above 0");
  builder.AddFrom("Softmax", {AddScaled(builder, input.blob, 1 / temperature)})
      .mutable_softmax_param()
      ->set_groups(section.Integer("groups", 1, 1));
  builder.BypassInBackward(input.blob);
  FeatureMap top{builder.Name(), input.channels, input.height, input.width};
  if (IsClassifierLoss(section) && builder.has_targets()) {
    builder.ForTraining(
        [&] { AddClassifierLoss(builder, input.blob, top, caffe::DarknetLossParameter::CROSS_ENTROPY, 1); });
  }
  return top;
}

FeatureMap AddCost(NetBuilder& builder) {
  using Loss = caffe::DarknetLossParameter;
  const Section& section = builder.section();
  FeatureMap input = builder.Previous();
  builder.ForTraining([&] {
    const float scale = section.Number("scale", 1);
    const auto type =
        section.Choose<Loss::Type>("type", {{"sse", Loss::SSE}, {"masked", Loss::MASKED}, {"smooth", Loss::SMOOTH}});
    if (!builder.has_targets()) throw Error(section.origin(), "[cost] has no targets in a detector; remove it");
    AddClassifierLoss(builder, builder.ReceiverOfGradient(input), input, type, scale);
  });
  return input;
}

FeatureMap AddContrastive(NetBuilder& builder) {
  builder.ForTraining(
      [&] { throw Error(builder.section().origin(), "[contrastive] is not supported in training; remove it"); });
  return builder.Previous();
}

}  // namespace framework::darknet
