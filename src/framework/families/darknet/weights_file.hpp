// Darknet's .weights: a header, and then values with no names or shapes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace framework::darknet {

struct WeightsFile {
  std::uint64_t seen = 0;  // The images that they were trained on.
  std::vector<float> values;
  int spare_bytes = 0;  // After the last whole value.
};

// By its header, since such files have names like yolov4-tiny.conv.29 too.
bool IsWeightsFile(const std::filesystem::path& file);

WeightsFile ReadWeightsFile(const std::filesystem::path& file);
void WriteWeightsFile(const std::filesystem::path& file, const WeightsFile& weights);  // Atomically.

}  // namespace framework::darknet
