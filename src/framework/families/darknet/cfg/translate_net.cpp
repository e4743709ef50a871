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
  static const std::map<std::string, Translation> kTranslations = {{"avgpool", AddAveragePool},
                                                                   {"connected", AddConnected},
                                                                   {"conv_lstm", AddConvLstm},
                                                                   {"convolutional", AddConvolutional},
                                                                   {"dropout", AddDropout},
                                                                   {"maxpool", AddMaxPool},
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

void AddInputs(NetBuilder& builder) {
  const FeatureMap& image = builder.batching().input;
  const std::int64_t rows = builder.batching().rows;
  caffe::LayerParameter& train = OnlyIn(caffe::TRAIN, builder.Add("Input", kData, {}, {kData}));
  AddShape(train, {rows, image.channels, image.height, image.width});
  if (const Section* head = builder.cfg().LastHead()) {
    train.add_top(kLabel);
    AddShape(train, {rows, MaxBoxes(*head), 5});
  }
  AddShape(OnlyIn(caffe::TEST, builder.Add("Input", kData, {}, {kData})),
           {1, image.channels, image.height, image.width});

  // In TEST the counter only stores the number of images seen, so that loading and saving weights preserves it.
  caffe::LayerParameter& counter = OnlyIn(caffe::TRAIN, builder.Add("ImageCounter", kSeen, {kData}, {}));
  if (builder.UsesSeen()) counter.add_top(kSeen);
  OnlyIn(caffe::TEST, builder.Add("ImageCounter", kSeen, {}, {}));
}

}  // namespace

NetDefinition TranslateNet(const Cfg& cfg) {
  RefuseUnsupportedKeys(cfg.net);
  NetBuilder builder(cfg);
  AddInputs(builder);
  WarnOfIneffectiveLines(cfg.net);
  for (const Section& section : cfg.sections) {
    const Translation translation = TranslationOf(section);
    RefuseUnsupportedKeys(section);
    builder.BeginSection();
    builder.EndSection(translation(builder));
    WarnOfIneffectiveLines(section);
  }
  NetDefinition net = std::move(builder).Finish();
  net.param.set_force_backward(true);
  net.param.set_force_backward_phase(caffe::TRAIN);
  return net;
}

}  // namespace framework::darknet
