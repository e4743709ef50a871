// How the process uses its GPU. Set these before the first pass of the nets that they are meant for.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace framework {

struct GpuOptions {
  // The most that blobs and workspaces may hold. CUDA and its libraries take a few hundred MiB besides.
  std::optional<std::size_t> memory_limit;
  // The most scratch memory that a convolution may have for the sake of speed. Unset, it follows the size of the net.
  std::optional<std::size_t> workspace_limit;
  // Gives the same bits on every run with this build, card and cuDNN. Engines are not timed, so it is somewhat slower.
  bool deterministic = false;
  // Waits after every layer and captures no graphs, so that a fault on the GPU names its layer.
  bool synchronize = false;
};

GpuOptions CurrentGpuOptions();
void SetGpuOptions(const GpuOptions& options);

// Parses a size such as "4GB", "1.5 GiB", "512m" or "0", and throws for anything else. Every unit is a power of 1024.
std::size_t ParseByteSize(std::string_view text);

}  // namespace framework
