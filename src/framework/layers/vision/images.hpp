// Describes a blob of four axes as a batch of images, for kernels.
#pragma once

#include "framework/blob.hpp"
#include "framework/kit/domains.hpp"

namespace framework {

// The caller has checked that the height and the width fit in an int.
inline Images ImagesOf(const Blob& blob, Device device) {
  return {blob.num(), blob.channels(), static_cast<int>(blob.height()), static_cast<int>(blob.width()),
          blob.format(device).layout};
}

}  // namespace framework
