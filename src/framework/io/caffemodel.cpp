// A .caffemodel is a NetParameter in the wire format. Forks give the same field numbers different meanings, so only
// each layer's name, blobs and transform_param are parsed. The messages after those of Caffe's first release are kept
// as bytes.
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <memory>
#include <tuple>
#include <utility>

#include "framework/io/binary_proto.hpp"
#include "framework/io/content.hpp"
#include "framework/io/limits.hpp"
#include "framework/io/weights.hpp"

namespace framework {
namespace {

constexpr std::string_view kExpected = "a weights file";
constexpr int kReadBlockBytes = 1 << 18;
constexpr int kFirstForkField = 131;
constexpr std::size_t kMostSettings = 4;  // A real layer has one or two.

enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// The field numbers of a layer's name, blobs and transform_param, which differ between the V0, V1 and current layer
// messages.
struct LayerFields {
  int name;
  int blobs;
  int transform = 0;
};

constexpr LayerFields kCurrent = {caffe::LayerParameter::kNameFieldNumber, caffe::LayerParameter::kBlobsFieldNumber,
                                  caffe::LayerParameter::kTransformParamFieldNumber};
constexpr LayerFields kV1 = {caffe::V1LayerParameter::kNameFieldNumber, caffe::V1LayerParameter::kBlobsFieldNumber,
                             caffe::V1LayerParameter::kTransformParamFieldNumber};
constexpr LayerFields kV0 = {caffe::V0LayerParameter::kNameFieldNumber, caffe::V0LayerParameter::kBlobsFieldNumber};

class Reader {
 public:
  explicit Reader(const std::filesystem::path& file)
      : path_(file), file_(file), stream_(file_.descriptor(), kReadBlockBytes), in_(&stream_) {
    std::ignore = in_.PushLimit(static_cast<int>(file_.size()));
  }

  std::vector<StoredLayer> ReadLayers() {
    std::vector<StoredLayer> layers;
    ForEachDelimited([&](int number) {
      if (number != caffe::NetParameter::kLayerFieldNumber && number != caffe::NetParameter::kLayersFieldNumber) return;
      CountItem();
      StoredLayer& layer = layers.emplace_back();
      ForEachDelimited([&](int field) {
        if (number == caffe::NetParameter::kLayerFieldNumber) {
          ReadField(field, kCurrent, layer);
        } else if (field == caffe::V1LayerParameter::kLayerFieldNumber) {
          ForEachDelimited([&](int inner) { ReadField(inner, kV0, layer); });
        } else {
          ReadField(field, kV1, layer);
        }
      });
    });
    return layers;
  }

 private:
  void Require(bool condition) const {
    if (!condition) throw DamagedProto(path_, kExpected);
  }

  void CountItem() {
    if (++items_ <= kMaxStoredItems) return;
    throw Error(Origin(path_.string()), Text("has more than ", kMaxStoredItems,
                                             " layers and blobs, which is the limit; check that it is ", kExpected));
  }

  // Calls `visit` with the field number of each string or message in the current message, while the stream is limited
  // to that field. Skips all other fields, and whatever `visit` leaves unread.
  template <class Visit>
  void ForEachDelimited(const Visit& visit) {
    while (in_.BytesUntilLimit() > 0) {
      const std::uint32_t tag = in_.ReadTag();
      const auto number = static_cast<int>(tag >> 3);
      const std::uint32_t type = tag & 7;
      std::uint64_t value = 0;
      Require(number > 0);
      if (type == kFixed32 || type == kFixed64) {
        Require(in_.Skip(type == kFixed32 ? 4 : 8));
        continue;
      }
      Require((type == kVarint || type == kDelimited) && in_.ReadVarint64(&value));
      if (type == kVarint) continue;
      Require(std::cmp_less_equal(value, in_.BytesUntilLimit()));
      const auto limit = in_.PushLimit(static_cast<int>(value));
      visit(number);
      Require(in_.Skip(in_.BytesUntilLimit()));
      in_.PopLimit(limit);
    }
  }

  void ReadField(int number, LayerFields fields, StoredLayer& layer) {
    if (number == fields.name) Require(in_.ReadString(&layer.name, in_.BytesUntilLimit()));
    if (number == fields.transform) {
      std::string bytes;
      Require(in_.ReadString(&bytes, in_.BytesUntilLimit()));
      if (!layer.transform.emplace().ParseFromString(bytes)) layer.transform.reset();  // A fork's fields may clash.
    }
    if (number >= kFirstForkField && layer.settings.size() < kMostSettings) {
      Require(in_.ReadString(&layer.settings[number], in_.BytesUntilLimit()));
    }
    if (number != fields.blobs) return;
    CountItem();
    const auto proto = std::make_shared<caffe::BlobProto>();
    Require(proto->ParseFromCodedStream(&in_) && in_.BytesUntilLimit() == 0);
    const auto index = static_cast<int>(layer.blobs.size());
    layer.blobs[index] = {ShapeOf(*proto), [proto](std::span<float> values) { CopyValues(*proto, values); }};
  }

  std::filesystem::path path_;
  InputFile file_;
  google::protobuf::io::FileInputStream stream_;
  google::protobuf::io::CodedInputStream in_;
  int items_ = 0;
};

// In a net, field 1 is the name. In a solver state or a mean file, which users mistake for weights, it is a number.
bool StartsWithNumber(const std::filesystem::path& file) {
  std::string head;
  InputFile(file).Read(1, head);
  return head[0] == (1 << 3 | kVarint);
}

}  // namespace

std::vector<StoredLayer> ReadWeights(const std::filesystem::path& file) {
  return ClassifyFile(file) == Content::kHdf5 ? ReadHdf5Weights(file) : ReadCaffemodel(file);
}

std::vector<StoredLayer> ReadCaffemodel(const std::filesystem::path& file) {
  CheckBinaryProto(file, kExpected);
  if (StartsWithNumber(file)) {
    throw Error(Origin(file.string()), "looks like a solver state or a mean file, not weights; give the .caffemodel");
  }
  return Reader(file).ReadLayers();
}

void WriteCaffemodel(const std::filesystem::path& file, const std::string& net_name,
                     const std::vector<LayerToSave>& layers, bool with_diffs) {
  std::int64_t count = 0;
  for (const LayerToSave& layer : layers) {
    for (const auto& parameter : layer.parameters) count += parameter.blob->count();
  }
  BinaryProtoWriter out(file, with_diffs ? 2 * count : count);
  caffe::NetParameter head;
  head.set_name(net_name);
  out.Append(head);
  for (const LayerToSave& layer : layers) {
    caffe::NetParameter piece;
    caffe::LayerParameter& proto = *piece.add_layer();
    proto = *layer.param;
    proto.clear_blobs();
    if (layer.transform != nullptr) *proto.mutable_transform_param() = *layer.transform;
    for (const auto& parameter : layer.parameters) ToProto(*parameter.blob, *proto.add_blobs(), with_diffs);
    out.Append(piece);
  }
  out.Commit();
}

}  // namespace framework
