#include "framework/data/datum_source.hpp"

#include <algorithm>
#include <utility>

namespace framework {

// A batch's records. The first is decoded already, since it gives the batch its shape.
struct DatumSource::FetchedBatch {
  std::vector<Record> records;
  DatumDecoder decoder;
  DatumDecoder::Datum first_datum;
  ImageForm form;
};

DatumSource::DatumSource(RecordStream records, Colour colour, Transform transform)
    : records_(std::move(records)), colour_(colour), transform_(std::move(transform)) {
  const std::shared_ptr<const FetchedBatch> batch = Fetch(0, 1);
  first_form_ = batch->form;
  uncropped_shape_ = transform_.ResizedFormOf(batch->first_datum.image.form).shape();
  decoding_is_copy_ = !batch->first_datum.encoded && !batch->form.floats;
}

int DatumSource::useful_threads(std::int64_t batch_size) const {
  constexpr std::int64_t kBytesPerThread = 1 << 20;
  const int max_threads = DecodingThreads(batch_size);
  if (!decoding_is_copy_) return max_threads;
  return static_cast<int>(std::clamp<std::int64_t>(first_form_.count() * batch_size / kBytesPerThread, 1, max_threads));
}

RawBatch DatumSource::Read(std::int64_t first, std::int64_t count) {
  const std::shared_ptr<const FetchedBatch> batch = Fetch(first, count);
  auto decode = [this, first, batch](std::int64_t index, std::span<float* const> tops) {
    thread_local DatumDecoder decoder;
    const Record& record = batch->records[index];
    try {
      const DatumDecoder::Datum datum = index == 0 ? batch->first_datum : decoder.Decode(record.value(), colour_);
      transform_.Pack(datum.image, first + index, batch->form, tops[0]);
      *tops[1] = static_cast<float>(datum.label);
    } catch (const Error& error) {
      throw records_.database().Blame(record, error);
    }
  };
  return {{batch->form.shape(), {}}, std::move(decode), transform_.PackingOf(batch->form)};
}

std::shared_ptr<const DatumSource::FetchedBatch> DatumSource::Fetch(std::int64_t first, std::int64_t count) {
  auto batch = std::make_shared<FetchedBatch>();
  batch->records = records_.Read(first, count);
  try {
    batch->first_datum = batch->decoder.Decode(batch->records[0].value(), colour_);
    batch->form = transform_.FormOf(batch->first_datum.image.form);
  } catch (const Error& error) {
    throw records_.database().Blame(batch->records[0], error);
  }
  return batch;
}

}  // namespace framework
