// Serves the Datums of a database in the order of their keys, as a top of transformed images and a top of labels.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "framework/data/item_source.hpp"
#include "framework/data/record_stream.hpp"
#include "framework/data/transform.hpp"
#include "framework/io/database/datum.hpp"

namespace framework {

class DatumSource final : public ItemSource {
 public:
  // `colour` applies to encoded images. The constructor reads the first record to learn its shape.
  DatumSource(RecordStream records, Colour colour, Transform transform);

  std::int64_t num_items() const override { return records_.database().size(); }
  std::vector<Shape> item_shapes() const override { return {first_form_.shape(), {}}; }
  Shape uncropped_shape() const override { return uncropped_shape_; }
  int useful_threads(std::int64_t batch_size) const override;
  RawBatch Read(std::int64_t first, std::int64_t count) override;

 private:
  struct FetchedBatch;

  std::shared_ptr<const FetchedBatch> Fetch(std::int64_t first, std::int64_t count);

  RecordStream records_;
  Colour colour_;
  Transform transform_;
  ImageForm first_form_;
  Shape uncropped_shape_;
  bool decoding_is_copy_ = false;  // Whether decoding the first record was a mere copy.
};

}  // namespace framework
