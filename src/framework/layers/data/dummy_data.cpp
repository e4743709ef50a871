// DummyData produces blobs from fillers. A top with a random filler is drawn again on each pass. A top with a constant
// filler is filled once, and so keeps what a script writes to it.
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

  // Returns a top's entry in a repeated field, which holds one entry for all the tops or one for each.
  template <class Repeated>
  const auto& EntryFor(const char* field, const Repeated& entries, int top) const {
    if (entries.size() != 1 && entries.size() != param().top_size()) {
      FailField(Text("dummy_data_param.", field), " is given ", Plural(entries.size(), "time"), " for ",
                Plural(param().top_size(), "top"), "; give one for all, or one for each");
    }
    return entries[top % entries.size()];
  }

  Shape ShapeOf(int top) const {
    const caffe::DummyDataParameter& p = param().dummy_data_param();
    if (p.num().empty() && p.channels().empty() && p.height().empty() && p.width().empty()) {
      return ToShape(EntryFor("shape", p.shape(), top));
    }
    if (!p.shape().empty()) {
      FailField("dummy_data_param.shape", " is given beside num, channels, height and width; keep one");
    }
    return {EntryFor("num", p.num(), top), EntryFor("channels", p.channels(), top), EntryFor("height", p.height(), top),
            EntryFor("width", p.width(), top)};
  }

  const caffe::FillerParameter& FillerOf(int top) const {
    const auto& fillers = param().dummy_data_param().data_filler();
    return fillers.empty() ? caffe::FillerParameter::default_instance() : EntryFor("data_filler", fillers, top);
  }

  bool IsConstant(int top) const { return FillerOf(top).type() == "constant"; }
};
REGISTER_LAYER("DummyData", DummyDataLayer);

}  // namespace
}  // namespace framework
