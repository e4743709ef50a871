// Copying and filling whole blobs, in whatever formats they have.
#pragma once

#include "framework/blob.hpp"
#include "framework/core/buffer.hpp"

namespace framework {

// The blobs have the same count, and the same shape if their layouts differ. Shared storage is left alone.
void CopyData(Device device, const Blob& from, Blob& to);
void CopyDiff(Device device, const Blob& from, Blob& to);

void Fill(Device device, Buffer& buffer, float value);

// Returns the blob's logical shape around axis 1, which is what a change of layout works on.
Extent LogicalExtent(const Blob& blob);

}  // namespace framework
