#include "tools/cli/picture_conversion.hpp"

#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "framework/data/permutation.hpp"
#include "framework/io/database/datum.hpp"
#include "framework/io/files.hpp"
#include "framework/io/image/resize.hpp"
#include "tools/cli/conversion.hpp"

DEFINE_bool(gray, false, "store grey pictures");
DEFINE_bool(shuffle, false, "store them in a random order, which is the same for all lists of one length");
DEFINE_int32(resize_height, 0, "the height to resize them to");
DEFINE_int32(resize_width, 0, "the width to resize them to");
DEFINE_bool(check_size, false, "fail unless they all have one size");
DEFINE_bool(encoded, false, "store picture files instead of pixels");
DEFINE_string(encode_type, "", "the format of those files: jpg, png, bmp or ppm; implies --encoded");
DEFINE_bool(skip_unreadable, false, "leave out a missing or damaged picture with a warning, instead of failing");

namespace framework::tools {
namespace {

struct Recipe {
  Colour colour = Colour::kBgr;
  int height = 0;  // To resize to, unless both are 0.
  int width = 0;
  bool encoded = false;
  std::optional<ImageFormat> format;  // Otherwise each file's own.
  ConversionOptions options;
};

struct Converted {
  std::string record;
  Shape shape;
  std::optional<Error> error;
};

Recipe RecipeFromFlags(const ConversionOptions& options) {
  Recipe recipe{.colour = FLAGS_gray ? Colour::kGrey : Colour::kBgr,
                .height = std::max(FLAGS_resize_height, 0),
                .width = std::max(FLAGS_resize_width, 0),
                .encoded = FLAGS_encoded || !FLAGS_encode_type.empty(),
                .format = ImageFormatOfExtension(FLAGS_encode_type),
                .options = options};
  constexpr int kLongestSide = 1 << 14;  // A Datum holds 2 GB at most.
  if ((recipe.height == 0) != (recipe.width == 0) || std::max(recipe.height, recipe.width) > kLongestSide) {
    throw Error(Text("--resize_height is ", recipe.height, " and --resize_width is ", recipe.width,
                     "; give both, from 1 to ", kLongestSide, ", or neither"));
  }
  if (!recipe.format && !FLAGS_encode_type.empty()) {
    throw Error(Text("--encode_type is \"", FLAGS_encode_type, "\"; use jpg, png, bmp or ppm"));
  }
  return recipe;
}

// 0 x 0 for a picture that stays as it is.
ImageSize NewSize(const Image& image, const Recipe& recipe) {
  if (recipe.height > 0) return {recipe.height, recipe.width};
  const auto [short_side, long_side] = std::minmax(image.height, image.width);
  double factor = std::max(1.0, static_cast<double>(recipe.options.least_side) / short_side);
  if (recipe.options.most_side > 0)
    factor = std::min(factor, static_cast<double>(recipe.options.most_side) / long_side);
  const auto scaled = [&](int side) { return static_cast<int>(std::clamp(std::round(side * factor), 1.0, 0x1p30)); };
  return factor == 1 ? ImageSize{} : ImageSize{scaled(image.height), scaled(image.width)};
}

// A file that needs no change is stored as it is, which loses nothing.
std::string Encode(const std::filesystem::path& path, const Image& image, bool resized, const Recipe& recipe) {
  std::string file = ReadFile(path);
  const ImageFormat own = ImageFormatOfContent(file).value();
  bool unchanged = !resized && recipe.format.value_or(own) == own;
  if (unchanged && (recipe.colour == Colour::kGrey || recipe.options.store_as_seen)) {
    Image stored;
    DecodeImage(file, Colour::kAsStored, stored);
    unchanged = recipe.options.store_as_seen ? stored.values == image.values : stored.channels == 1;
  }
  if (!unchanged) file = EncodeImage(image, recipe.format.value_or(own));
  return file;
}

Converted Convert(const std::filesystem::path& path, const ListedPicture& picture, const Recipe& recipe) {
  thread_local Image image;
  ImageSize original;
  std::string datum;
  try {
    ReadImage(path, recipe.colour, image);
    original = {image.height, image.width};
    const ImageSize size = NewSize(image, recipe);
    ResizeInPlace(image, size.height, size.width);
    datum = recipe.encoded ? SerializeEncodedDatum(Encode(path, image, size.height > 0, recipe), picture.label)
                           : SerializeDatum(ViewOf(image), picture.label);
  } catch (const Error& error) {
    return {.error = Error(Origin(path.string()), error.message())};
  }
  const auto& wrap = recipe.options.wrap;
  return {.record = wrap ? wrap(picture, original, datum) : std::move(datum), .shape = ViewOf(image).form.shape()};
}

std::vector<ListedPicture> Shuffled(std::vector<ListedPicture> pictures) {
  std::vector<ListedPicture> shuffled;
  for (const std::int64_t i : RandomPermutation<std::int64_t>(std::ssize(pictures), RandomStream(0, 0))) {
    shuffled.push_back(std::move(pictures[i]));
  }
  return shuffled;
}

// Puts converted pictures into the database in turn, and applies the flags that judge them.
class Store {
 public:
  Store(std::string list, const std::string& path) : list_(std::move(list)), database_(path, BackendFlag()) {}

