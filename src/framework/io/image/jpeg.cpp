// Reads and writes JPEG with libjpeg-turbo. Its error handler must not return, so ours throws, and destructors clean
// up.
#include <algorithm>
#include <array>
#include <cstdio>  // jpeglib.h needs it.
#include <cstdlib>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "framework/io/content.hpp"
#include "framework/io/image/codecs.hpp"

namespace framework {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

[[noreturn]] void Throw(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> reason{};
  codec->err->format_message(codec, reason.data());
  if (codec->is_decompressor == FALSE) throw Error("cannot be written as JPEG: " + Decapitalize(reason.data()));
  throw DamagedImage("JPEG", Decapitalize(reason.data()));
}

// When pixels are missing, libjpeg makes them up and only warns. Its other warnings, such as those about stray bytes,
// leave the image intact.
void ThrowIfPixelsAreLost(j_common_ptr codec, int /*level*/) {
  const int code = codec->err->msg_code;
  if (code == JWRN_JPEG_EOF) ++codec->err->num_warnings;  // Only this warning is counted.
  if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) Throw(codec);
}

template <class State>
struct Codec : State {
  Codec() : State{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = Throw;
    errors.emit_message = ThrowIfPixelsAreLost;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

  jpeg_error_mgr errors{};
};

int OrientationOf(const jpeg_decompress_struct& decoder) {
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view bytes(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (bytes.starts_with(kExifHeader)) return ExifOrientation(bytes.substr(kExifHeader.size()));
  }
  return 1;
}

// A progressive file has been read whole by now. If it ends between two scans, libjpeg only warns and gives a blurred
// image. One that merely lacks its closing marker has every coefficient to its last bit.
void RequireAllScans(const jpeg_decompress_struct& decoder) {
  if (decoder.coef_bits == nullptr || decoder.err->num_warnings == 0) return;
  for (int component = 0; component < decoder.num_components; ++component) {
    if (std::ranges::all_of(decoder.coef_bits[component], [](int missing_bits) { return missing_bits == 0; })) continue;
    throw DamagedImage("JPEG", "it ends before its last scan");
  }
}

// Converts the image in place. Files store each ink inverted, so that 255 means no ink.
void CmykToBgr(Image& image) {
  std::uint8_t* out = image.values.data();
  for (std::size_t i = 0; i < image.values.size(); i += 4, out += 3) {
    const int black = image.values[i + 3];
    const auto light = [&](int ink) { return black - ((255 - image.values[i + ink]) * black >> 8); };
    const std::array bgr = {light(2), light(1), light(0)};
    for (int c = 0; c < 3; ++c) out[c] = bgr[c];
  }
  image.Reshape(3, image.height, image.width);
}

// Collects what an encoder writes.
struct Destination : jpeg_destination_mgr {
  Destination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr encoder) { Grow(encoder); };
    empty_output_buffer = Grow;
    term_destination = [](j_compress_ptr /*encoder*/) {};
  }

  static boolean Grow(j_compress_ptr encoder) {
    auto& self = *static_cast<Destination*>(encoder->dest);
    const std::size_t full = self.bytes.size();
    self.bytes.resize(2 * full + BUFSIZ);
    self.next_output_byte = reinterpret_cast<JOCTET*>(self.bytes.data()) + full;
    self.free_in_buffer = self.bytes.size() - full;
    return TRUE;
  }

  std::string bytes;
};

}  // namespace

int DecodeJpeg(std::string_view bytes, Colour colour, Image& image) {
  Codec<jpeg_decompress_struct> decoder;
  jpeg_create_decompress(&decoder);
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&decoder, kExifMarker, 0xFFFF);
  jpeg_read_header(&decoder, TRUE);
  constexpr double kPixelsPerByte = 8 * DCTSIZE2;  // With Huffman codes, a block takes at least one bit.
  CheckDeclaredSize("JPEG", decoder.image_height, decoder.image_width, bytes.size(), kPixelsPerByte);

  const bool cmyk = decoder.num_components == 4;
  const bool grey = colour == Colour::kGrey || (colour != Colour::kBgr && decoder.num_components == 1);
  decoder.out_color_space = cmyk ? JCS_CMYK : grey ? JCS_GRAYSCALE : JCS_EXT_BGR;
  image.Reshape(cmyk ? 4 : grey ? 1 : 3, decoder.image_height, decoder.image_width);
  jpeg_start_decompress(&decoder);
  RequireAllScans(decoder);
  while (decoder.output_scanline < decoder.output_height) {
    JSAMPROW row = image.row(static_cast<int>(decoder.output_scanline));
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  if (cmyk) CmykToBgr(image);
  return OrientationOf(decoder);
}

std::string EncodeJpeg(const Image& image, int quality) {
  Destination destination;
  Codec<jpeg_compress_struct> encoder;
  jpeg_create_compress(&encoder);
  encoder.dest = &destination;
  encoder.image_height = image.height;
  encoder.image_width = image.width;
  encoder.input_components = image.channels;
  encoder.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_EXT_BGR;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, quality, TRUE);
  jpeg_start_compress(&encoder, TRUE);
  for (int y = 0; y < image.height; ++y) {
    auto* row = const_cast<JSAMPROW>(image.row(y));  // libjpeg only reads the row.
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  return destination.bytes.substr(0, destination.bytes.size() - destination.free_in_buffer);
}

}  // namespace framework
