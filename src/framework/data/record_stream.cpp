#include "framework/data/record_stream.hpp"

namespace framework {

std::vector<Record> RecordStream::Read(std::int64_t first, std::int64_t count) {
  MoveTo(skip_ + first);
  std::vector<Record> records;
  records.reserve(count);
  while (std::ssize(records) < count) records.push_back(Take());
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
