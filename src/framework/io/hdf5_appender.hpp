// An HDF5 file whose datasets grow along their first axis.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "framework/format.hpp"
#include "framework/shape.hpp"

namespace framework::hdf5 {

// Between calls the file is closed and complete, so that other programs can read it.
class Appender {
 public:
  struct Rows {
    std::string dataset;
    Shape shape;  // It must have at least one axis.
    std::span<const float> values;
  };

  explicit Appender(std::filesystem::path path) : path_(std::move(path)) {}

  // Returns the appender that is in use for a file, or else a new one. So the nets of a solver can write to one file.
  static std::shared_ptr<Appender> For(const std::filesystem::path& path);

  // The first call replaces the file. Later calls must name the same datasets, with rows of the same shape.
  void Append(const std::vector<Rows>& batch);

 private:
  bool AwaitReaders();
  void RequireSpaceFor(const std::vector<Rows>& batch) const;

  std::filesystem::path path_;
  bool has_lasting_reader_ = false;
  std::vector<Shape> shapes_;  // The current shape of each dataset.
};

}  // namespace framework::hdf5
