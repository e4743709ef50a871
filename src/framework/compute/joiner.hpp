// Joining blobs along an axis, and cutting one up, in a single launch however many parts there are.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/blob.hpp"
#include "framework/compute/table.hpp"
#include "framework/kit/lanes.hpp"

namespace framework {

// In memory the whole is a matrix, and each part is a matrix of some of its columns.
struct JoinedPart {
  std::int64_t start;
  std::int64_t width;
  void* array;  // This is null for a part that is left out.

  bool operator==(const JoinedPart&) const = default;
};

// Moves the N elements that start at N * index of the whole. It runs over Indices.
template <class T, int N>
struct MoveParts {
  TableView<JoinedPart> parts;
  T* whole;
  std::int64_t width;
  bool to_whole;

  HOST_DEVICE void operator()(std::int64_t index) const {
    std::int64_t row = index * N;
    const std::int64_t column = TakeCoordinate(row, width);
    const JoinedPart& part = parts.Find(column);
    if (part.array == nullptr) return;
    T* in_part = static_cast<T*>(part.array) + row * part.width + (column - part.start);
    T* in_whole = whole + index * N;
    Store(to_whole ? in_whole : in_part, Load<N>(to_whole ? in_part : in_whole));
  }
};

// All the blobs have one format, and shapes that agree off the axis.
class Joiner {
 public:
  void JoinData(Device device, const Blobs& parts, int axis, Blob& whole);
  void JoinDiffs(Device device, const Blobs& parts, int axis, Blob& whole);
  void CutData(Device device, const Blob& whole, int axis, const Blobs& parts);
  void CutDiff(Device device, const Blob& whole, int axis, const Blobs& parts, const std::vector<bool>& wanted);

 private:
  enum class Side : std::uint8_t { kData, kDiff };

  void Move(Device device, Side side, bool to_whole, const Blob& whole, int axis, const Blobs& parts,
            const std::vector<bool>* wanted = nullptr);

  Table<JoinedPart> data_table_;
  Table<JoinedPart> diff_table_;
};

}  // namespace framework
