// The records of Caffe's databases: an image and a label, as a Datum message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/io/image/image_view.hpp"

namespace framework {

// Reads Datums without copying their bytes, and reuses its memory from one to the next.
class DatumDecoder {
 public:
  struct Datum {
    ImageView image;  // Points into the record or into the decoder, until its next use.
    int label = 0;
    bool encoded = false;
  };

  // `colour` applies to an encoded image. An error's message lacks its subject, as in "is not a Datum".
  Datum Decode(std::string_view record, Colour colour);

 private:
  Image image_;
  std::vector<float> floats_;
};

std::string SerializeDatum(const ImageView& image, int label);
std::string SerializeEncodedDatum(std::string_view image_file, int label);

}  // namespace framework
