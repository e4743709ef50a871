// The interface through which a data layer reads its items.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "framework/blob.hpp"

namespace framework {

// A compact form in which the items of a top travel to the device, such as bytes for images.
struct Packing {
  std::int64_t item_words = 0;  // The room that an item takes, in floats.
  // Turns the first `count` items into the top's values. Both addresses are on `device`.
  std::function<void(Device device, const void* items, std::int64_t count, float* top)> unpack;
};

// Reshapes and fills a top that has any number of rows for each item, such as boxes, from the first `items` of a batch.
// That top comes after the tops that have item shapes, and stays on the host.
using ListWriter = std::function<void(std::int64_t items, Blob& top)>;

// The items of one batch, fetched but not yet decoded.
struct RawBatch {
  std::vector<Shape> item_shapes;  // The shape of each top, without the batch axis.
  // Writes item `index` of the batch to one place for each top. Several threads call it at once, for different items,
  // while the source reads later batches.
  std::function<void(std::int64_t index, std::span<float* const> tops)> decode;
  std::optional<Packing> packing;  // Set if `decode` writes the first top in a packed form.
  ListWriter write_list;           // It is called once all items are decoded.
};

// An endless sequence of items, one epoch after another. What lies at a position depends on nothing but that position
// and the source's seed, so that any batch can be served without those before it.
class ItemSource {
 public:
  virtual ~ItemSource() = default;

  virtual std::int64_t num_items() const = 0;          // The number of items in one epoch.
  virtual std::vector<Shape> item_shapes() const = 0;  // The item shapes of the first batch.
  virtual Shape list_shape() const { return {}; }      // The initial shape of a ListWriter's top.
  // If the first top has images, returns the first one's shape before it is cropped.
  virtual Shape uncropped_shape() const { return {}; }
  // Returns how many threads batches of this size can keep busy.
  virtual int useful_threads(std::int64_t batch_size) const = 0;

  // Does the sequential part of the work, such as moving a cursor. Only one thread calls it at a time. Except after a
  // seek, each call starts where the last one ended, or just past the batches of other ranks.
  virtual RawBatch Read(std::int64_t first, std::int64_t count) = 0;
};

// Returns the threads for items that are slow to decode: one for each available core, but at most one for each item.
int DecodingThreads(std::int64_t batch_size);

}  // namespace framework
