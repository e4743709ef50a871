// Tables that let one kernel work on many arrays.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "framework/kit/array.hpp"
#include "framework/kit/portable.hpp"

namespace framework {

// Entries cover consecutive ranges of a flat index, each from its member `start`. The first starts at 0.
template <class Entry>
struct TableView {
  const Entry* entries;
  int size;

  // Returns the last entry that starts at or before `index`.
  HOST_DEVICE const Entry& Find(std::int64_t index) const {
    int low = 0;
    for (int high = size; high - low > 1;) {
      const int middle = (low + high) / 2;
      (entries[middle].start <= index ? low : high) = middle;
    }
    return entries[low];
  }
};

template <class Entry>
class Table {
 public:
  // Uploads the entries only if they differ from the last ones, so a steady table can be part of a CUDA graph.
  TableView<Entry> Publish(Device device, std::vector<Entry> entries) {
    if (entries != published_) {
      array_.Resize(std::ssize(entries));
      std::ranges::copy(entries, array_.Overwrite(Device::kCpu));
      published_ = std::move(entries);
    }
    return {array_.Read(device), static_cast<int>(published_.size())};
  }

 private:
  std::vector<Entry> published_;
  Array<Entry> array_;
};

}  // namespace framework
