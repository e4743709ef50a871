#include "framework/families/darknet/layers/head_fields.hpp"

#include <algorithm>
#include <numeric>

namespace framework::darknet::yolo {
namespace {

constexpr std::int64_t kLargest = 1 << 24;  // The largest class count or side: fp32 holds integers exactly up to 2^24.

}  // namespace

template <class Fields>
void HeadFields::Read(const Layer& layer, const Fields& fields, const std::vector<std::uint32_t>& mask) {
  if (fields.classes() < 1 || fields.classes() > kLargest) {
    layer.FailField(message_ + ".classes", " is ", fields.classes(), "; use 1 to ", kLargest);
  }
  const auto is_size = [](float size) { return size > 0 && std::isfinite(size); };
  if (fields.anchors().empty() || fields.anchors_size() % 2 != 0 || !std::ranges::all_of(fields.anchors(), is_size)) {
    layer.FailField(message_ + ".anchors", " has to be a width and a height for each anchor, all above 0");
  }
  anchors_.Resize(fields.anchors_size() / 2);
  Size* sizes = anchors_.Overwrite(Device::kCpu);
  for (int i = 0; i < anchors(); ++i) sizes[i] = {fields.anchors(2 * i), fields.anchors(2 * i + 1)};

  if (!mask.empty() && std::ranges::max(mask) >= anchors_.size()) {
    layer.FailField(message_ + ".mask", " has ", std::ranges::max(mask), ", but the anchors are 0 to ", anchors() - 1);
  }
  grid_.classes = static_cast<int>(fields.classes());
  grid_.slots = mask.empty() ? anchors() : static_cast<int>(mask.size());
  anchor_of_slot_.Resize(grid_.slots);
  int* slots = anchor_of_slot_.Overwrite(Device::kCpu);
  std::iota(slots, slots + grid_.slots, 0);
  std::ranges::copy(mask, slots);
}

void HeadFields::ReadRegion(const Layer& layer) {
  message_ = "region_param";
  Read(layer, layer.param().region_param(), {});
}

void HeadFields::ReadYolo(const Layer& layer) {
  const caffe::YoloParameter& fields = layer.param().yolo_param();
  message_ = "yolo_param";
  squares_sizes_ = fields.new_coords();
  grid_.gaussian = fields.gaussian();
  corner_ = fields.yolo_point() == caffe::YoloParameter::CENTER     ? 0
            : fields.yolo_point() == caffe::YoloParameter::LEFT_TOP ? 0.5F
                                                                    : -0.5F;
  if (fields.gaussian() && (fields.new_coords() || fields.focal_loss())) {
    layer.FailField("yolo_param.gaussian", " goes with neither new_coords nor focal_loss");
  }
  Read(layer, fields, {fields.mask().begin(), fields.mask().end()});
}

void HeadFields::Fit(const Layer& layer, const Blob& head, const std::string& described) {
  const std::int64_t channels = std::int64_t{grid_.slots} * grid_.channels_per_slot();
  if (head.num_axes() != 4 || head.channels() != channels || std::max(head.height(), head.width()) > kLargest) {
    layer.Fail(described, " has to be images x ", channels, " x height x width, for ", grid_.slots, " anchors of ",
               grid_.channels_per_slot() - grid_.classes, " + ", grid_.classes,
               " entries each; give the layer before that many outputs");
  }
  grid_.images = head.num();
  grid_.height = static_cast<int>(head.height());
  grid_.width = static_cast<int>(head.width());
  unit_ = {static_cast<float>(grid_.width), static_cast<float>(grid_.height)};
}

void HeadFields::FitInput(const Layer& layer, const Blob& input, const std::string& described) {
  if (input.num_axes() != 4 || input.count(2) == 0) {
    layer.Fail(described, " has to be the net's images, in whose pixels the anchors are");
  }
  unit_ = {static_cast<float>(input.width()), static_cast<float>(input.height())};
}

}  // namespace framework::darknet::yolo
