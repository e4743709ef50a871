#include "tools/cli/image_conversion.hpp"

#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "framework/core/problems.hpp"
#include "framework/data/permutation.hpp"
#include "framework/io/database/datum.hpp"
#include "framework/io/files.hpp"
#include "framework/io/image/resize.hpp"
#include "tools/cli/conversion.hpp"

DEFINE_bool(gray, false, "store grey images");
DEFINE_bool(shuffle, false, "store them in a random order, which is the same for all lists of one length");
DEFINE_int32(resize_height, 0, "the height to resize them to");
DEFINE_int32(resize_width, 0, "the width to resize them to");
DEFINE_bool(check_size, false, "fail unless they all have one size");
DEFINE_bool(encoded, false, "store image files instead of pixels");
DEFINE_string(encode_type, "", "the format of those files: jpg, png, bmp or ppm; implies --encoded");
DEFINE_bool(skip_unreadable, false, "leave out a missing or damaged image with a warning, instead of failing");

namespace framework::tools {
namespace {

struct Settings {
  Colour colour = Colour::kBgr;
  int height = 0;  // Images are resized to this height and width, unless both are 0.
  int width = 0;
  bool encoded = false;
  std::optional<ImageFormat> format;  // If it is unset, each file keeps its own format.
  ConversionOptions options;
};

struct Converted {
  std::string record;
  Shape shape;
  std::optional<Error> error;
  bool is_unreadable = true;  // Whether the error is about the image, rather than its annotations.
};

Settings SettingsFromFlags(const ConversionOptions& options) {
  Settings settings{.colour = FLAGS_gray ? Colour::kGrey : Colour::kBgr,
                    .height = std::max(FLAGS_resize_height, 0),
                    .width = std::max(FLAGS_resize_width, 0),
                    .encoded = FLAGS_encoded || !FLAGS_encode_type.empty(),
                    .format = ImageFormatOfExtension(FLAGS_encode_type),
                    .options = options};
  constexpr int kMaxSide = 1 << 14;  // A Datum holds 2 GB at most.
  if ((settings.height == 0) != (settings.width == 0) || std::max(settings.height, settings.width) > kMaxSide) {
    throw Error(Text("--resize_height is ", settings.height, " and --resize_width is ", settings.width,
                     "; give both, from 1 to ", kMaxSide, ", or neither"));
  }
  if (!FLAGS_encode_type.empty() && !(settings.format && CanEncode(*settings.format))) {
    throw Error(Text("--encode_type is \"", FLAGS_encode_type, "\"; use jpg, png, bmp or ppm"));
  }
  return settings;
}

// Returns 0 x 0 for an image that keeps its size.
ImageSize NewSize(const Image& image, const Settings& settings) {
  if (settings.height > 0) return {settings.height, settings.width};
  const auto [short_side, long_side] = std::minmax(image.height, image.width);
  double factor = std::max(1.0, static_cast<double>(settings.options.min_side) / short_side);
  if (settings.options.max_side > 0)
    factor = std::min(factor, static_cast<double>(settings.options.max_side) / long_side);
  const auto scaled = [&](int side) { return static_cast<int>(std::clamp(std::round(side * factor), 1.0, 0x1p30)); };
  return factor == 1 ? ImageSize{} : ImageSize{scaled(image.height), scaled(image.width)};
}

// A file that needs no change is stored as it is, which loses nothing. A data layer would not turn it upright.
std::string Encode(const std::filesystem::path& path, const Image& image, bool is_changed, const Settings& settings) {
  std::string file = ReadFile(path);
  const ImageFormat own = ImageFormatOfContent(file).value();
  bool unchanged = !is_changed && settings.format.value_or(own) == own;
  if (unchanged && (settings.colour == Colour::kGrey || settings.options.store_as_seen)) {
    Image stored;
    DecodeImage(file, Colour::kAsStored, stored);
    unchanged = settings.options.store_as_seen ? stored.values == image.values : stored.channels == 1;
  }
  if (!unchanged) file = EncodeImage(image, settings.format.value_or(CanEncode(own) ? own : ImageFormat::kPng));
  return file;
}

Converted Convert(const std::filesystem::path& path, const ListedImage& listed, const Settings& settings) {
  thread_local Image image;
  ImageSize original;
  std::string datum;
  try {
    const bool is_turned = ReadImage(path, settings.colour, image);
    original = {image.height, image.width};
    const ImageSize size = NewSize(image, settings);
    ResizeInPlace(image, size.height, size.width);
    datum = settings.encoded
                ? SerializeEncodedDatum(Encode(path, image, is_turned || size.height > 0, settings), listed.label)
                : SerializeDatum(ViewOf(image), listed.label);
  } catch (const Error& error) {
    return {.error = Error(Origin(path.string()), error.message())};
  }
  const auto& wrap = settings.options.wrap;
  try {
    return {.record = wrap ? wrap(listed, original, datum) : std::move(datum), .shape = ViewOf(image).form.shape()};
  } catch (const Error& error) {
    return {.error = error, .is_unreadable = false};
  }
}

std::vector<ListedImage> Shuffled(std::vector<ListedImage> images) {
  std::vector<ListedImage> shuffled;
  for (const std::int64_t i : RandomPermutation<std::int64_t>(std::ssize(images), RandomStream(0, 0))) {
    shuffled.push_back(std::move(images[i]));
  }
  return shuffled;
}

// Puts converted images into the database in order, and applies --skip_unreadable and --check_size.
class Store {
 public:
  Store(std::string list, const std::string& path) : list_(std::move(list)), database_(path, BackendFlag()) {}

