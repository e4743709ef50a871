#include "framework/io/foreign_formats.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>

#include "framework/error.hpp"
#include "framework/io/files.hpp"

namespace framework {
namespace {

using std::string_view_literals::operator""sv;

bool IsOneOf(char byte, std::initializer_list<char> bytes) { return std::ranges::count(bytes, byte) > 0; }
using Kind = ForeignFormat::Kind;

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  ForeignFormat format;
  std::string_view also{};  // These bytes have to appear somewhere in the head too.
};

// The first match counts.
constexpr auto kSignatures = std::to_array<Signature>({
    {0, "\xFF\xD8\xFF", {"a JPEG image", Kind::kImage}},
    {0, "\x89PNG", {"a PNG image", Kind::kImage}},
    {0, "BM", {"a BMP image", Kind::kImage}, "\0\0\0"sv},
    {0, "P5\n", {"a PGM image", Kind::kImage}},
    {0, "P6\n", {"a PPM image", Kind::kImage}},
    {0, "II*\0"sv, {"a TIFF image", Kind::kImage}},
    {0, "MM\0*"sv, {"a TIFF image", Kind::kImage}},
    {8, "WEBP", {"a WebP image", Kind::kImage}, "RIFF"},
    {0, "GIF8", {"a GIF image", Kind::kImage}},
    {4, "jP  ", {"a JPEG 2000 image", Kind::kImage}},
    {4, "JXL ", {"a JPEG XL image", Kind::kImage}},
    {0, "v/1\x01", {"an OpenEXR image", Kind::kImage}},
    {128, "DICM", {"a DICOM image", Kind::kImage}},
    {4, "ftypavi", {"an AVIF image", Kind::kImage}},
    {4, "ftyphe", {"a HEIF image", Kind::kImage}},
    {4, "ftypmif1", {"a HEIF image", Kind::kImage}},
    {4, "ftyp", {"an MP4 or QuickTime video", Kind::kVideo}},
    {8, "AVI ", {"an AVI video", Kind::kVideo}, "RIFF"},
    {0, "\x1A\x45\xDF\xA3", {"a Matroska or WebM video", Kind::kVideo}},
    {0, "\0\0\x01\xBA"sv, {"an MPEG video", Kind::kVideo}},
    {4, "\0\0\0\0{\""sv, {"a safetensors file", Kind::kModel}},
    {0, "PK\x03\x04", {"a PyTorch checkpoint", Kind::kModel}, "data.pkl"},
    {0, "PK\x03\x04", {"a Keras model", Kind::kModel}, "keras_version"},
    {0, "\x80\x02\x8A\x0A", {"a PyTorch checkpoint", Kind::kModel}},
    {0, "\x80\x02", {"a Python pickle", Kind::kModel}},
    {0, "\x80\x03", {"a Python pickle", Kind::kModel}},
    {0, "\x80\x04\x95", {"a Python pickle", Kind::kModel}},
    {0, "\x80\x05\x95", {"a Python pickle", Kind::kModel}},
    {4, "TFL3", {"a TensorFlow Lite model", Kind::kModel}},
    {0, "\n", {"a TensorFlow graph", Kind::kModel}, "\n\x05\x64type\x12\x02"},
    {0, "\x12\x01\0\0\0\0\0\0"sv, {"an MXNet parameter file", Kind::kWeights}},
    {0, "GGUF", {"a GGUF model", Kind::kModel}},
    {0, "\x93NUMPY", {"a NumPy array", Kind::kArray}},
    {0, "PK\x03\x04", {"a NumPy archive", Kind::kArray}, "\x93NUMPY"},
    {0, "MATLAB 5.0", {"a MATLAB file of version 5 to 7", Kind::kArray}},
});

// An ONNX model has no signature. It starts with its small version number, and goes on with its producer, its graph or
// its operator sets. A solver state can start likewise, but then names its weights.
bool IsOnnx(std::string_view head) {
  constexpr unsigned char kLastVersion = 32;
  if (head.size() < 3 || head[0] != '\x08' || static_cast<unsigned char>(head[1]) > kLastVersion) return false;
  if (head[2] != '\x12') return IsOneOf(head[2], {0x22, 0x28, 0x3A, 0x42});
  // The producer is followed by its version, by the graph or by a field between those. After a short path, a state may
  // have the same tag as that version, but its history is no text.
  const std::size_t next = head.size() > 3 ? 4 + static_cast<unsigned char>(head[3]) : head.size();
  if (next + 2 >= head.size() || static_cast<signed char>(head[3]) < 0) return false;
  const bool has_version =
      head[next] == '\x1A' &&
      (head[next + 1] == 0 || (head[next + 1] > 0 && head[next + 2] >= '0' && head[next + 2] <= '9'));
  const auto names = [&](std::string_view part) { return head.substr(0, next).find(part) != std::string_view::npos; };
  return !names(".caffemodel") && !names(".params") && (has_version || IsOneOf(head[next], {0x22, 0x28, 0x32, 0x3A}));
}

std::string_view RemedyFor(Kind kind) {
  switch (kind) {
    case Kind::kVideo:
      return "give it to caffe detect or detector demo, or extract its frames with: ffmpeg -i VIDEO frames/%06d.jpg";
    case Kind::kModel:
      return "convert it to Caffe's, Darknet's or MXNet's format";
    case Kind::kWeights:
      return "give it as the weights, with its -symbol.json as the net";
    case Kind::kArray:
      return "store its values with caffe.io.array_to_blobproto, or in HDF5";
    case Kind::kImage:
      break;
  }
  return "check whether two files are swapped, or convert it";
}

}  // namespace

std::optional<ForeignFormat> ForeignFormatOf(std::string_view head) {
  if (const Content content = Classify(head); content != Content::kBinary && content != Content::kArchive) {
    return std::nullopt;
  }
  for (const Signature& signature : kSignatures) {
    if (head.size() > signature.offset && head.substr(signature.offset).starts_with(signature.bytes) &&
        head.find(signature.also) != std::string_view::npos) {
      return signature.format;
    }
  }
  if (IsOnnx(head)) return ForeignFormat{"an ONNX model", Kind::kModel};
  return std::nullopt;
}

void RefuseForeignFormat(const std::filesystem::path& file, std::string_view head, std::string_view expected) {
  if (const std::optional<ForeignFormat> format = ForeignFormatOf(head)) {
    throw Error(Origin(file.string()), Text("is ", format->name, ", not ", expected, "; ", RemedyFor(format->kind)));
  }
}

void RefuseForeignFormat(const std::filesystem::path& file, std::string_view expected) {
  std::string head;
  InputFile(file).Read(kHeadBytes, head);
  RefuseForeignFormat(file, head, expected);
}

}  // namespace framework
