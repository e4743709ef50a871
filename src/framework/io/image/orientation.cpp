// Cameras store a photograph as the sensor saw it, and note in its Exif data how to turn it upright.
#include <libexif/exif-data.h>

#include <memory>
#include <new>
#include <utility>

#include "framework/io/image/codecs.hpp"
#include "framework/io/image/opencv.hpp"

namespace framework {

int ExifOrientation(std::string_view tiff) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(exif_data_new(), exif_data_unref);
  if (!exif) throw std::bad_alloc();
  exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);  // It would make up the missing tags.
  const std::string bytes = std::string(kExifHeader).append(tiff);
  exif_data_load_data(exif.get(), reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());

  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < sizeof(ExifShort)) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

void TurnUpright(int orientation, Image& image) {
  if (orientation == 1) return;
  // Orientations 5 to 8 are 1 to 4 after a transposition.
  if (orientation >= 5) {
    Image transposed;
    transposed.Reshape(image.channels, image.width, image.height);
    RunOpenCv([&] { cv::transpose(AsMat(image), AsMat(transposed)); });
    image = std::move(transposed);
    return TurnUpright(orientation - 4, image);
  }
  const int axis = orientation == 2 ? kFlipLeftRight : orientation == 3 ? kFlipBothWays : kFlipUpDown;
  RunOpenCv([&] { cv::flip(AsMat(image), AsMat(image), axis); });
}

}  // namespace framework
