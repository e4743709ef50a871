// RoIData is the data layer of Faster R-CNN, for images with annotations in PASCAL VOC's XML. roi_source.hpp has its
// tops.
#include <array>
#include <memory>
#include <utility>

#include "framework/families/detection/data/roi_source.hpp"
#include "framework/families/detection/label_map.hpp"
#include "framework/families/detection/layers/rcnn.hpp"
#include "framework/io/field_checker.hpp"
#include "framework/io/files.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework::detection {
namespace {

class RoIDataLayer final : public PrefetchingLayer {
  Arity arity() const override { return Arity::Exactly(0, 3); }

  Feed Open() override {
    constexpr char kMessage[] = "roi_data_param";
    constexpr float kLongestSide = 1 << 14;
    caffe::RoIDataParameter fields = WithParamStr(*this, param().roi_data_param());
    const FieldChecker check(origin().Field(kMessage), kMessage);
    if (fields.scale().empty()) fields.add_scale(600);
    for (const std::uint32_t side : fields.scale()) check.Range("scale", static_cast<float>(side), 1, kLongestSide);
    check.Range("max_size", static_cast<float>(fields.max_size()), 1, kLongestSide);
    if (fields.mean_value().empty()) {
      for (const float mean : {102.9801F, 115.9465F, 122.7717F}) fields.add_mean_value(mean);
    }
    if (fields.mean_value_size() != 3)
      check.Fail("mean_value", " is given ", fields.mean_value_size(), " times; give blue, green and red");

    const std::filesystem::path list = ResolvePath(fields.source(), origin().file());
    if (std::error_code ignored; !fields.has_source() && !std::filesystem::exists(list, ignored)) {
      Fail("it reads ", list, " by default, and there is no such file; put PASCAL VOC there, or name another list as ",
           param().has_python_param() ? "'source' in its param_str" : "roi_data_param.source");
    }
    RoiSource::Options options{list, ResolvePath(fields.root_folder(), origin().file()), LabelsOf(fields), fields,
                               seed()};
    return {std::make_unique<RoiSource>(std::move(options)), 1};
  }

  std::map<std::string, int> LabelsOf(const caffe::RoIDataParameter& fields) const {
    constexpr std::array kVocClasses = {
        "aeroplane",   "bicycle", "bird",  "boat",      "bottle", "bus",         "car",   "cat",  "chair", "cow",
        "diningtable", "dog",     "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"};
    if (fields.has_label_map_file()) return ReadLabelMap(ResolvePath(fields.label_map_file(), origin().file())).labels;
    std::map<std::string, int> labels;
    for (int label = 1; const char* name : kVocClasses) labels[name] = label++;
    return labels;
  }
};
REGISTER_LAYER("RoIData", RoIDataLayer);

}  // namespace
}  // namespace framework::detection
