// Serves images with boxes, wherever they are stored, as augmented images and their ground truth.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "framework/data/item_source.hpp"
#include "framework/data/transform.hpp"
#include "framework/families/detection/data/annotated_datum.hpp"
#include "framework/families/detection/data/framing.hpp"

namespace framework::detection {

// One stored image. Both functions are called from the decoding threads.
struct AnnotatedRecord {
  std::function<void(AnnotatedImage& out)> decode;
  std::function<Error(const Error& error)> blame;  // Adds the record's name to an error about its content.
};

// An endless sequence of records, which repeats after `size`.
struct AnnotatedRecords {
  std::function<std::int64_t()> size;
  std::function<std::vector<AnnotatedRecord>(std::int64_t first, std::int64_t count)> read;
};

class AnnotatedSource final : public ItemSource {
 public:
  // `check` checks the fields of `layer`. The constructor reads the first record, to learn its shape and whether the
  // second top holds boxes or class labels.
  AnnotatedSource(AnnotatedRecords records, Transform transform, const caffe::LayerParameter& layer,
                  const FieldChecker& check, std::uint64_t seed);

  std::int64_t num_items() const override { return records_.size(); }
  std::vector<Shape> item_shapes() const override { return ShapesFor(first_form_); }
  Shape list_shape() const override { return {1, 1, 1, kGroundTruthColumns}; }
  int useful_threads(std::int64_t batch_size) const override { return DecodingThreads(batch_size); }
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  struct Example;
  struct FetchedBatch;

  std::vector<Shape> ShapesFor(const ImageForm& form) const;
  std::shared_ptr<FetchedBatch> Fetch(std::int64_t first, std::int64_t count);
  void Load(const AnnotatedRecord& record, std::int64_t position, Example& example) const;
  void Pack(Example& example, std::int64_t position, const ImageForm& batch, float* item) const;
  void TransformBoxes(ImageSize cropped, const Placement& placement, const ImageForm& batch,
                      std::vector<GroundTruth>& boxes) const;

  AnnotatedRecords records_;
  Transform transform_;
  Framing window_sampler_;
  caffe::DistortionParameter distortion_;
  std::vector<float> canvas_colour_;
  std::uint64_t seed_;
  ImageForm first_form_;
  bool has_boxes_ = false;
  mutable std::atomic_flag warned_of_empty_box_;
};

}  // namespace framework::detection
