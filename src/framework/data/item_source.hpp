// Where a data layer's items come from.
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
// It follows the tops that have item shapes, and stays on the host.
using ListWriter = std::function<void(std::int64_t items, Blob& top)>;

// The items of one batch, fetched but not yet decoded.
struct RawBatch {
  std::vector<Shape> item_shapes;  // For each top, without the batch axis.
  // Writes item `index` of the batch to one place for each top. Several threads call it at once, for different items,
  // while the source reads later batches.
  std::function<void(std::int64_t index, std::span<float* const> tops)> decode;
  std::optional<Packing> packing;  // Of the first top, if `decode` writes something other than its values.
  ListWriter write_list;           // Called once all items are decoded.
};

// An endless sequence of items, one epoch after another. What lies at a position depends on nothing but that position
// and the source's seed, so that any batch can be served without those before it.
class ItemSource {
 public:
  virtual ~ItemSource() = default;

  virtual std::int64_t num_items() const = 0;          // In one epoch.
  virtual std::vector<Shape> item_shapes() const = 0;  // Of the first batch.
  virtual Shape list_shape() const { return {}; }      // Of a ListWriter's top, before the first batch.
  // How many threads batches of this size can keep busy.
  virtual int useful_threads(std::int64_t batch_size) const = 0;

  // The part of the work that has to be done in turn, such as moving a cursor. One thread calls it at a time, and
  // except after a seek each call starts where the last one ended, or past the batches of other ranks.
  virtual RawBatch Read(std::int64_t first, std::int64_t count) = 0;
};

// For items that take long to decode: one thread for each core that this process may use, or for each item.
int DecodingThreads(std::int64_t batch_size);

}  // namespace framework
