// Reads and writes Datum messages, the records of Caffe's databases. Each holds an image and a label.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/io/image/image_view.hpp"

namespace framework {

// Reads Datums without copying their bytes, and reuses its memory from one to the next.
class DatumDecoder {
 public:
  struct Datum {
    ImageView image;  // Points into the record or the decoder, and is valid until the next Decode.
    int label = 0;
    bool encoded = false;
  };

  // `colour` applies only to an encoded image. An error does not name the record; Database::Blame adds that.
  Datum Decode(std::string_view record, Colour colour);

 private:
  Image image_;
  std::vector<float> floats_;
};

// Returns whether a record states its label. One that is damaged is left for the decoder to report.
bool HasLabel(std::string_view record);

std::string SerializeDatum(const ImageView& image, std::optional<int> label);
std::string SerializeEncodedDatum(std::string_view image_file, std::optional<int> label);

}  // namespace framework
