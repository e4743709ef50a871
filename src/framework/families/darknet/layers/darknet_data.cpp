// DarknetData serves a detector's images and boxes from a Darknet list, augmented as Darknet does it. Its tops are the
// images (N, C, H, W) and the ground truth (N, max_boxes, 5).
#include <glog/logging.h>

#include <utility>

#include "framework/core/ranks.hpp"
#include "framework/families/darknet/data/source.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework::darknet {
namespace {

class DarknetDataLayer final : public PrefetchingLayer {
  static constexpr char kMessage[] = "darknet_data_param";

  Arity arity() const override { return Arity::Exactly(0, 2); }

  Feed Open() override {
    const caffe::DarknetDataParameter& p = param().darknet_data_param();
    const std::int64_t batch_size = BatchSizeField(*this, kMessage, p.batch_size());
    CheckFields(p);
    const std::filesystem::path list = SourceField(*this, kMessage, p.source(), "a text file that lists the images");
    Sources sources = {list};
    for (const std::string& more : p.more_sources()) sources.push_back(SourceField(*this, kMessage, more, "a list"));
    std::vector<LabelledImage> images = ReadLabelledImages(sources, {.classes = static_cast<int>(p.classes())});
    LOG(INFO) << "Found " << images.size() << " images in " << list.string();
    return {std::make_unique<Source>(std::move(images), p, seed(), CurrentRanks().count), batch_size};
  }

  void CheckFields(const caffe::DarknetDataParameter& p) const {
    const auto check = [this](const char* name, double value, double least, double most) {
      if (!(value >= least && value <= most)) {
        FailField(Text(kMessage, '.', name), " is ", value, "; use ", least, " to ", most);
      }
    };
    constexpr double kLongestSide = 1 << 14;
    constexpr double kMost = 1 << 19;
    check("height", p.height(), 1, kLongestSide);
    check("width", p.width(), 1, kLongestSide);
    check("resize_step", p.resize_step(), 1, kLongestSide);
    check("classes", p.classes(), 1, kMost);
    check("max_boxes", p.max_boxes(), 1, kMost);
    check("subdivisions", p.subdivisions(), 1, kMost);
    check("time_steps", p.time_steps(), 1, kMost);
    check("augment_speed", p.augment_speed(), 1, kMost);
    check("jitter", p.jitter(), 0, 1);
    check("hue", p.hue(), 0, kMost);
    check("saturation", p.saturation(), 1, kMost);
    check("exposure", p.exposure(), 1, kMost);
    check("blur", p.blur(), 0, kLongestSide);
    check("resize", p.resize(), 1, 10);
    check("random", p.random(), 1, 10);
    if (p.channels() != 1 && p.channels() != 3) {
      FailField(Text(kMessage, ".channels"), " is ", p.channels(), "; use 1 or 3");
    }
    if (p.batch_size() % p.time_steps() != 0) {
      FailField(Text(kMessage, ".time_steps"), " is ", p.time_steps(), "; it has to divide batch_size, ",
                p.batch_size());
    }
  }
};
REGISTER_LAYER("DarknetData", DarknetDataLayer);

}  // namespace
}  // namespace framework::darknet
