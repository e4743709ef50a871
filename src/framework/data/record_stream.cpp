#include "framework/data/record_stream.hpp"

namespace framework {

void RecordStream::Shuffle(std::uint64_t seed) {
  database_->Rewind();
  while (std::optional<Record> record = database_->Next()) shuffled_.push_back(std::move(*record));
  order_.emplace(std::ssize(shuffled_), ItemOrder::Options{.shuffle = true, .seed = seed});
}

std::vector<Record> RecordStream::Read(std::int64_t first, std::int64_t count) {
  if (!order_) MoveTo(skip_ + first);
  std::vector<Record> records;
  records.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) records.push_back(order_ ? shuffled_[order_->At(first + i)] : Take());
  return records;
}

void RecordStream::MoveTo(std::int64_t position) {
  if ((size_ ? position % *size_ : position) < next_) {
    database_->Rewind();
    next_ = 0;
  }
  while (next_ != (size_ ? position % *size_ : position)) {
    if (database_->Skip()) {
      ++next_;
    } else {
      Wrap();
    }
  }
}

Record RecordStream::Take() {
  std::optional<Record> record = database_->Next();
  if (!record) {
    Wrap();
    record = database_->Next();
  }
  ++next_;
  return std::move(record).value();
}

void RecordStream::Wrap() {
  size_ = std::exchange(next_, 0);
  database_->Rewind();
}

}  // namespace framework
