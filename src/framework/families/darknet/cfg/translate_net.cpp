#include <algorithm>
#include <map>
#include <utility>

#include "framework/families/darknet/cfg/keys.hpp"
#include "framework/families/darknet/cfg/sections.hpp"
#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/shape.hpp"

namespace framework::darknet {
namespace {

using Translation = FeatureMap (*)(NetBuilder&);

Translation TranslationOf(const Section& section) {
  static const std::map<std::string, Translation> kTranslations = {{"Gaussian_yolo", AddYolo},
                                                                   {"activation", AddActivationSection},
                                                                   {"avgpool", AddAveragePool},
                                                                   {"batchnorm", AddBatchNorm},
                                                                   {"connected", AddConnected},
                                                                   {"contrastive", AddContrastive},
                                                                   {"conv_lstm", AddConvLstm},
                                                                   {"convolutional", AddConvolutional},
                                                                   {"cost", AddCost},
                                                                   {"crnn", AddCrnn},
                                                                   {"crop", AddCrop},
                                                                   {"detection", AddDetection},
                                                                   {"dropout", AddDropout},
                                                                   {"empty", AddEmpty},
                                                                   {"local", AddLocal},
                                                                   {"local_avgpool", AddPool},
                                                                   {"maxpool", AddPool},
                                                                   {"region", AddRegion},
                                                                   {"reorg", AddReorg},
                                                                   {"reorg3d", AddReorg},
                                                                   {"route", AddRoute},
                                                                   {"sam", AddSam},
                                                                   {"scale_channels", AddScaleChannels},
                                                                   {"shortcut", AddShortcut},
                                                                   {"softmax", AddSoftmax},
                                                                   {"upsample", AddUpsample},
                                                                   {"yolo", AddYolo}};
  if (const auto found = kTranslations.find(section.name()); found != kTranslations.end()) return found->second;
  std::string names;
  for (const auto& [name, translation] : kTranslations) names += Text(names.empty() ? "" : ", ", name);
  throw Error(section.origin(),
              Text('[', section.name(), "] is not supported; the sections after [net] can be ", names));
}

void AddShape(caffe::LayerParameter& input, const Shape& shape) {
  input.mutable_input_param()->add_shape()->mutable_dim()->Add(shape.begin(), shape.end());
}

// The TRAIN phase's input and counter. Later sections decide which tops they need.
struct Inputs {
  caffe::LayerParameter& train;
  caffe::LayerParameter& counter;
};

Inputs AddInputs(NetBuilder& builder) {
  const FeatureMap& image = builder.batching().input;
  caffe::LayerParameter& train = OnlyIn(caffe::TRAIN, builder.Add("Input", kData, {}, {kData}));
  AddShape(train, {builder.batching().rows, image.channels, image.height, image.width});
  AddShape(OnlyIn(caffe::TEST, builder.Add("Input", kData, {}, {kData})),
           {1, image.channels, image.height, image.width});

  // In TEST the counter only stores the number of images seen, so that loading and saving weights preserves it.
  caffe::LayerParameter& counter = OnlyIn(caffe::TRAIN, builder.Add("ImageCounter", kSeen, {kData}, {}));
  OnlyIn(caffe::TEST, builder.Add("ImageCounter", kSeen, {}, {}));
  return {train, counter};
}

void FinishInputs(const NetBuilder& builder, const Inputs& inputs) {
  if (builder.UsesSeen()) inputs.counter.add_top(kSeen);
  const Section* head = builder.cfg().LastHead();
  if (head == nullptr && builder.target_count() == 0) return;
  const std::int64_t rows = builder.batching().rows;
  inputs.train.add_top(kLabel);
  AddShape(inputs.train, head != nullptr ? Shape{rows, MaxBoxes(*head), 5} : Shape{rows, builder.target_count()});
}

void CheckKeys(NetBuilder& builder) {
  const Section& section = builder.section();
  RefuseUnsupportedKeys(section);
  for (const std::string& key : UntrainableKeys(section)) {
    builder.ForTraining([&] { section.Fail(key, " is not supported in training; remove it"); });
  }
}

}  // namespace

NetDefinition TranslateNet(const Cfg& cfg, const TranslationOptions& options) {
  if (cfg.net.Has("inputs") && !cfg.net.Has("width")) {
    cfg.net.Fail("inputs", " is not supported: this is a model of text, and only nets for images are");
  }
  NetBuilder builder(cfg, options);
  const Inputs inputs = AddInputs(builder);
  CheckKeys(builder);
  for (const Section& section : cfg.sections) {
    const Translation translation = TranslationOf(section);
    builder.BeginSection();
    CheckKeys(builder);
    builder.EndSection(translation(builder));
  }
  FinishInputs(builder, inputs);
  WarnOfIneffectiveLines(cfg.net);
  std::ranges::for_each(cfg.sections, WarnOfIneffectiveLines);
  NetDefinition net = std::move(builder).Finish();
  net.param.set_force_backward(true);
  net.param.set_force_backward_phase(caffe::TRAIN);
  return net;
}

}  // namespace framework::darknet
