// Reads MXNet's images with boxes: RecordIO's .rec files, and the .lst files that those are made from.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "framework/families/detection/detection.hpp"
#include "framework/io/files.hpp"

namespace framework::mxnet {

inline constexpr std::int64_t kMaxRecordBytes = std::int64_t{1} << 30;

// It finds the records by itself, and needs no .idx.
class RecordFile {
 public:
  static bool Recognizes(const std::filesystem::path& file);

  explicit RecordFile(const std::filesystem::path& file);

  std::int64_t size() const { return std::ssize(offsets_); }
  std::string Read(std::int64_t index) const;  // Several threads may call it at once.

 private:
  // Returns the offset of the next record, and appends this one's bytes if `record` is not null.
  std::int64_t Walk(std::int64_t offset, std::string* record) const;
  void ReadAt(std::int64_t offset, std::span<char> out) const;

  Origin origin_;
  InputFile file_;
  std::vector<std::int64_t> offsets_;
};

// The errors of these two functions lack their subject.
struct ImageRecord {
  std::vector<float> label;
  std::string_view image;  // It is encoded, and part of the record.
};
ImageRecord ParseImageRecord(std::string_view record);
// Classes count from 0, without a background.
std::vector<detection::GroundTruth> BoxesIn(std::span<const float> label);

struct ListEntry {
  int line = 0;
  std::string image;
  std::vector<detection::GroundTruth> boxes;
};
std::vector<ListEntry> ReadRecordList(const std::filesystem::path& file);

}  // namespace framework::mxnet
