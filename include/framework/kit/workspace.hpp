// Memory for values that are needed only while one layer runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "framework/device.hpp"

namespace framework {

class Memory;

// Scratch memory that all the layers of a net take turns with. Its contents last until the next request.
class Workspace {
 public:
  Workspace();

  // Returns a temporary array for the layer itself.
  template <class T>
  T* Temporary(Device device, std::int64_t count) {
    return static_cast<T*>(Get(*temporary_, device, static_cast<std::size_t>(count) * sizeof(T)));
  }
  // Returns scratch memory for a routine that the layer calls. It does not overlap the layer's temporary array.
  void* ForRoutine(Device device, std::size_t bytes) { return Get(*routine_, device, bytes); }

  // A routine that can also work with less memory should ask for no more than this limit.
  std::size_t limit() const { return limit_; }
  void set_limit(std::size_t bytes) { limit_ = bytes; }

 private:
  static void* Get(Memory& memory, Device device, std::size_t bytes);

  std::shared_ptr<Memory> temporary_;
  std::shared_ptr<Memory> routine_;
  std::size_t limit_ = std::size_t{32} << 20;
};

}  // namespace framework