  void Add(std::int64_t index, const ListedPicture& picture, const Converted& converted) {
    const Origin origin(list_, picture.line);
    if (converted.error) {
      if (!FLAGS_skip_unreadable) throw Error(origin, Text(converted.error->what(), ", or use --skip_unreadable"));
      LOG(WARNING) << "Skipping " << Error(origin, converted.error->what()).what();
      ++skipped_;
      return;
    }
    if (first_shape_.empty()) first_shape_ = converted.shape;
    if (FLAGS_check_size && converted.shape != first_shape_) {
      throw Error(origin, Text(picture.name, ": is ", ToString(converted.shape), ", but the first picture is ",
                               ToString(first_shape_), "; use --resize_height and --resize_width"));
    }
    database_.Put(Text(NumberKey(index, 8), '_', picture.name).substr(0, DatabaseWriter::kLongestKey),
                  converted.record);
  }

  void Commit() {
    if (database_.size() == 0) throw Error(Origin(list_), "none of its pictures can be read; check ROOT");
    LOG_IF(WARNING, skipped_ > 0) << "Skipped " << skipped_ << " of " << skipped_ + database_.size() << " pictures";
    CommitAll({&database_});
  }

 private:
  std::string list_;
  DatabaseWriter database_;
  Shape first_shape_;
  std::int64_t skipped_ = 0;
};

}  // namespace

std::vector<std::string> WithPictureFlags(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"backend", "gray", "shuffle", "resize_height", "resize_width", "check_size", "encoded",
                             "encode_type", "skip_unreadable"});
  return flags;
}

void ConvertPictures(const Operands& operands, std::vector<ListedPicture> pictures, const ConversionOptions& options) {
  const std::string& root = operands[0];
  const std::string& list = operands[1];
  const Recipe recipe = RecipeFromFlags(options);
  if (FLAGS_shuffle) pictures = Shuffled(std::move(pictures));
  const std::int64_t total = std::ssize(pictures);

  Job job("Converting", total);
  Store store(list, operands[2]);
  LOG(INFO) << "A total of " << total << " images.";
  const std::int64_t round = std::int64_t{8} * WorkerThreads();
  for (std::int64_t first = 0; first < total; first += round) {
    std::vector<Converted> converted(std::min(round, total - first));
    InParallel(std::ssize(converted), [&](std::int64_t i) {
      const ListedPicture& picture = pictures[first + i];
      converted[i] = Convert(FindListedFile(root, picture.name, list), picture, recipe);
    });
    for (std::int64_t i = 0; i < std::ssize(converted); ++i) store.Add(first + i, pictures[first + i], converted[i]);
    job.Update(first + std::ssize(converted));
  }
  store.Commit();
}

}  // namespace framework::tools
