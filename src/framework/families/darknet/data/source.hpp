// Serves Darknet's training data: random images or video clips, which are augmented and may change size over time.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/data/item_source.hpp"
#include "framework/families/darknet/data/augmentation.hpp"

namespace framework::darknet {

// An item is an image and its rows of labels. The caller must have checked the fields.
class Source final : public ItemSource {
 public:
  Source(std::vector<LabelledImage> images, caffe::DarknetDataParameter fields, std::uint64_t seed, int ranks);

  std::int64_t num_items() const override { return images_.size(); }
  std::vector<Shape> item_shapes() const override { return ShapesOf(FormIn(0)); }
  int useful_threads(std::int64_t batch_size) const override { return DecodingThreads(batch_size); }
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  // The clip and frame to which an item belongs. Without `track`, each item is a clip of its own.
  struct ClipFrame {
    std::int64_t clip;  // The position of the clip's first item.
    std::int64_t stream;
    std::int64_t frame;
  };

  ClipFrame ClipFrameOf(std::int64_t position) const;
  std::int64_t IterationOf(std::int64_t position) const {
    return position / fields_.batch_size() / fields_.subdivisions() / ranks_;
  }
  ImageForm FormIn(std::int64_t iteration) const;
  std::vector<Shape> ShapesOf(const ImageForm& form) const { return {form.shape(), {fields_.max_boxes(), 5}}; }
  void Write(std::int64_t position, const ImageForm& form, std::span<float* const> tops);
  // The frames of a clip draw the same numbers from `for_clip`, and those of one stream also from `for_stream`.
  void Compose(std::int64_t frame, const ImageForm& form, RandomStream& for_clip, RandomStream& for_stream,
               Canvas& canvas);
  void Degrade(RandomStream& for_clip, RandomStream& for_item, Canvas& canvas) const;

  DecodedImages images_;
  caffe::DarknetDataParameter fields_;
  std::uint64_t seed_;
  int ranks_;  // In one iteration, each rank takes a batch for every subdivision.
};

}  // namespace framework::darknet
