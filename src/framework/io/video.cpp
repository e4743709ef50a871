#include "framework/io/video.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>
#include <vector>

#include "framework/error.hpp"

namespace framework {
namespace {

namespace fs = std::filesystem;
using CommandLine = std::vector<std::string>;

constexpr char kRemedy[] = "video needs FFmpeg, so install the package ffmpeg";

CommandLine Joined(std::initializer_list<CommandLine> parts) {
  CommandLine words;
  for (const CommandLine& part : parts) words.insert(words.end(), part.begin(), part.end());
  return words;
}

// The prefix "file:" keeps FFmpeg from taking a file's name for a protocol or an option.
CommandLine InputOptions(const std::string& source) {
  if (source.starts_with("rtsp://")) return {"-rtsp_transport", "tcp", "-i", source};
  if (source.starts_with("http://") || source.starts_with("https://") || source.starts_with("rtmp://"))
    return {"-i", source};
  const InputFile exists(source);
  if (fs::is_character_file(source)) return {"-f", "v4l2", "-i", fs::absolute(source)};
  return {"-i", "file:" + source};
}

// A stream may state no rate. It then gets that of European television.
std::string ProbeFrameRate(const CommandLine& input) {
  HelperProgram probe(Joined({{"ffprobe", "-v", "error", "-select_streams", "v:0", "-show_entries",
                               "stream=avg_frame_rate", "-of", "csv=p=0"},
                              input}),
                      kRemedy);
  std::string text;
  probe.Read(1000, text);
  std::istringstream numbers(text);
  int frames = 0;
  int seconds = 0;
  (numbers >> frames).ignore() >> seconds;
  return frames > 0 && seconds > 0 ? Text(frames, '/', seconds) : "25";
}

}  // namespace

bool HasVideoExtension(const fs::path& file) {
  constexpr std::array kExtensions = {".avi",  ".flv", ".m4v", ".mkv", ".mov",  ".mp4",
                                      ".mpeg", ".mpg", ".mts", ".ts",  ".webm", ".wmv"};
  std::string extension = file.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::find(kExtensions, extension) != kExtensions.end();
}

// Frames are renumbered to one a second, so that FFmpeg neither repeats nor drops any. They come as PPM, which states
// their size after any rotation.
VideoReader::VideoReader(const std::string& source) : source_(source), is_file_(fs::is_regular_file(source)) {
  const CommandLine input = InputOptions(source);
  rate_ = ProbeFrameRate(input);
  decoder_.emplace(Joined({{"ffmpeg", "-nostdin", "-v", "error"},
                           input,
                           {"-map", "0:v:0", "-vf", "setpts=N/TB", "-r", "1", "-pix_fmt", "rgb24", "-c:v", "ppm", "-f",
                            "image2pipe", "pipe:1"}}),
                   kRemedy);
}

bool VideoReader::Read(Image& frame) {
  if (!decoder_) return false;
  constexpr int kHeaderLines = 3;
  bytes_.clear();
  for (int lines = 0; lines < kHeaderLines && decoder_->Read(1, bytes_);) lines += bytes_.back() == '\n' ? 1 : 0;
  std::size_t width = 0;
  std::size_t height = 0;
  std::istringstream(bytes_).ignore(2) >> width >> height;
  if (width * height > 0 && decoder_->Read(3 * width * height, bytes_)) {
    DecodeImage(bytes_, Colour::kBgr, frame);
    return has_read_ = true;
  }
  const HelperProgram::Outcome outcome = decoder_->Finish();
  decoder_.reset();
  if (!has_read_) throw Error(Origin(source_), Text("FFmpeg finds no frame of video in it: ", outcome.complaint));
  if (!outcome.succeeded || (is_file_ && !outcome.complaint.empty())) damage_ = outcome.complaint;
  return false;
}

void VideoReader::RequireIntact() const {
  if (damage_)
    throw Error(Origin(source_),
                Text("is damaged or cut short, so frames may be missing or wrong; FFmpeg says: ", *damage_));
}

VideoWriter::VideoWriter(const fs::path& file, std::string frame_rate)
    : file_(file),
      frame_rate_(std::move(frame_rate)),
      output_(file),
      scratch_(Temporary::Kind::kFolder, output_.scratch_folder(), kPartialPrefix),
      unfinished_(scratch_.path() / ("video" + file.extension().string())) {}

void VideoWriter::Write(const Image& frame) {
  if (!encoder_) {
    encoder_.emplace(CommandLine{"ffmpeg", "-v", "error", "-f", "rawvideo", "-pix_fmt", "bgr24", "-video_size",
                                 Text(frame.width, 'x', frame.height), "-framerate", frame_rate_, "-i", "pipe:0",
                                 "-c:v", "mpeg4", "-q:v", "3", Text("file:", unfinished_)},
                     kRemedy);
  }
  if (!encoder_->Write({reinterpret_cast<const char*>(frame.values.data()), frame.values.size()})) Commit();
}

void VideoWriter::Commit() {
  if (!encoder_) return;
  if (const HelperProgram::Outcome outcome = encoder_->Finish(); !outcome.succeeded) {
    throw Error(Origin(file_.string()),
                Text("FFmpeg cannot write it: ", outcome.complaint, "; use a name that ends in .mp4, .avi or .mkv"));
  }
  output_.CommitFile(unfinished_);
  encoder_.reset();
}

}  // namespace framework
