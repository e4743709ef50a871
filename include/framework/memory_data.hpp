// The interface through which a program feeds a MemoryData layer. Reach it with a dynamic_cast of the layer.
#pragma once

#include <cstdint>
#include <memory>

#include "framework/shape.hpp"

namespace framework {

class MemoryDataSource {
 public:
  virtual ~MemoryDataSource() = default;

  // Serves these arrays from now on, from their start: `items` values of item_shape(), and one label for each. They are
  // not copied, so later writes to them show. The layer holds `owner` for as long as it needs them.
  // Throws unless `items` is a positive multiple of the batch size.
  virtual void SetArrays(const float* data, const float* labels, std::int64_t items,
                         std::shared_ptr<const void> owner) = 0;
  // Does the same with arrays to which the caller has applied the layer's transform_param, so that `shape` is an item's
  // after any crop.
  virtual void SetTransformedArrays(const float* data, const float* labels, std::int64_t items, const Shape& shape,
                                    std::shared_ptr<const void> owner) = 0;
  virtual std::int64_t batch_size() const = 0;
  virtual void SetBatchSize(std::int64_t batch_size) = 0;  // The arrays have to be set again afterwards.
  virtual Shape item_shape() const = 0;                    // Returns (channels, height, width).
};

}  // namespace framework
