// Raw bytes on the host and on the GPU, allocated at first use.
#pragma once

#include <cstddef>
#include <memory>

#include "framework/device.hpp"

namespace framework {

inline constexpr std::size_t kAlignment = 256;

class Memory : public std::enable_shared_from_this<Memory> {
 public:
  // Whatever is asked for later, no allocation is smaller than `reserved`.
  explicit Memory(std::size_t reserved = 0) : reserved_(reserved) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() = default;

  void set_reserved(std::size_t reserved) { reserved_ = reserved; }

  // Returns at least `bytes` of uninitialised memory. Growing loses the contents.
  std::byte* Get(Device device, std::size_t bytes);
  // Returns a second host array, for the same values in another format.
  std::byte* GetSecondOnHost(std::size_t bytes) { return second_.Get(Rounded(bytes)); }

  const std::shared_ptr<std::byte>& host() const { return host_.address; }
  const std::shared_ptr<std::byte>& gpu() const { return gpu_; }
  const std::byte* gpu_address() const { return gpu_.get(); }

 private:
  struct HostArray {
    std::shared_ptr<std::byte> address;  // Views share this, since they may outlive the allocation.
    std::size_t size = 0;

    std::byte* Get(std::size_t bytes);
  };

  std::size_t Rounded(std::size_t bytes) const;
  void GrowGpu(std::size_t bytes);

  std::size_t reserved_;
  HostArray host_;
  HostArray second_;
  std::shared_ptr<std::byte> gpu_;  // Other libraries' tensors may share this.
  std::size_t gpu_bytes_ = 0;
  int gpu_id_ = 0;
};

}  // namespace framework
