// Serves one image at a time for Faster R-CNN. The tops are the image, its height, width and scale, and its objects as
// rows of x1, y1, x2, y2 and a label, in the pixels of the scaled image.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "caffe.pb.h"
#include "framework/box.hpp"
#include "framework/data/item_order.hpp"
#include "framework/data/item_source.hpp"
#include "framework/io/image_list.hpp"

namespace framework::detection {

class RoiSource final : public ItemSource {
 public:
  struct Options {
    std::filesystem::path list;
    std::string root_folder;
    std::map<std::string, int> labels;
    caffe::RoIDataParameter fields;  // It has a scale, and three mean values.
    std::uint64_t seed = 0;
  };

  // It reads every annotation. As in py-faster-rcnn, difficult objects are left out, and so are images without others.
  explicit RoiSource(Options options);

  std::int64_t num_items() const override { return std::ssize(entries_); }
  std::vector<Shape> item_shapes() const override;
  Shape list_shape() const override { return {1, kColumns}; }
  int useful_threads(std::int64_t batch_size) const override { return DecodingThreads(batch_size); }
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  static constexpr std::int64_t kColumns = 5;

  struct Object {
    Box box;  // Its pixels are counted from 0.
    int label = 0;
  };

  struct Entry {
    std::filesystem::path image;
    int line = 0;
    std::vector<Object> objects;
  };

  static std::vector<Entry> ReadEntries(const Options& options);
  static Entry ReadEntry(const Options& options, const ListedPair& pair);

  Options options_;
  std::vector<Entry> entries_;
  ItemOrder order_;
};

}  // namespace framework::detection
