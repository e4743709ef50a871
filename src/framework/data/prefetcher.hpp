// Assembles batches on background threads, ahead of the net that uses them.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "framework/data/batch.hpp"
#include "framework/data/item_source.hpp"
#include "framework/data_source.hpp"

namespace framework {

// Batch number n holds the source's items from n * batch_size on. The threads take turns to read, and share the
// decoding of each batch, so neither the order nor the memory depends on how many there are.
class Prefetcher {
 public:
  // Starts the threads. Nothing else may use the source until the prefetcher is destroyed. Only the shard's batches are
  // served, and `first_batch` is an index among them.
  Prefetcher(ItemSource& source, std::int64_t batch_size, std::int64_t first_batch, Device device,
             const Shard& shard = {});
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  // Waits for the next batch and passes it to `use`, or throws the batch's error. Either way the batch is consumed.
  void Next(const std::function<void(Batch&)>& use);

 private:
  struct Slot {
    explicit Slot(Device device) : batch(device) {}

    Batch batch;
    RawBatch raw;
    std::int64_t claimed = 0;  // The number of items that threads have started to decode.
    std::int64_t decoded = 0;
    std::exception_ptr error;
    std::int64_t error_at = 0;  // The first item of the chunk that failed. The earliest error is reported.
    bool ready = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  Slot& SlotOf(std::int64_t batch) { return slots_[batch % std::ssize(slots_)]; }
  void Work();
  // These two do one piece of work, during which they release the lock. They return false if there is no work.
  bool TryDecode(Lock& lock);
  bool TryRead(Lock& lock);
  void Finish(Slot& slot, Lock& lock);
  void Stop();

  ItemSource& source_;
  std::int64_t batch_size_;
  Shard shard_;
  std::int64_t chunk_size_ = 0;  // The number of items that a thread decodes at a time.
  std::vector<Slot> slots_;

  std::mutex mutex_;
  std::condition_variable work_available_;
  std::condition_variable batch_ready_;
  std::int64_t next_to_serve_;
  std::int64_t next_to_read_;
  bool reading_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace framework
