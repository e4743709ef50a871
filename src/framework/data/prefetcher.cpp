#include "framework/data/prefetcher.hpp"

#include <algorithm>
#include <utility>

#include "framework/kit/portable.hpp"

namespace framework {
namespace {

// Returns how many batches to keep ready. Small batches need a deeper queue, or a brief stall of a thread would empty
// it.
std::int64_t QueueDepth(const ItemSource& source, std::int64_t batch_size) {
  constexpr std::int64_t kFloatsAhead = std::int64_t{1} << 21;
  std::int64_t item_size = 1;
  for (const Shape& shape : source.item_shapes()) item_size += Count(shape);
  return std::clamp<std::int64_t>(kFloatsAhead / item_size / batch_size, 3, 16);
}

template <class Action>
std::exception_ptr CaptureException(const Action& action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

Prefetcher::Prefetcher(ItemSource& source, std::int64_t batch_size, std::int64_t first_batch, Device device,
                       const Shard& shard)
    : source_(source), batch_size_(batch_size), shard_(shard), next_to_serve_(first_batch), next_to_read_(first_batch) {
  constexpr std::int64_t kChunksPerThread = 4;  // Several chunks balance items that take different times.
  const int threads = std::max(1, source.useful_threads(batch_size));
  chunk_size_ = threads == 1 ? batch_size : CeilDiv(batch_size, threads * kChunksPerThread);
  for (std::int64_t i = QueueDepth(source, batch_size); i > 0; --i) slots_.emplace_back(device);
  try {
    for (int i = 0; i < threads; ++i) threads_.emplace_back(&Prefetcher::Work, this);
  } catch (...) {
    Stop();
    throw;
  }
}

Prefetcher::~Prefetcher() { Stop(); }

void Prefetcher::Stop() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  work_available_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Prefetcher::Next(const std::function<void(Batch&)>& use) {
  Lock lock(mutex_);
  Slot& slot = SlotOf(next_to_serve_);
  batch_ready_.wait(lock, [&] { return slot.ready; });
  lock.unlock();
  const std::exception_ptr error =
      slot.error ? std::exchange(slot.error, nullptr) : CaptureException([&] { use(slot.batch); });
  lock.lock();
  slot.ready = false;
  ++next_to_serve_;
  lock.unlock();
  work_available_.notify_one();
  if (error) std::rethrow_exception(error);
}

void Prefetcher::Work() {
  Lock lock(mutex_);
  while (!stopping_) {
    // With several threads, reading comes first, so that one thread reads ahead while the others decode.
    const bool single_threaded = chunk_size_ == batch_size_;
    const bool worked = single_threaded ? TryDecode(lock) || TryRead(lock) : TryRead(lock) || TryDecode(lock);
    if (!worked) work_available_.wait(lock);
  }
}

bool Prefetcher::TryRead(Lock& lock) {
  if (reading_ || next_to_read_ - next_to_serve_ == std::ssize(slots_)) return false;
  const std::int64_t first = shard_.BatchOf(next_to_read_) * batch_size_;
  Slot& slot = SlotOf(next_to_read_);
  reading_ = true;
  lock.unlock();
  slot.error = CaptureException([&] {
    slot.raw = source_.Read(first, batch_size_);
    slot.batch.Reset(batch_size_, slot.raw);
  });
  lock.lock();
  reading_ = false;
  ++next_to_read_;
  slot.claimed = slot.decoded = slot.error ? batch_size_ : 0;
  work_available_.notify_all();
  if (slot.error) Finish(slot, lock);
  return true;
}

bool Prefetcher::TryDecode(Lock& lock) {
  std::int64_t batch = next_to_serve_;
  while (batch < next_to_read_ && SlotOf(batch).claimed == batch_size_) ++batch;
  if (batch == next_to_read_) return false;
  Slot& slot = SlotOf(batch);
  const std::int64_t first = slot.claimed;
  const std::int64_t end = std::min(first + chunk_size_, batch_size_);
  slot.claimed = end;
  lock.unlock();
  std::exception_ptr error = CaptureException([&] {
    std::vector<float*> tops(slot.raw.item_shapes.size());
    for (std::int64_t item = first; item < end; ++item) {
      slot.batch.Locate(item, tops);
      slot.raw.decode(item, tops);
    }
  });
  lock.lock();
  if (error && (!slot.error || first < slot.error_at)) {
    slot.error = std::move(error);
    slot.error_at = first;
  }
  slot.decoded += end - first;
  if (slot.decoded == batch_size_) Finish(slot, lock);
  return true;
}

void Prefetcher::Finish(Slot& slot, Lock& lock) {
  lock.unlock();
  slot.raw = {};
  if (!slot.error) slot.error = CaptureException([&] { slot.batch.Send(); });
  lock.lock();
  slot.ready = true;
  batch_ready_.notify_one();
}

}  // namespace framework
