// DetectionRows turns the top of a MultiBoxDetection into that of a DetectionOutput, (1, 1, K, 7), without the rows of
// class -1. Only a forward pass knows K, so it runs on the host.
#include <algorithm>
#include <vector>

#include "framework/families/detection/detection.hpp"
#include "framework/families/mxnet/layers/multibox_detection.hpp"
#include "framework/layer.hpp"

namespace framework::mxnet {
namespace {

using detection::kDetectionColumns;

class DetectionRowsLayer final : public Layer {
  Arity arity() const override { return Arity::Exactly(1, 1); }
  Traits traits() const override { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const override { return false; }

  void LayerSetUp(const Blobs& /*bottom*/, const Blobs& top) override { top[0]->Reshape({1, 1, 1, kDetectionColumns}); }

  void Reshape(const Blobs& bottom, const Blobs& /*top*/) override {
    if (bottom[0]->num_axes() != 3 || bottom[0]->shape(2) != kRowColumns) {
      Fail(Describe(bottom, 0), " has to be images x rows x 6; use the top of a MultiBoxDetection");
    }
  }

  // An image without a detection gets a row of -1, as from DetectionOutput.
  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    std::vector<float> rows;
    const float* row = bottom[0]->cpu_data();
    for (std::int64_t image = 0; image < bottom[0]->shape(0); ++image) {
      const std::size_t before = rows.size();
      for (const float* end = row + bottom[0]->count(1); row != end; row += kRowColumns) {
        if (row[0] < 0) continue;
        rows.push_back(static_cast<float>(image));
        rows.insert(rows.end(), row, row + kRowColumns);
      }
      if (rows.size() > before) continue;
      rows.push_back(static_cast<float>(image));
      rows.insert(rows.end(), kRowColumns, -1);
    }
    top[0]->Reshape({1, 1, std::ssize(rows) / kDetectionColumns, kDetectionColumns});
    std::ranges::copy(rows, top[0]->mutable_cpu_data());
  }
};
REGISTER_LAYER("DetectionRows", DetectionRowsLayer);

}  // namespace
}  // namespace framework::mxnet
