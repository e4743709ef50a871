// Reads and writes Darknet's .weights files, which have a header, and then values with no names or shapes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace framework::darknet {

struct WeightsFile {
  std::uint64_t seen = 0;  // The number of images that the weights were trained on.
  std::vector<float> values;
  int spare_bytes = 0;               // The number of bytes after the last whole value.
  bool has_short_count = false;      // The header's version says that `seen` takes 32 bits.
  bool transposes_matrices = false;  // The oldest files hold the matrices of [connected] sections transposed.
};

// Recognises the file by its header, since it may also have a name such as yolov4-tiny.conv.29. A header without a
// version counts only under a name of those two kinds.
bool IsWeightsFile(const std::filesystem::path& file);

WeightsFile ReadWeightsFile(const std::filesystem::path& file);
void WriteWeightsFile(const std::filesystem::path& file, const WeightsFile& weights);  // The write is atomic.

}  // namespace framework::darknet
