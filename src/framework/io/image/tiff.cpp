// Reads the first page of a TIFF file with libtiff.
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include "framework/io/content.hpp"
#include "framework/io/image/codecs.hpp"

namespace framework {
namespace {

using Tiff = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

// A file in memory, and the first error that libtiff has reported about it.
struct Source {
  std::string_view bytes;
  std::uint64_t position = 0;
  std::string error;

  static Source& Of(thandle_t handle) { return *static_cast<Source*>(handle); }

  [[noreturn]] void Fail() const { throw DamagedImage("TIFF", error.empty() ? "it cannot be decoded" : error); }
};

thread_local Source* current_source = nullptr;

void NoteError(const char* /*module*/, const char* format, va_list arguments) {
  if (current_source == nullptr || !current_source->error.empty()) return;
  std::array<char, 256> text{};
  if (std::vsnprintf(text.data(), text.size(), format, arguments) > 0)
    current_source->error = Decapitalize(text.data());
}

tmsize_t ReadBytes(thandle_t handle, void* out, tmsize_t size) {
  Source& source = Source::Of(handle);
  if (source.position > source.bytes.size()) return 0;
  const std::size_t count = source.bytes.copy(static_cast<char*>(out), size, source.position);
  source.position += count;
  return static_cast<tmsize_t>(count);
}

toff_t Seek(thandle_t handle, toff_t offset, int from) {
  Source& source = Source::Of(handle);
  return source.position = offset + (from == SEEK_CUR ? source.position : from == SEEK_END ? source.bytes.size() : 0);
}

// Before version 4.5, libtiff has only handlers for the whole process. Its warnings are about tags that it does not
// know.
Tiff Open(Source& source) {
  [[maybe_unused]] static const bool kHasHandlers =
      (TIFFSetErrorHandler(NoteError), TIFFSetWarningHandler(nullptr), true);
  current_source = &source;
  return {TIFFClientOpen(
              "", "rm", &source, ReadBytes, [](thandle_t, void*, tmsize_t) -> tmsize_t { return 0; }, Seek,
              [](thandle_t) { return 0; }, [](thandle_t handle) -> toff_t { return Source::Of(handle).bytes.size(); },
              nullptr, nullptr),
          TIFFClose};
}

template <class T = std::uint16_t>
T Field(const Tiff& tiff, std::uint32_t tag) {
  T value = 0;
  TIFFGetFieldDefaulted(tiff.get(), tag, &value);
  return value;
}

// libtiff has put whole samples into the machine's byte order. Smaller ones fill a byte from its highest bit.
std::uint32_t SampleAt(const std::vector<std::uint8_t>& row, std::int64_t x, int bits) {
  const auto whole = [&](auto value) -> std::uint32_t {
    std::memcpy(&value, &row[x * sizeof(value)], sizeof(value));
    return value;
  };
  if (bits == 32) return whole(std::uint32_t{});
  if (bits == 16) return whole(std::uint16_t{});
  return row[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1 << bits) - 1);
}

// Reads the stored numbers of one channel, without a palette or any scaling.
void ReadClasses(const Tiff& tiff, const Source& source, Image& image) {
  const int bits = Field(tiff, TIFFTAG_BITSPERSAMPLE);
  if (TIFFIsTiled(tiff.get()) != 0) throw Error("is a tiled TIFF file; save the mask in strips, or as a PNG file");
  std::vector<std::uint8_t> row(TIFFScanlineSize64(tiff.get()));
  if (8 * std::ssize(row) < std::int64_t{bits} * image.width) source.Fail();
  for (int y = 0; y < image.height; ++y) {
    if (TIFFReadScanline(tiff.get(), row.data(), y) < 0) source.Fail();
    for (std::int64_t x = 0; x < image.width; ++x) {
      image.row(y)[x] = ClassNumber(SampleAt(row, x, bits));
    }
  }
}

// Asking for the file's own orientation leaves the rows as they are stored.
void ReadPixels(const Tiff& tiff, const Source& source, int orientation, Image& image) {
  // libtiff multiplies the colours by alpha, unless it is told that this has been done.
  std::uint16_t alpha = EXTRASAMPLE_ASSOCALPHA;
  if (Field(tiff, TIFFTAG_SAMPLESPERPIXEL) == 4 && image.channels == 4)
    TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, 1, &alpha);
  std::vector<std::uint32_t> pixels(image.values.size() / image.channels);
  if (TIFFReadRGBAImageOriented(tiff.get(), image.width, image.height, pixels.data(), orientation, 1) == 0)
    source.Fail();
  std::uint8_t* out = image.values.data();
  for (const std::uint32_t pixel : pixels) {
    const std::array<std::uint32_t, 4> bgra = {TIFFGetB(pixel), TIFFGetG(pixel), TIFFGetR(pixel), TIFFGetA(pixel)};
    out = std::copy_n(bgra.begin(), image.channels, out);
  }
}

}  // namespace

int DecodeTiff(std::string_view bytes, Colour colour, Image& image) {
  Source source{.bytes = bytes};
  const std::unique_ptr<Source, void (*)(Source*)> scope(&source, [](Source*) { current_source = nullptr; });
  const Tiff tiff = Open(source);
  if (!tiff) source.Fail();
  std::array<char, 1024> reason{};
  const int samples = Field(tiff, TIFFTAG_SAMPLESPERPIXEL);
  const bool is_mask = colour == Colour::kClasses && samples == 1;
  const bool is_int32_mask =
      is_mask && Field(tiff, TIFFTAG_BITSPERSAMPLE) == 32 && Field(tiff, TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_IEEEFP;
  if (!is_int32_mask && TIFFRGBAImageOK(tiff.get(), reason.data()) == 0) {
    throw Error(Text("is a kind of TIFF file that is not supported (", Decapitalize(reason.data()),
                     "); save it with 8 or 16 bits, or use an HDF5Data layer"));
  }
  const auto height = Field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH);
  const auto width = Field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH);
  constexpr double kPixelsPerByte = 1 << 15;  // A blank page in a fax encoding comes near this.
  CheckDeclaredSize("TIFF", height, width, bytes.size(), kPixelsPerByte);

  const int photometric = Field(tiff, TIFFTAG_PHOTOMETRIC);
  const int stored_orientation = Field(tiff, TIFFTAG_ORIENTATION);
  const int orientation = stored_orientation >= 1 && stored_orientation <= 8 ? stored_orientation : 1;
  if (is_mask) {
    image.Reshape(1, height, width);
    ReadClasses(tiff, source, image);
  } else {
    const bool is_grey = photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_MINISWHITE;
    image.Reshape(is_grey ? 1 : photometric == PHOTOMETRIC_RGB && samples > 3 ? 4 : 3, height, width);
    ReadPixels(tiff, source, orientation, image);
  }
  return orientation;
}

}  // namespace framework
