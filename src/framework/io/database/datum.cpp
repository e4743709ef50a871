#include "framework/io/database/datum.hpp"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "caffe.pb.h"
#include "framework/error.hpp"
#include "framework/io/binary_proto.hpp"

namespace framework {
namespace {

using Message = caffe::Datum;

enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

struct Fields {
  ImageForm form;
  std::string_view data;
  std::optional<int> label;
  bool encoded = false;
};

void Require(bool condition) {
  if (!condition) throw Error("is damaged, or is not a Datum; make the database again");
}

void SetNumber(int field, std::uint64_t value, Fields& fields) {
  const auto number = static_cast<int>(value);
  if (field == Message::kChannelsFieldNumber) fields.form.channels = number;
  if (field == Message::kHeightFieldNumber) fields.form.height = number;
  if (field == Message::kWidthFieldNumber) fields.form.width = number;
  if (field == Message::kLabelFieldNumber) fields.label = number;
  if (field == Message::kEncodedFieldNumber) fields.encoded = value != 0;
}

// The generated parser would copy `data`, which is nearly all of a record.
Fields Parse(std::string_view record, std::vector<float>& floats) {
  Require(std::ssize(record) <= kMaxProtoBytes);
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(record.data()),
                                            static_cast<int>(record.size()));
  Fields fields;
  floats.clear();
  while (in.CurrentPosition() < std::ssize(record)) {
    const std::uint32_t tag = in.ReadTag();
    const auto field = static_cast<int>(tag >> 3);
    const std::uint32_t type = tag & 7;
    std::uint64_t value = 0;
    Require(field > 0);
    if (type == kVarint) {
      Require(in.ReadVarint64(&value));
      SetNumber(field, value, fields);
      continue;
    }
    std::uint64_t size = type == kFixed32 ? 4 : 8;
    Require(type == kFixed32 || type == kFixed64 || (type == kDelimited && in.ReadVarint64(&size)));
    const std::string_view bytes = record.substr(in.CurrentPosition(), size);
    Require(bytes.size() == size && in.Skip(static_cast<int>(size)));
    if (field == Message::kDataFieldNumber) fields.data = bytes;
    if (field != Message::kFloatDataFieldNumber) continue;
    static_assert(std::endian::native == std::endian::little);
    for (std::size_t i = 0; i + sizeof(float) <= size; i += sizeof(float)) {
      std::memcpy(&floats.emplace_back(), bytes.data() + i, sizeof(float));
    }
  }
  return fields;
}

}  // namespace

DatumDecoder::Datum DatumDecoder::Decode(std::string_view record, Colour colour) {
  const Fields fields = Parse(record, floats_);
  if (fields.encoded) {
    DecodeImage(fields.data, colour, image_);
    return {.image = ViewOf(image_), .label = fields.label.value_or(0), .encoded = true};
  }
  ImageForm form = fields.form;
  form.floats = fields.data.empty();
  const std::int64_t count = form.floats ? std::ssize(floats_) : std::ssize(fields.data);
  const bool positive = std::min({form.channels, form.height, form.width}) > 0;
  if (!positive || std::int64_t{form.height} * form.width > count || form.count() != count) {
    const char* remedy = ImageFormatOfContent(fields.data) ? "set `encoded` in a Datum that holds an image file"
                                                           : "make them agree, in a database of Datums";
    throw Error(
        Text("has ", count, " values, but its channels, height and width are ", ToString(form.shape()), "; ", remedy));
  }
  const void* values = form.floats ? static_cast<const void*>(floats_.data()) : fields.data.data();
  return {.image = {.form = form, .values = values, .planar = true}, .label = fields.label.value_or(0)};
}

bool HasLabel(std::string_view record) try {
  std::vector<float> floats;
  return Parse(record, floats).label.has_value();
} catch (const Error&) {
  return true;
}

std::string SerializeDatum(const ImageView& image, std::optional<int> label) {
  const ImageForm& form = image.form;
  Message datum;
  datum.set_channels(form.channels);
  datum.set_height(form.height);
  datum.set_width(form.width);
  if (label) datum.set_label(*label);
  if (form.floats) {
    datum.mutable_float_data()->Resize(static_cast<int>(form.count()), 0);
    CopyAsPlanes(image, datum.mutable_float_data()->mutable_data());
  } else {
    datum.mutable_data()->resize(form.count());
    CopyAsPlanes(image, reinterpret_cast<std::uint8_t*>(datum.mutable_data()->data()));
  }
  return datum.SerializeAsString();
}

std::string SerializeEncodedDatum(std::string_view image_file, std::optional<int> label) {
  Message datum;
  datum.set_data(image_file.data(), image_file.size());
  if (label) datum.set_label(*label);
  datum.set_encoded(true);
  return datum.SerializeAsString();
}

}  // namespace framework
