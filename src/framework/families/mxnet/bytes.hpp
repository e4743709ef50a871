// Takes little-endian values from the front of some bytes.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "framework/error.hpp"

namespace framework::mxnet {

static_assert(std::endian::native == std::endian::little);

// An error's message lacks its subject.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view TakeBytes(std::uint64_t count, std::size_t each = 1) {
    if (count > rest_.size() / each) throw Error("is cut short; check that it was copied whole");
    const std::string_view taken = rest_.substr(0, count * each);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <class T>
  T Take() {
    T value{};
    TakeBytes(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace framework::mxnet
