// Reads and writes video through FFmpeg's programs, which only those who use video need to have.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "framework/image.hpp"
#include "framework/io/files.hpp"
#include "framework/io/helper_program.hpp"

namespace framework {

bool HasVideoExtension(const std::filesystem::path& file);

class VideoReader {
 public:
  // The source is a file, a camera such as /dev/video0, or a URL of HTTP, RTSP or RTMP.
  explicit VideoReader(const std::string& source);

  // Reads the next frame as BGR, or returns false at the end. Throws if there is no frame at all.
  bool Read(Image& frame);
  // Throws if the frames have ended because of an error, or if a file had damaged ones.
  void RequireIntact() const;
  const std::string& frame_rate() const { return rate_; }  // In frames a second, such as "30000/1001".

 private:
  std::string source_;
  bool is_file_;
  std::string rate_;
  std::optional<HelperProgram> decoder_;
  std::string bytes_;
  bool has_read_ = false;
  std::optional<std::string> damage_;
};

// Writes MPEG-4 into the container that the file's extension names. The file appears once it is committed.
class VideoWriter {
 public:
  VideoWriter(const std::filesystem::path& file, std::string frame_rate);

  void Write(const Image& frame);  // All frames are BGR, and have one size.
  void Commit();

 private:
  std::filesystem::path file_;
  std::string frame_rate_;
  AtomicFile output_;
  Temporary scratch_;
  std::filesystem::path unfinished_;
  std::optional<HelperProgram> encoder_;
};

}  // namespace framework
