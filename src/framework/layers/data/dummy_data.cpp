// Blobs made up by fillers. Random ones are drawn anew on each pass; constant ones keep what a script writes to them.
#include "framework/core/units.hpp"
#include "framework/io/blob_proto.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/kit/random.hpp"
#include "framework/layers/filler.hpp"

namespace framework {
namespace {

class DummyDataLayer final : public PortableLayer {
  Sharding sharding() override { return Sharding::kAnyBatch; }
  Arity arity() const override { return {.max_bottoms = 0, .min_tops = 1}; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) override {
    for (int i = 0; i < std::ssize(top); ++i) {
      top[i]->Reshape(ShapeOf(i));
      CheckFiller(FillerOf(i), top[i]->shape());
      if (IsConstant(i) && FillerOf(i).value() != 0) Fill(Device::kCpu, FillerOf(i), 0, 0, *top[i]);
    }
  }

  void Reshape(const Blobs& /*bottom*/, const Blobs& /*top*/) override {}

  void Forward(Device device, const Blobs& /*bottom*/, const Blobs& top) override {
    for (int i = 0; i < std::ssize(top); ++i) {
      if (!IsConstant(i)) Fill(device, FillerOf(i), DeriveSeed(seed(), i), context().pass(), *top[i]);
    }
  }

  // A field holds one entry for all the tops, or one for each.
  template <class Repeated>
  const auto& Pick(const char* field, const Repeated& entries, int top) const {
    if (entries.size() != 1 && entries.size() != param().top_size()) {
      FailField(Text("dummy_data_param.", field), " is given ", Plural(entries.size(), "time"), " for ",
                Plural(param().top_size(), "top"), "; give one for all, or one for each");
    }
    return entries[top % entries.size()];
  }

  Shape ShapeOf(int top) const {
    const caffe::DummyDataParameter& p = param().dummy_data_param();
    if (p.num().empty() && p.channels().empty() && p.height().empty() && p.width().empty()) {
      return ToShape(Pick("shape", p.shape(), top));
    }
    if (!p.shape().empty())
      FailField("dummy_data_param.shape", " is given beside num, channels, height and width; keep one");
    return {Pick("num", p.num(), top), Pick("channels", p.channels(), top), Pick("height", p.height(), top),
            Pick("width", p.width(), top)};
  }

  const caffe::FillerParameter& FillerOf(int top) const {
    const auto& fillers = param().dummy_data_param().data_filler();
    return fillers.empty() ? caffe::FillerParameter::default_instance() : Pick("data_filler", fillers, top);
  }

  bool IsConstant(int top) const { return FillerOf(top).type() == "constant"; }
};
REGISTER_LAYER("DummyData", DummyDataLayer);

}  // namespace
}  // namespace framework
