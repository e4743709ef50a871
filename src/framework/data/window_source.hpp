// Serves R-CNN's training examples, which are random windows of images, each warped to a square (Girshick et al.,
// 2014).
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "framework/data/item_source.hpp"
#include "framework/data/mean.hpp"
#include "framework/io/window_list.hpp"

namespace framework {

class WindowSource final : public ItemSource {
 public:
  struct Options {
    std::filesystem::path list;
    std::string root_folder;
    int size = 0;         // The side of the square.
    int context_pad = 0;  // The pixels at each edge of the square that show the window's surroundings.
    bool square = false;  // Widens a window to a square, rather than stretching it.
    bool mirror = false;
    Mean mean;  // A mean image must be at least `size` on each side, and its middle is used.
    float scale = 1;
    std::uint64_t seed = 0;
  };

  // The windows from which a batch is drawn. It has background windows first, and then `foreground_count` of the
  // others.
  struct Pools {
    std::vector<ListedWindow> background;
    std::vector<ListedWindow> foreground;
    std::int64_t foreground_count = 0;
  };

  WindowSource(std::vector<ListedImage> images, int channels, Pools pools, Options options);

  std::int64_t num_items() const override { return 0; }  // Random sampling has no epochs.
  std::vector<Shape> item_shapes() const override { return {{channels_, options_.size, options_.size}, {}}; }
  int useful_threads(std::int64_t batch_size) const override { return DecodingThreads(batch_size); }
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  void Warp(const ListedWindow& window, bool mirrored, float* out) const;

  std::vector<ListedImage> images_;
  int channels_;
  Pools pools_;
  Options options_;
};

}  // namespace framework
