// ROIPooling (Girshick, 2015) and ROIAlign (He et al., 2017): a grid of fixed size from each box of a feature map.
#include <cmath>

#include "framework/core/units.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/vision/roi_kernels.hpp"

namespace framework {
namespace {

// The storage under a RoiAxis.
class AxisTables {
 public:
  void Resize(std::int64_t boxes, std::int64_t cells, std::int64_t bins, bool weighted) {
    cells_ = static_cast<int>(cells);
    bins_ = static_cast<int>(bins);
    cells_of_bin_.Resize(Count({boxes, bins}));
    bins_of_cell_.Resize(Count({boxes, cells}));
    weights_.Resize(weighted ? Count({boxes, bins, cells}) : 0);
  }

  RoiAxis On(Device device) {
    return {cells_, bins_, cells_of_bin_.Modify(device), bins_of_cell_.Modify(device), weights_.Modify(device)};
  }

 private:
  int cells_ = 0;
  int bins_ = 0;
  Array<Range> cells_of_bin_;
  Array<Range> bins_of_cell_;
  Array<float> weights_;
};

// Bottoms: the features, and boxes of the form `image, x1, y1, x2, y2`.
class RoiLayer : public PortableLayer {
 protected:
  static constexpr std::int64_t kLargestSide = 1 << 15;  // A cell's number in its map then fits 32 bits.

  template <class Fields>
  void ReadGrid(const char* message, const Fields& fields) {
    for (const auto& [name, size] : {std::pair{".pooled_h", fields.pooled_h()}, {".pooled_w", fields.pooled_w()}}) {
      if (size == 0) FailField(Text(message, name), " is 0 or missing; use 1 or more");
      if (size > kLargestSide) FailField(Text(message, name), " is ", size, "; use 1 to ", kLargestSide);
    }
    height_ = static_cast<int>(fields.pooled_h());
    width_ = static_cast<int>(fields.pooled_w());
    scale_ = fields.spatial_scale();
    if (!(scale_ > 0) || std::isinf(scale_)) {
      FailField(Text(message, ".spatial_scale"), " is ", scale_, "; use the size of the features over the image's");
    }
  }

  void ReshapeTables(const Blobs& bottom, const Blobs& top, bool weighted) {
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
    top[0]->Reshape({boxes, features.channels(), height_, width_});
    rows_.Resize(boxes, features.height(), height_, weighted);
    columns_.Resize(boxes, features.width(), width_, weighted);
    image_of_box_.Resize(boxes);
    first_box_.Resize(features.num());
    next_box_.Resize(boxes);
  }

  template <class Bins>
  RoiGeometry PrepareForward(Device device, const Blobs& bottom, const Bins& bins) {
    const RoiGeometry geometry = GeometryOn(device, *bottom[0]);
    const IndexGuard image_guard =
        context().Guard(device, *this, "image index", geometry.bottom.num,
                        Text('"', param().bottom(0), "\" has ", Plural(geometry.bottom.num, "image"),
                             ", and each box in \"", param().bottom(1), "\" has to be: image, x1, y1, x2, y2"));
    Launch(device, Indices{geometry.top.num * (height_ + width_), geometry.bottom.width},
           LayBins<Bins>{geometry, bins, bottom[1]->data(device), scale_, image_guard,
                         context().Guard(device, *this, kCoordinateGuard, 0, "")});
    return geometry;
  }

  RoiGeometry PrepareBackward(Device device, const Blobs& bottom) {
    const InvertBins invert{GeometryOn(device, *bottom[0])};
    Launch(device, Indices{invert.count(), height_}, invert);
    return invert.geometry;
  }

 private:
  static constexpr char kCoordinateGuard[] = "coordinate";

  Arity arity() const final { return Arity::Exactly(2, 1); }
  Traits traits() const final {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .formatted_bottoms = 1,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }
  bool HasGradient(int bottom) const final { return bottom == 0; }

  std::optional<std::string> DescribeFault(std::string_view what, const std::string& value, int box) const final {
    if (what != kCoordinateGuard) return std::nullopt;
    return Text(box == IndexGuard::kLastPosition ? "a box" : Text("box ", box), " in \"", param().bottom(1),
                "\" has the coordinate ", value, "; give finite numbers");
  }

  RoiGeometry GeometryOn(Device device, const Blob& features) {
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

  int height_ = 0;
  int width_ = 0;
  float scale_ = 1;
  AxisTables rows_;
  AxisTables columns_;
  Array<int> image_of_box_;
  Array<int> first_box_;
  Array<int> next_box_;
};

class ROIPoolingLayer final : public RoiLayer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    ReadGrid("roi_pooling_param", param().roi_pooling_param());
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    ReshapeTables(bottom, top, /*weighted=*/false);
    chosen_.Resize(top[0]->count());
  }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const RoiGeometry geometry = PrepareForward(device, bottom, RoundedBins{});
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(
          device, geometry.top,
          RoiMax<T>{geometry, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device), chosen_.Overwrite(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const RoiGeometry geometry = PrepareBackward(device, bottom);
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, geometry.bottom,
             RoiMaxGradient<T>{geometry, top[0]->diff<T>(device), chosen_.Read(device),
                               bottom[0]->mutable_diff<T>(device)});
    });
  }

  Array<std::int32_t> chosen_;
};
REGISTER_LAYER("ROIPooling", ROIPoolingLayer);

class ROIAlignLayer final : public RoiLayer {
  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& /*top*/) override {
    ReadGrid("roi_align_param", fields());
    if (fields().sampling_ratio() > kLargestSide) {
      FailField("roi_align_param.sampling_ratio", " is ", fields().sampling_ratio(), "; use 1 to ", kLargestSide,
                ", or 0 for a sample in each cell");
    }
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override { ReshapeTables(bottom, top, /*weighted=*/true); }

  void Forward(Device device, const Blobs& bottom, const Blobs& top) override {
    const RoiGeometry geometry =
        PrepareForward(device, bottom, SampledBins{fields().sampling_ratio(), fields().aligned()});
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, geometry.top, RoiMean<T>{geometry, bottom[0]->data<T>(device), top[0]->mutable_data<T>(device)});
    });
  }

  void Backward(Device device, const Blobs& top, const std::vector<bool>& /*propagate_down*/,
                const Blobs& bottom) override {
    const RoiGeometry geometry = PrepareBackward(device, bottom);
    WithType(top[0]->format(device).type, [&]<class T>() {
      Launch(device, geometry.bottom,
             RoiMeanGradient<T>{geometry, top[0]->diff<T>(device), bottom[0]->mutable_diff<T>(device)});
    });
  }

  const caffe::ROIAlignParameter& fields() const { return param().roi_align_param(); }
};
REGISTER_LAYER("ROIAlign", ROIAlignLayer);

}  // namespace
}  // namespace framework
