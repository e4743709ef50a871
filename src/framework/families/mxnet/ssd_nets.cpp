#include "framework/families/mxnet/ssd_nets.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "framework/io/files.hpp"
#include "framework/net/graph/resolve.hpp"
#include "framework/solvers/fields.hpp"

namespace framework::mxnet {
namespace {

using Layers = std::function<bool(const caffe::LayerParameter&)>;

constexpr std::array kMean{123.F, 117.F, 104.F};  // Red comes first.
constexpr char kBoxes[] = "boxes";

bool Detects(const caffe::LayerParameter& layer) {
  return layer.type() == "MultiBoxDetection" && layer.top_size() == 1;
}
bool IsLoss(const caffe::LayerParameter& layer) {
  return layer.type() == "MakeLoss" || layer.type() == "SoftmaxWithLoss";
}
bool IsInput(const caffe::LayerParameter& layer) { return layer.type() == "Input" && layer.top_size() == 1; }

// A net under construction, which keeps each layer's origin.
struct Draft {
  // Starts with the layers of one phase that the `ends` depend on.
  Draft(const NetDefinition& source, caffe::Phase phase, const Layers& ends) : file(source.origin) {
    caffe::NetState state;
    state.set_phase(phase);
    const std::vector<ResolvedLayer> resolved = ResolveLayers(source, state);
    std::vector<bool> is_needed(resolved.size());
    for (std::size_t i = resolved.size(); i-- > 0;) {
      if (!is_needed[i] && !ends(source.param.layer(resolved[i].index))) continue;
      for (const std::optional<TopId>& producer : resolved[i].producers) {
        if (producer) is_needed[producer->layer] = true;
      }
      layers.emplace_back(source.param.layer(resolved[i].index), source.origin.Field("layer", resolved[i].index));
      layers.back().first.clear_include();
    }
    std::ranges::reverse(layers);
    name = source.param.name();
  }

  caffe::LayerParameter* Find(const Layers& wanted) {
    const auto found = std::ranges::find_if(layers, wanted, &Entry::first);
    return found == layers.end() ? nullptr : &found->first;
  }

  caffe::LayerParameter& Insert(std::size_t position, const char* type, const char* layer_name, const Origin& origin) {
    caffe::LayerParameter& layer =
        layers.emplace(layers.begin() + static_cast<std::ptrdiff_t>(position), caffe::LayerParameter(), origin)->first;
    layer.set_name(layer_name);
    layer.set_type(type);
    return layer;
  }

  NetDefinition Finish() && {
    NetDefinition net{.origin = file};
    net.param.set_name(name);
    std::vector<Origin> origins;
    for (auto& [layer, origin] : layers) {
      *net.param.add_layer() = std::move(layer);
      origins.push_back(origin);
    }
    net.origin.SetEntries("layer", std::move(origins));
    return net;
  }

  using Entry = std::pair<caffe::LayerParameter, Origin>;

