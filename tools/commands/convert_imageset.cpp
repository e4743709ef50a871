#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "framework/data/permutation.hpp"
#include "framework/io/database/datum.hpp"
#include "framework/io/files.hpp"
#include "framework/io/image/resize.hpp"
#include "framework/io/picture_list.hpp"
#include "tools/cli/conversion.hpp"
#include "tools/commands/commands.hpp"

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
};

struct Converted {
  std::string datum;
  Shape shape;
  std::optional<Error> error;
};

Recipe RecipeFromFlags() {
  const Recipe recipe{.colour = FLAGS_gray ? Colour::kGrey : Colour::kBgr,
                      .height = std::max(FLAGS_resize_height, 0),
                      .width = std::max(FLAGS_resize_width, 0),
                      .encoded = FLAGS_encoded || !FLAGS_encode_type.empty(),
                      .format = ImageFormatOfExtension(FLAGS_encode_type)};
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

// A file that needs no change is stored as it is, which loses nothing.
std::string Encode(const std::filesystem::path& path, const Image& image, const Recipe& recipe) {
  std::string file = ReadFile(path);
  const ImageFormat own = ImageFormatOfContent(file).value();
  bool unchanged = recipe.height == 0 && recipe.format.value_or(own) == own;
  if (unchanged && recipe.colour == Colour::kGrey) {
    Image stored;
    DecodeImage(file, Colour::kAsStored, stored);
    unchanged = stored.channels == 1;
  }
  if (!unchanged) file = EncodeImage(image, recipe.format.value_or(own));
  return file;
}

Converted Convert(const std::filesystem::path& path, int label, const Recipe& recipe) {
  thread_local Image image;
  try {
    ReadImage(path, recipe.colour, image);
    ResizeInPlace(image, recipe.height, recipe.width);
    return {.datum = recipe.encoded ? SerializeEncodedDatum(Encode(path, image, recipe), label)
                                    : SerializeDatum(ViewOf(image), label),
            .shape = ViewOf(image).form.shape()};
  } catch (const Error& error) {
    return {.error = Error(Origin(path.string()), error.message())};
  }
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
    database_.Put(Text(NumberKey(index, 8), '_', picture.name).substr(0, DatabaseWriter::kLongestKey), converted.datum);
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

void ConvertImageset(const Operands& operands) {
  const std::string& root = operands[0];
  const std::string& list = operands[1];
  const Recipe recipe = RecipeFromFlags();
  std::vector<ListedPicture> pictures = ReadPictureList(list);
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
      converted[i] = Convert(FindListedFile(root, picture.name, list), picture.label, recipe);
    });
    for (std::int64_t i = 0; i < std::ssize(converted); ++i) store.Add(first + i, pictures[first + i], converted[i]);
    job.Update(first + std::ssize(converted));
  }
  store.Commit();
}

}  // namespace

Command ConvertImagesetCommand() {
  return {.name = "convert_imageset",
          .summary = "Makes a database from a list of pictures",
          .usage = "[FLAGS] ROOT/ LIST DB",
          .details = "LIST has lines such as \"cats/1.jpg 7\": a path below ROOT/, and a label. DB must not exist yet.",
          .optional_flags = {"backend", "gray", "shuffle", "resize_height", "resize_width", "check_size", "encoded",
                             "encode_type", "skip_unreadable"},
          .least_operands = 3,
          .most_operands = 3,
          .run_on = ConvertImageset};
}

}  // namespace framework::tools
