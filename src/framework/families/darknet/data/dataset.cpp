#include "framework/families/darknet/data/dataset.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <sstream>

#include "framework/core/units.hpp"
#include "framework/io/files.hpp"
#include "framework/io/image_list.hpp"

namespace framework::darknet {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// Returns the path with its last component named `folder` replaced by "labels", or nothing if it has none.
std::optional<fs::path> InLabelsFolder(const fs::path& file, std::string_view folder) {
  std::string path = '/' + file.string();
  const std::size_t found = path.rfind(Text('/', folder, '/'));
  if (found == std::string::npos) return std::nullopt;
  return path.replace(found + 1, folder.size(), "labels").substr(1);
}

// Darknet looks in one place, which depends on the folders' names. This tries that place first, and then the others.
std::optional<fs::path> FindLabelFile(const fs::path& image) {
  const fs::path beside = fs::path(image).replace_extension(".txt");
  const std::array coco_folders = {"train2014", "val2014", "train2017", "val2017"};
  const bool is_coco = std::ranges::any_of(coco_folders, [&](const char* folder) {
    return beside.string().find(Text("images/", folder, '/')) != std::string::npos;
  });
  const std::optional<fs::path> beside_images = InLabelsFolder(beside, "images");
  for (const std::optional<fs::path>& file :
       {InLabelsFolder(beside, "JPEGImages"), is_coco ? beside_images : beside, is_coco ? beside : beside_images}) {
    if (file && Exists(*file)) return file;
  }
  return std::nullopt;
}

// Counts minor problems of one kind and remembers the first, so that one warning can report them all.
struct ProblemCount {
  std::int64_t count = 0;
  std::string first;

  void Add(const std::string& place) {
    if (count++ == 0) first = place;
  }
};

}  // namespace

DataFile::DataFile(const fs::path& file) : keys_(ReadKeyValues(file, "a .data file")) {}

void DataFile::RequireClasses(int classes) const {
  if (keys_.Integer("classes", classes, 1) == classes) return;
  keys_.Fail("classes", Text(" differs from classes=", classes, " in the net's last head; make them equal"));
}

detection::LabelMap DataFile::ReadNames() const {
  return keys_.Has("names") ? detection::ReadLabelMap(Named("names")) : detection::LabelMap{};
}

fs::path DataFile::Named(const char* key) const {
  if (!keys_.Has(key)) keys_.Fail(key, Text(" is missing; add a line such as ", key, "=data/", key, ".txt"));
  fs::path file = FindListedFile("", keys_.Word(key, ""), keys_.origin().file());
  if (!Exists(file)) keys_.Fail(key, " is neither in the working directory nor beside this file");
  return file;
}

LabelledBox ParseLabelLine(const std::string& line, const Origin& origin) {
  std::vector<float> numbers;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    const char* end = word.data() + word.size();
    float number = NAN;
    const bool is_whole_word = std::from_chars(word.data() + (word[0] == '+' ? 1 : 0), end, number).ptr == end;
    numbers.push_back(is_whole_word ? number : NAN);
  }
  constexpr float kMaxClasses = 1 << 24;
  if (numbers.size() != 5 || !std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); }) ||
      numbers[0] != std::trunc(numbers[0]) || std::abs(numbers[0]) > kMaxClasses) {
    throw Error(origin,
                "this line is not a class's number and then x, y, width and height, as in \"0 0.5 0.5 0.2 0.1\"");
  }
  // Labelling tools let boxes stick out of the image, but not this far.
  if (std::any_of(numbers.begin() + 1, numbers.end(), [](float number) { return std::abs(number) > 2; })) {
    throw Error(origin, "this box seems to be in pixels; give its centre and size as fractions of the image");
  }
  return {static_cast<int>(numbers[0]), detection::Box::Around(numbers[1], numbers[2], numbers[3], numbers[4])};
}

void LabelledImage::Read(Colour colour, Image& image) const {
  try {
    ReadImage(file, colour, image);
  } catch (const Error& error) {
    throw Error(listed_at, error.what());
  }
}

std::vector<LabelledImage> ReadLabelledImages(const fs::path& list, int classes) {
  const Origin origin(list.string());
  std::vector<LabelledImage> images;
  ProblemCount unlabelled;
  ProblemCount out_of_range;
  for (const ListLine& line : ReadList(list)) {
    LabelledImage& listed = images.emplace_back(FindListedFile("", line.text, list), origin.AtLine(line.number));
    if (!Exists(listed.file)) {
      throw Error(listed.listed_at,
                  Text('"', line.text, "\" is neither in the working directory nor beside this list"));
    }
    const std::optional<fs::path> labels = FindLabelFile(listed.file);
    if (!labels) {
      unlabelled.Add(listed.file);
      continue;
    }
    for (const ListLine& label : ReadList(*labels)) {
      const LabelledBox box = ParseLabelLine(label.text, Origin(labels->string(), label.number));
      box.label >= 0 && box.label < classes ? listed.boxes.push_back(box)
                                            : out_of_range.Add(Text(*labels, ':', label.number));
    }
  }
  if (images.empty()) throw Error(origin, "is empty; list one image a line");
  if (unlabelled.count == std::ssize(images)) {
    throw Error(origin, Text("none of its images has a label file; the first would be ",
                             fs::path(unlabelled.first).replace_extension(".txt")));
  }
  LOG_IF(WARNING, unlabelled.count > 0) << list.string() << " has " << Plural(unlabelled.count, "image")
                                        << " without a label file, taken to show nothing; the first is "
                                        << unlabelled.first;
  LOG_IF(WARNING, out_of_range.count > 0)
      << "Left out " << Plural(out_of_range.count, "label") << " with a class outside 0.." << classes - 1
      << "; the first is at " << out_of_range.first;
  return images;
}

}  // namespace framework::darknet
