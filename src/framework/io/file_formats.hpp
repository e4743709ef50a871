// The formats in which nets and weights are stored. The two lists are defined in catalog/. A file is read in the first
// format that recognises it. The last format is Caffe's, which accepts any file.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "framework/definition.hpp"

namespace framework {

class Net;
struct WeightsReport;

struct NetFormat {
  bool (*recognizes)(std::string_view text);
  NetDefinition (*parse)(const std::string& text, const std::string& name);
  const char* not_a_solver;  // The error message if such a file is given as a solver.
};

struct WeightsFormat {
  std::string_view name;
  std::vector<std::string_view> extensions;  // These choose the format of a file that is being saved.
  bool (*recognizes)(const std::filesystem::path& file);
  WeightsReport (*load)(const Net& net, const std::filesystem::path& file);
  void (*save)(const Net& net, const std::filesystem::path& file, bool with_diffs);
};

std::span<const NetFormat> NetFormats();
std::span<const WeightsFormat> WeightsFormats();

// Parses Caffe's own text format, which is the last NetFormat.
NetDefinition ParseNetPrototxt(const std::string& text, const std::string& name);

}  // namespace framework
