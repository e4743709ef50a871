// One block of memory, in which buffers that are never alive together have overlapping places.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "framework/core/buffer.hpp"

namespace framework {

class Arena {
 public:
  struct LiveRange {
    Buffer* buffer;
    int first;  // The buffer is live from `first` to `last`, both included.
    int last;
    std::int64_t count = 0;  // The most elements that it has had.
  };

  Arena() = default;
  explicit Arena(std::vector<LiveRange> ranges);

  bool empty() const { return ranges_.empty(); }
  int first_use() const { return ranges_.front().first; }
  std::size_t bytes() const { return bytes_; }
  bool Holds(const Buffer& buffer) const { return buffer.memory() == memory_; }

  // A buffer that outgrows its place leaves for memory of its own. This makes room for any such, at a time when no
  // buffer is alive, and returns whether there was one.
  bool Refit();
  // Gives every buffer memory of its own again.
  void Dissolve() const;

 private:
  void LayOut();

  std::vector<LiveRange> ranges_;  // They are sorted by their first use.
  std::shared_ptr<Memory> memory_;
  std::size_t bytes_ = 0;
};

}  // namespace framework