  Origin file;
  std::string name;
  std::vector<Entry> layers;
};

// The scores are cut into a row for each anchor by a Reshape, which so has the number of classes. Returns 0 without
// one.
int CountClasses(Draft& net, std::string blob) {
  for (const auto& [layer, origin] : std::views::reverse(net.layers)) {
    if (std::ranges::count(layer.top(), blob) == 0 || layer.bottom().empty()) continue;
    const auto& sizes = layer.reshape_param().shape().dim();
    if (sizes.size() == 3 && sizes[2] > 1) return static_cast<int>(sizes[2]) - 1;
    blob = layer.bottom(0);
  }
  return 0;
}

// Returns the part of the net that detects, and ends it in rows of detections.
Draft DetectingPart(const NetDefinition& source) {
  if (const auto count = std::ranges::count_if(source.param.layer(), Detects); count != 1) {
    throw Error(source.origin.AtLine(0), Text("has ", count, " MultiBoxDetection nodes, and needs one to detect"));
  }
  Draft net(source, caffe::TEST, Detects);
  const caffe::LayerParameter* detector = net.Find(Detects);
  if (detector == nullptr || detector->bottom().empty())
    throw Error(net.file.AtLine(0), "its TEST net detects nothing");
  const std::string detections = detector->top(0);
  const int classes = CountClasses(net, detector->bottom(0));
  caffe::LayerParameter& rows = net.Insert(net.layers.size(), "DetectionRows", "detections", net.file.AtLine(0));
  rows.add_bottom(detections);
  rows.add_top("detections");
  rows.mutable_detection_output_param()->set_num_classes(classes);
  return net;
}

void SetAugmentation(const caffe::MXNetData& data, caffe::LayerParameter& layer) {
  using Resize = caffe::ResizeParameter;
  caffe::TransformationParameter& transform = *layer.mutable_transform_param();
  for (const auto mode : {Resize::LINEAR, Resize::AREA, Resize::NEAREST, Resize::CUBIC, Resize::LANCZOS4}) {
    transform.mutable_resize_param()->add_interp_mode(mode);
  }
  transform.set_mirror(data.mirror());
  transform.mutable_emit_constraint()->set_emit_type(caffe::EmitConstraint::CENTER);
  caffe::ExpansionParameter& expansion = *transform.mutable_expand_param();
  expansion.set_prob(0.5F);
  expansion.set_max_expand_ratio(4);
  expansion.MergeFrom(data.expand_param());
  caffe::DistortionParameter& colours = *transform.mutable_distort_param();
  colours.set_hue_prob(0.5F);
  colours.set_hue_delta(18);
  colours.set_saturation_prob(0.5F);
  colours.set_saturation_lower(0.5F);
  colours.set_saturation_upper(1.5F);
  colours.set_brightness_prob(0.5F);
  colours.set_brightness_delta(32);
  colours.set_contrast_prob(0.5F);
  colours.set_contrast_lower(0.5F);
  colours.set_contrast_upper(1.5F);
  colours.MergeFrom(data.distort_param());

  auto& samplers = *layer.mutable_annotated_data_param()->mutable_batch_sampler();
  samplers = data.batch_sampler();
  if (!samplers.empty()) return;
  for (const float overlap : {0.1F, 0.3F, 0.5F, 0.7F, 0.9F}) {
    caffe::BatchSampler& sampler = *samplers.Add();
    sampler.set_max_sample(1);
    sampler.set_max_trials(25);
    sampler.mutable_sampler()->set_min_scale(0.3F);
    sampler.mutable_sampler()->set_min_aspect_ratio(0.5F);
    sampler.mutable_sampler()->set_max_aspect_ratio(2);
    sampler.mutable_sample_constraint()->set_min_jaccard_overlap(overlap);
  }
}

// Replaces the inputs by a data layer, and the label, if the net has one, by that layer's boxes.
void AttachRecords(Draft& net, const caffe::MXNetData& data, const Origin& origin, bool trains) {
  const caffe::LayerParameter* target = net.Find([](const auto& layer) { return layer.type() == "MultiBoxTarget"; });
  const std::string label = target != nullptr && target->bottom_size() == 3 ? target->bottom(1) : "";
  std::erase_if(net.layers,
                [&](const Draft::Entry& entry) { return IsInput(entry.first) && entry.first.top(0) == label; });
  if (std::ranges::count_if(net.layers, IsInput, &Draft::Entry::first) != 1 || (trains && label.empty())) {
    throw Error(net.file.AtLine(0),
                trains
                    ? "training needs an SSD with one input of images, and a MultiBoxTarget; give its training symbol"
                    : "scoring needs an SSD with one input of images");
  }
  const caffe::LayerParameter input = *net.Find(IsInput);
  std::erase_if(net.layers, [](const Draft::Entry& entry) { return IsInput(entry.first); });
  const auto& shapes = input.input_param().shape();
  const bool has_size = !input.input_param().shape_is_assumed() && shapes.size() == 1 && shapes[0].dim_size() == 4;
  if (data.has_height() != data.has_width() || (!data.has_height() && !has_size)) {
    throw Error(origin,
                "the symbol states no size for its images; give a height and a width, in mxnet_data or as in --shape "
                "data=32x3x300x300");
  }

  caffe::LayerParameter& layer = net.Insert(0, "RecordData", "records", origin);
  layer.add_top(input.top(0));
  layer.add_top(kBoxes);
  caffe::RecordDataParameter& source = *layer.mutable_record_data_param();
  source.set_source(trains ? data.train() : data.test());
  source.set_root_folder(data.root_folder());
  source.set_batch_size(has_size && !data.has_batch_size() ? shapes[0].dim(0) : data.batch_size());
  if (!trains && data.has_test_batch_size()) source.set_batch_size(data.test_batch_size());
  source.set_shuffle(trains);
  caffe::TransformationParameter& transform = *layer.mutable_transform_param();
  transform.set_rgb(true);
  transform.mutable_mean_value()->Add(kMean.begin(), kMean.end());
  transform.mutable_resize_param()->set_height(data.has_height() ? data.height() : shapes[0].dim(2));
  transform.mutable_resize_param()->set_width(data.has_width() ? data.width() : shapes[0].dim(3));
  if (!trains) return;
  SetAugmentation(data, layer);
  caffe::LayerParameter& labels = net.Insert(1, "BoxLabels", "labels", origin);
  labels.add_bottom(input.top(0));
  labels.add_bottom(kBoxes);
  labels.add_top(label);
}

void Freeze(Draft& net, const std::string& prefix, const Origin& origin) {
  bool has_matched = false;
  for (auto& [layer, its_origin] : net.layers) {
    for (caffe::ParamSpec& spec : *layer.mutable_param()) {
      if (!spec.name().starts_with(prefix)) continue;
      spec.set_lr_mult(0);
      has_matched = true;
    }
  }
  if (!has_matched) throw Error(origin, Text("frozen_prefix is \"", prefix, "\", and no variable's name starts so"));
}

NetDefinition TrainingNet(const NetDefinition& source, const caffe::MXNetData& data, const Origin& origin) {
  Draft net(source, caffe::TRAIN, IsLoss);
  AttachRecords(net, data, origin, /*trains=*/true);
  for (auto& [layer, its_origin] : net.layers) {
    if (IsLoss(layer) && layer.top().empty()) layer.add_top(layer.name());
  }
  for (int i = 0; i < data.frozen_prefix_size(); ++i)
    Freeze(net, data.frozen_prefix(i), origin.Field("frozen_prefix", i));
  return std::move(net).Finish();
}

}  // namespace

detection::ImageFeeder AdaptSsd(NetDefinition& net, const detection::DetectorOptions& options) {
  if (std::ranges::none_of(net.param.layer(), Detects)) return nullptr;
  net = DetectingPart(net).Finish();
  const auto lacks_size = [&](const caffe::LayerParameter& layer) {
    return IsInput(layer) && layer.input_param().shape_is_assumed() && !options.net.input_shapes.contains(layer.top(0));
  };
  if (options.preprocessing.height == 0 && std::ranges::any_of(net.param.layer(), lacks_size)) {
    throw Error(net.origin.AtLine(0),
                "states no size for its images; give the one that it was trained at, as in "
                "--input_height 512 --input_width 512");
  }
  return
      [feed = detection::AdaptAsItIs(net, options)](const Image& image, detection::Preprocessing steps, Blob& input) {
        steps.rgb = true;
        if (steps.mean.empty()) steps.mean.assign(kMean.begin(), kMean.end());
        return feed(image, steps, input);
      };
}

NetDefinition ScoringNet(const NetDefinition& net, const caffe::MXNetData& data, const Origin& origin) {
  Draft scoring = DetectingPart(net);
  const std::uint32_t classes = scoring.layers.back().first.detection_output_param().num_classes();
  if (classes == 0) {
    throw Error(net.origin.AtLine(0),
                "does not say how many classes it has; reshape its scores to (0, -1, classes + 1)");
  }
  AttachRecords(scoring, data, origin, /*trains=*/false);
  caffe::LayerParameter& layer = scoring.Insert(scoring.layers.size(), "DetectionEvaluate", "detection_eval", origin);
  layer.add_bottom("detections");
  layer.add_bottom(kBoxes);
  layer.add_top("detection_eval");
  caffe::DetectionEvaluateParameter& fields = *layer.mutable_detection_evaluate_param();
  fields.set_num_classes(classes);
  fields.set_background_label_id(classes);
  fields.set_overlap_threshold(std::nextafter(0.5F, 1.F));
  fields.set_evaluate_difficult_gt(false);
  return std::move(scoring).Finish();
}

void CompleteSolver(SolverDefinition& solver) {
  caffe::SolverParameter& p = solver.param;
  if (!p.has_snapshot_format() && p.has_mxnet_data()) p.set_snapshot_format(caffe::SolverParameter::PARAMS);
  const bool is_complete = p.has_mxnet_data() && p.has_train_net_param() && !p.has_net();
  if (p.snapshot_format() == caffe::SolverParameter::PARAMS && (!p.has_mxnet_data() || p.snapshot_diff())) {
    FailField(solver, "snapshot_format", " is PARAMS, which needs mxnet_data, and cannot hold a snapshot_diff");
  }
  if (!p.has_mxnet_data() || is_complete) return;
  const caffe::MXNetData& data = p.mxnet_data();
  if (!p.has_net() || p.has_train_net_param() || !p.test_net().empty() || !p.test_net_param().empty()) {
    FailField(solver, "mxnet_data", " feeds the symbol in `net`; give that, and no other net");
  }
  if (data.train().empty()) FailField(solver, "mxnet_data", " lacks `train`; name a .rec or a .lst file");
  if (p.test_iter_size() != (data.has_test() ? 1 : 0)) {
    FailField(solver, "mxnet_data", ".test and test_iter go together; give each once, or neither");
  }
  const Origin origin = solver.origin.Field("mxnet_data");
  const NetDefinition net = ReadNet(ResolvePath(p.net(), solver.origin.file()));
  p.clear_net();
  NetDefinition training = TrainingNet(net, data, origin);
  *p.mutable_train_net_param() = std::move(training.param);
  solver.origin.SetEntries("train_net_param", {training.origin});
  if (!data.has_test()) return;
  NetDefinition scoring = ScoringNet(net, data, origin);
  *p.add_test_net_param() = std::move(scoring.param);
  solver.origin.SetEntries("test_net_param", {scoring.origin});
  if (!p.has_eval_type()) p.set_eval_type("detection");
  if (!p.has_ap_version()) p.set_ap_version("11point");
}

}  // namespace framework::mxnet
