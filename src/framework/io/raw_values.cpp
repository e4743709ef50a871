#include "framework/io/raw_values.hpp"

#include <google/protobuf/unknown_field_set.h>

#include <array>
#include <cmath>
#include <cstring>

namespace framework {
namespace {

constexpr int kRawTypeField = 10;
constexpr int kBytesField = 12;
constexpr std::array kWidths = {8, 4, 2};  // The bytes in a DOUBLE, a FLOAT and a FLOAT16.

template <class T>
T Unaligned(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

// Converts from IEEE binary16, which has a sign, 5 bits of exponent and 10 of fraction.
float FromHalf(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const auto fraction = static_cast<float>(bits & 0x3FF);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 0x1F) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

RawValues::RawValues(const caffe::BlobProto& proto) {
  using Field = google::protobuf::UnknownField;
  for (int i = 0; i < proto.unknown_fields().field_count(); ++i) {
    const Field& field = proto.unknown_fields().field(i);
    if (field.number() == kRawTypeField && field.type() == Field::TYPE_VARINT && field.varint() < kWidths.size()) {
      width_ = kWidths[field.varint()];
    } else if (field.number() == kBytesField && field.type() == Field::TYPE_LENGTH_DELIMITED) {
      bytes_ = field.length_delimited();
    }
  }
}

void RawValues::CopyTo(float* out) const {
  for (std::int64_t i = 0; i < size(); ++i) {
    const char* value = bytes_.data() + i * width_;
    out[i] = width_ == 8   ? static_cast<float>(Unaligned<double>(value))
             : width_ == 4 ? Unaligned<float>(value)
                           : FromHalf(Unaligned<std::uint16_t>(value));
  }
}

}  // namespace framework
