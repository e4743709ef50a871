// NVCaffe leaves a BlobProto's `data` empty, and stores the values as raw bytes in fields that our schema lacks.
#pragma once

#include <cstdint>
#include <string_view>

#include "caffe.pb.h"

namespace framework {

class RawValues {
 public:
  // The object refers to `proto`. It is empty unless the proto has raw values of a floating-point type.
  explicit RawValues(const caffe::BlobProto& proto);

  std::int64_t size() const { return width_ == 0 ? 0 : std::ssize(bytes_) / width_; }
  void CopyTo(float* out) const;

 private:
  std::string_view bytes_;
  int width_ = 0;  // The size of one value in bytes.
};

}  // namespace framework
