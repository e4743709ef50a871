// Serves videos that are kept as folders of frames. Each is cut into equal segments, a run of frames is taken from
// each, and all of those are stacked as channels. The second top is the label, as (1, 1, 1).
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "framework/data/item_order.hpp"
#include "framework/data/item_source.hpp"
#include "framework/data/transform.hpp"
#include "framework/layers/forks/video/frame_pattern.hpp"

namespace framework {

class VideoSource final : public ItemSource {
 public:
  struct Options {
    std::filesystem::path list;
    caffe::VideoDataParameter fields;
    caffe::TransformationParameter cropping;
    FramePattern pattern;
    bool is_training = false;
    std::uint64_t seed = 0;
  };

  // It reads the list, and the first video to learn its shape.
  VideoSource(Options options, Transform transform);

  std::int64_t num_items() const override { return std::ssize(videos_); }
  std::vector<Shape> item_shapes() const override { return {form_.shape(), {1, 1, 1}}; }
  int useful_threads(std::int64_t batch_size) const override { return DecodingThreads(batch_size); }
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  struct Video {
    std::string folder;
    int frames = 0;
    int label = 0;
    int line = 0;
  };

  static std::vector<Video> ReadVideos(const Options& options);
  // Returns the files of one item, in the order of its channels.
  std::vector<std::string> DrawFrames(const Video& video, RandomStream& random) const;
  // Calls `use` with the stacked frames, and adds the line of the list to errors.
  template <class Use>
  void WithFrames(const Video& video, std::int64_t position, const Use& use) const;

  Options options_;
  Transform transform_;
  std::vector<Video> videos_;
  ItemOrder order_;
  ImageForm form_;
};

}  // namespace framework
