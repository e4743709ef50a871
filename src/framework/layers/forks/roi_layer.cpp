#include "framework/layers/forks/roi_layer.hpp"

#include <cmath>
#include <utility>

#include "framework/core/units.hpp"

namespace framework {

void RoiLayer::AxisTables::Resize(std::int64_t boxes, std::int64_t cells, std::int64_t bins, bool weighted) {
  cells_ = static_cast<int>(cells);
  bins_ = static_cast<int>(bins);
  cells_of_bin_.Resize(Count({boxes, bins}));
  bins_of_cell_.Resize(Count({boxes, cells}));
  weights_.Resize(weighted ? Count({boxes, bins, cells}) : 0);
}

RoiAxis RoiLayer::AxisTables::On(Device device) {
  return {cells_, bins_, cells_of_bin_.Modify(device), bins_of_cell_.Modify(device), weights_.Modify(device)};
}

void RoiLayer::ReadGrid(const char* message, std::uint32_t pooled_h, std::uint32_t pooled_w, float spatial_scale) {
  for (const auto& [name, size] : {std::pair{".pooled_h", pooled_h}, {".pooled_w", pooled_w}}) {
    if (size == 0) FailField(Text(message, name), " is 0 or missing; use 1 or more");
    if (size > kLargestSide) FailField(Text(message, name), " is ", size, "; use 1 to ", kLargestSide);
  }
  height_ = static_cast<int>(pooled_h);
  width_ = static_cast<int>(pooled_w);
  scale_ = spatial_scale;
  if (!(scale_ > 0) || std::isinf(scale_)) {
    FailField(Text(message, ".spatial_scale"), " is ", scale_, "; use the size of the features over the image's");
  }
}

void RoiLayer::ReshapeTables(const Blobs& bottom, const Blobs& top, bool weighted,
                             std::optional<std::int64_t> outputs) {
  const Blob& features = *bottom[0];
  if (features.num_axes() != 4 || Min(features.height(), features.width()) < 1 ||
      Max(features.height(), features.width()) > kLargestSide) {
    Fail(Describe(bottom, 0), " has to have four axes: images, channels, and a height and width of 1 to ",
         kLargestSide);
  }
  const std::int64_t boxes = bottom[1]->num();
  if (bottom[1]->num_axes() < 2 || bottom[1]->count(1) != kBoxFields || boxes > kUnlimited) {
    Fail(Describe(bottom, 1), " has to have a row for each box, of five numbers: image, x1, y1, x2, y2");
  }
  top[0]->Reshape({boxes, outputs.value_or(features.channels()), height_, width_});
  rows_.Resize(boxes, features.height(), height_, weighted);
  columns_.Resize(boxes, features.width(), width_, weighted);
  image_of_box_.Resize(boxes);
  first_box_.Resize(features.num());
  next_box_.Resize(boxes);
}

RoiGeometry RoiLayer::PrepareBackward(Device device, const Blobs& bottom) {
  const InvertBins invert{GeometryOn(device, *bottom[0])};
  Launch(device, Indices{invert.count(), height_}, invert);
  return invert.geometry;
}

std::optional<std::string> RoiLayer::DescribeFault(std::string_view what, const std::string& value, int box) const {
  if (what != kCoordinateGuard) return std::nullopt;
  return Text(box == IndexGuard::kLastPosition ? "a box" : Text("box ", box), " in \"", param().bottom(1),
              "\" has the coordinate ", value, "; give finite numbers");
}

IndexGuard RoiLayer::ImageGuard(Device device, std::int64_t images) const {
  return context().Guard(device, *this, "image index", images,
                         Text('"', param().bottom(0), "\" has ", Plural(images, "image"), ", and each box in \"",
                              param().bottom(1), "\" has to be: image, x1, y1, x2, y2"));
}

RoiGeometry RoiLayer::GeometryOn(Device device, const Blob& features) {
  const Layout layout = features.format(device).layout;
  const RoiAxis rows = rows_.On(device);
  const RoiAxis columns = columns_.On(device);
  return {.bottom = {features.num(), features.channels(), rows.cells, columns.cells, layout},
          .top = {image_of_box_.size(), features.channels(), height_, width_, layout},
          .rows = rows,
          .columns = columns,
          .image_of_box = image_of_box_.Modify(device),
          .first_box = first_box_.Modify(device),
          .next_box = next_box_.Modify(device)};
}

}  // namespace framework
