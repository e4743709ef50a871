// The base of the layers that pool a grid of fixed size from each region of interest of a feature map.
//
// The bottoms are the features (N, C, H, W), and R boxes, each a row of `image, x1, y1, x2, y2`. The top is
// (R, C, pooled_h, pooled_w).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "framework/kit/array.hpp"
#include "framework/kit/portable_layer.hpp"
#include "framework/layers/forks/roi_kernels.hpp"

namespace framework {

class RoiLayer : public PortableLayer {
 protected:
  static constexpr std::int64_t kLargestSide = 1 << 15;  // The index of a cell in its feature map then fits in 32 bits.

  Traits traits() const override {
    return {.types = Types::kAny,
            .layouts = Layouts::kAny,
            .formatted_bottoms = 1,
            .backward_reads = Reads::kNothing,
            .replayable = true};
  }
  bool HasGradient(int bottom) const override { return bottom == 0; }

  // Checks and stores the fields that most of these layers have. `message` is the name of their message, for errors.
  void ReadGrid(const char* message, std::uint32_t pooled_h, std::uint32_t pooled_w, float spatial_scale);
  // Checks the bottoms, and sizes the top and the tables. With `weighted` the tables have room for a weight per cell.
  // The top has `outputs` channels, or else those of the features.
  void ReshapeTables(const Blobs& bottom, const Blobs& top, bool weighted, std::optional<std::int64_t> outputs = {});

  // Fills the tables that say which cells each bin covers.
  template <class Bins>
  RoiGeometry PrepareForward(Device device, const Blobs& bottom, const Bins& bins, bool covers_whole_pixels = false) {
    const RoiGeometry geometry = GeometryOn(device, *bottom[0]);
    Launch(device, Indices{geometry.top.num * (height_ + width_), geometry.bottom.width},
           ComputeBins<Bins>{geometry, bins, bottom[1]->data(device), scale_, covers_whole_pixels,
                             ImageGuard(device, geometry.bottom.num),
                             context().Guard(device, *this, kCoordinateGuard, 0, "")});
    return geometry;
  }
  // Fills the inverse tables, which say which bins cover each cell.
  RoiGeometry PrepareBackward(Device device, const Blobs& bottom);

 private:
  static constexpr char kCoordinateGuard[] = "coordinate";

  // Owns the arrays that a RoiAxis points to.
  class AxisTables {
   public:
    void Resize(std::int64_t boxes, std::int64_t cells, std::int64_t bins, bool weighted);
    RoiAxis On(Device device);

   private:
    int cells_ = 0;
    int bins_ = 0;
    Array<Range> cells_of_bin_;
    Array<Range> bins_of_cell_;
    Array<float> weights_;
  };

  Arity arity() const final { return Arity::Exactly(2, 1); }
  std::optional<std::string> DescribeFault(std::string_view what, const std::string& value, int box) const final;

  IndexGuard ImageGuard(Device device, std::int64_t images) const;
  RoiGeometry GeometryOn(Device device, const Blob& features);

  int height_ = 0;
  int width_ = 0;
  float scale_ = 1;
  AxisTables rows_;
  AxisTables columns_;
  Array<int> image_of_box_;
  Array<int> first_box_;
  Array<int> next_box_;
};

}  // namespace framework