  void Add(std::int64_t index, const ListedImage& listed, const Converted& converted) {
    const Origin origin(list_, listed.line);
    if (converted.error) {
      if (!converted.is_unreadable) throw Error(*converted.error);
      if (!FLAGS_skip_unreadable) throw Error(origin, Text(converted.error->what(), ", or use --skip_unreadable"));
      LOG(WARNING) << "Skipping " << Error(origin, converted.error->what()).what();
      ++skipped_;
      return;
    }
    if (first_shape_.empty()) first_shape_ = converted.shape;
    if (FLAGS_check_size && converted.shape != first_shape_) {
      throw Error(origin, Text(listed.name, ": is ", ToString(converted.shape), ", but the first image is ",
                               ToString(first_shape_), "; use --resize_height and --resize_width"));
    }
    database_.Put(Text(NumberKey(index, 8), '_', listed.name).substr(0, DatabaseWriter::kMaxKeyBytes),
                  converted.record);
  }

  void Commit() {
    if (database_.size() == 0) throw Error(Origin(list_), "none of its images can be read; check ROOT");
    LOG_IF(WARNING, skipped_ > 0) << "Skipped " << skipped_ << " of " << skipped_ + database_.size() << " images";
    CommitAll({&database_});
  }

 private:
  std::string list_;
  DatabaseWriter database_;
  Shape first_shape_;
  std::int64_t skipped_ = 0;
};

}  // namespace

std::vector<std::string> WithImageFlags(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"backend", "gray", "shuffle", "resize_height", "resize_width", "check_size", "encoded",
                             "encode_type", "skip_unreadable"});
  return flags;
}

void ConvertImages(const Operands& operands, std::vector<ListedImage> images, const ConversionOptions& options) {
  const std::string& root = operands[0];
  const std::string& list = operands[1];
  const Settings settings = SettingsFromFlags(options);
  if (FLAGS_shuffle) images = Shuffled(std::move(images));
  const std::int64_t total = std::ssize(images);

  CancellableTask task("Converting", total);
  Store store(list, operands[2]);
  LOG(INFO) << "A total of " << total << " images.";
  const std::int64_t round = std::int64_t{8} * WorkerThreads();
  Problems problems;
  for (std::int64_t first = 0; first < total && !problems.is_full(); first += round) {
    std::vector<Converted> converted(std::min(round, total - first));
    InParallel(std::ssize(converted), [&](std::int64_t i) {
      const ListedImage& listed = images[first + i];
      converted[i] = Convert(FindListedFile(root, listed.name, list), listed, settings);
    });
    for (std::int64_t i = 0; i < std::ssize(converted); ++i) {
      problems.Try([&] { store.Add(first + i, images[first + i], converted[i]); });
    }
    task.Update(first + std::ssize(converted));
  }
  problems.ThrowIfAny();
  store.Commit();
}

}  // namespace framework::tools
