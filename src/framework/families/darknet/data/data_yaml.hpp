// Reads the data.yaml of a YOLO folder, as labelling tools export it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "framework/families/darknet/data/dataset.hpp"

namespace framework::darknet {

struct DataYaml {
  Sources train;
  Sources valid;
  std::vector<std::string> names;
};

// A source that is nowhere to be found is returned as it is written.
DataYaml ReadDataYaml(const std::filesystem::path& file);

}  // namespace framework::darknet
