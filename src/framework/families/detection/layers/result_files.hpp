// Writes detections in the formats that the benchmarks' own tools read, for DetectionOutput's save_output_param.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "framework/families/detection/detection.hpp"
#include "framework/families/detection/label_map.hpp"
#include "framework/families/detection/layers/image_sizes.hpp"

namespace framework::detection {

class ResultFiles {
 public:
  // Whether the layer's fields ask for files. Warns if they do so only in part.
  static bool Wanted(const Layer& layer);
  explicit ResultFiles(const Layer& layer);

  // Takes a batch's detections, in order of image. Rewrites the files whenever a test set is complete.
  void Add(const std::vector<Detection>& detections, std::int64_t images);

 private:
  enum class Format : std::uint8_t { kVoc, kIlsvrc, kCoco };

  std::string FileOf(int label) const;
  std::string Entry(const Detection& detection) const;
  void Write();

  ImageSizes sizes_;
  Format format_ = Format::kVoc;
  ClassNames names_;
  std::filesystem::path folder_;
  std::string prefix_;
  std::int64_t test_set_ = 0;                                // The number of images between two writes.
  std::int64_t image_ = 0;                                   // The index of the next image in the test set.
  std::map<std::string, std::vector<std::string>> entries_;  // The pending entries of each file, by its name.
};

}  // namespace framework::detection
