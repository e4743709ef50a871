// Reads and writes files in protobuf's wire format.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string_view>

#include "framework/error.hpp"
#include "framework/io/files.hpp"

namespace framework {

inline constexpr std::int64_t kMaxProtoBytes = std::numeric_limits<std::int32_t>::max() - 1;

// Throws unless the file is binary and has at most kMaxProtoBytes. The message says that the file is not `expected`,
// such as "a weights file".
void CheckBinaryProto(const std::filesystem::path& file, std::string_view expected);
Error DamagedProto(const std::filesystem::path& file, std::string_view expected);

void ReadBinaryProto(const std::filesystem::path& file, std::string_view expected, google::protobuf::Message& message);

// Writes one message atomically, in pieces that a reader merges, so that only one piece is in memory at a time.
class BinaryProtoWriter {
 public:
  // `floats` is the number of values that the pieces will hold. Throws at once if they cannot fit in one message.
  BinaryProtoWriter(const std::filesystem::path& file, std::int64_t floats);

  void Append(const google::protobuf::Message& piece);
  void Commit() { out_.Commit(); }

 private:
  void CheckSize(std::int64_t bytes) const;

  Origin origin_;
  AtomicFile out_;
  std::int64_t bytes_ = 0;
};

}  // namespace framework
