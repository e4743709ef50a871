// Copies of some blobs' shapes and values, to go back to later.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "framework/blob.hpp"
#include "framework/compute/table.hpp"
#include "framework/kit/lanes.hpp"

namespace framework {

// One array that CopyArrays copies. A pack is 16 bytes, and every buffer has room for whole packs.
struct CopiedArray {
  std::int64_t start;  // The packs of the arrays before it.
  const float* from;
  float* to;

  bool operator==(const CopiedArray&) const = default;
};

// This runs over Indices, one for each pack.
struct CopyArrays {
  static constexpr int kPack = 4;

  TableView<CopiedArray> arrays;

  HOST_DEVICE void operator()(std::int64_t pack) const {
    const CopiedArray& array = arrays.Find(pack);
    const std::int64_t offset = (pack - array.start) * kPack;
    Store(array.to + offset, Load<kPack>(array.from + offset));
  }
};

class BlobCopies {
 public:
  enum class Side : std::uint8_t { kData, kDiff };

  // Values that both devices have are copied on `preferred`. With `is_lazy`, those on the host are copied only when
  // they are about to change, which needs them to have memory of their own.
  explicit BlobCopies(Device preferred, bool is_lazy = false) : preferred_(preferred), is_lazy_(is_lazy) {}

  void Add(std::shared_ptr<Blob> blob, Side side);

  // These touch only the blobs that have changed since they were copied. The GPU copies all of its own in one launch.
  void Take();
  void Restore();

 private:
  struct Entry {
    std::shared_ptr<Blob> blob;
    Side side = Side::kData;
    Blob copy;
    std::uint64_t version = 0;
    std::shared_ptr<Buffer> lender;  // While this keeps that version, it has the values and `copy` does not.

    Buffer& original() const { return side == Side::kData ? *blob->data_buffer() : *blob->diff_buffer(); }
  };

  Device preferred_;
  bool is_lazy_;
  std::deque<Entry> entries_;
  Table<CopiedArray> table_;
};

}  // namespace framework
