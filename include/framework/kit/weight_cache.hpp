// Values that are derived from a layer's parameters, and have to be computed again when those change.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "framework/blob.hpp"
#include "framework/kit/element_types.hpp"

namespace framework {

// Knows when to run the work that derives something from some blobs, inside CUDA graphs and outside.
class Derivation {
 public:
  // Gives `result` its shape and its format on the device. If either is new, the next update derives it afresh.
  void Prepare(Device device, Blob& result, const Shape& shape, Format format);
  // Calls `derive` if a source has changed since the last time. A graph may keep it, to call before its replays.
  void Update(Device device, const std::vector<const Blob*>& sources, const std::function<void()>& derive);

  // Frees the results' memory. They have to be prepared again.
  void Release();

 private:
  void Refresh(const std::vector<const Blob*>& sources, const std::function<void()>& derive);
  bool IsCurrent(const std::vector<const Blob*>& sources) const;

  Device device_ = Device::kCpu;
  std::vector<Blob*> results_;
  std::vector<std::uint64_t> versions_;  // The versions that the sources had when the work last ran outside a graph.
  std::uint64_t recording_ = 0;          // The id of the last CUDA graph whose capture has scheduled the work.
};

// Calls `use` with a blob that has the master's values. If those are on the host alone, the GPU gets a copy for the
// length of the call, so that a net that only infers holds each weight there once, in the form that it uses.
void WithValuesOf(Device device, const Blob& master, const std::function<void(const Blob&)>& use);

// Weights in the format that a routine wants.
class WeightCache {
 public:
  // Returns the master itself if it has that format, and otherwise a copy that is kept up to date.
  const Blob& Get(Device device, const Blob& master, Format format);
  const Blob& Get(Device device, const Blob&& master, Format format) = delete;

  void Release() { derivation_.Release(); }

  // Returns the memory that such a copy takes.
  static std::int64_t Bytes(const Blob& master, Format format) {
    return format == Format{} ? 0 : master.count() * static_cast<std::int64_t>(SizeOf(format.type));
  }

 private:
  Blob copy_;
  Derivation derivation_;
};

}  // namespace framework
