#include "framework/families/darknet/data/dataset.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <sstream>

#include "framework/core/problems.hpp"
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

std::vector<LabelledBox> ReadLabelFile(const fs::path& file, int classes, Problems& problems) {
  std::vector<LabelledBox> boxes;
  for (const ListLine& line : ReadList(file)) {
    problems.Try([&] {
      const Origin origin(file.string(), line.number);
      const auto& [label, box] = boxes.emplace_back(ParseLabelLine(line.text, origin));
      if (label < 0 || label >= classes) {
        throw Error(origin, Text("the class is ", label, "; the net's are numbered from 0 to ", classes - 1));
      }
      if (box.width() < 0 || box.height() < 0) throw Error(origin, "this box has a negative size; correct it");
      if (box.has_area() && !detection::Intersection(box, detection::kWholeImage).has_area()) {
        throw Error(origin, "this box lies outside its image; give its centre and size as fractions of the image");
      }
    });
  }
  return boxes;
}

}  // namespace

DataFile::DataFile(const fs::path& file) : keys_(ReadKeyValues(file, "a .data file")) {
  Problems problems;
  for (const Section::Entry& entry : keys_.entries()) {
    for (const std::string key : {"classes", "train", "valid", "names", "backup", "difficult"}) {
      if (entry.key == key && entry.contradicted_at != 0) {
        problems.Add({keys_.origin().AtLine(entry.contradicted_at),
                      Text(key, " has another value on line ", entry.line, "; keep one")});
      }
      const bool resembles = entry.key.starts_with(key.substr(0, 3)) || !DidYouMean(entry.key, {key}).empty();
      if (!resembles || keys_.Has(key)) continue;
      problems.Add(
          {keys_.origin().AtLine(entry.line), Text('"', entry.key, "\" is no key; did you mean \"", key, "\"?")});
    }
  }
  problems.ThrowIfAny();
}

fs::path DataFile::BackupFolder() const { return Unquote(keys_.Word("backup", "backup")); }

void DataFile::RequireClasses(int classes) const {
  if (keys_.Integer("classes", classes, 1) == classes) return;
  keys_.Fail("classes", Text(" differs from classes=", classes, " in the net's last head; make them equal"));
}

std::vector<LabelledImage> DataFile::ReadValidImages(int classes) const {
  std::vector<LabelledImage> images = ReadLabelledImages(ValidList(), classes);
  if (!keys_.Has("difficult")) return images;
  const fs::path list = Named("difficult");
  const std::vector<ListLine> lines = ReadList(list);
  if (lines.size() != images.size()) {
    keys_.Fail("difficult",
               Text(" has ", Plural(std::ssize(lines), "line"), ", but needs one for each of ", images.size()));
  }
  Problems problems;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const fs::path named = Unquote(lines[i].text);  // Only its label file has to exist.
    std::optional<fs::path> labels = FindLabelFile(named);
    if (!labels) labels = FindLabelFile(list.parent_path() / named);
    if (labels) images[i].difficult = ReadLabelFile(*labels, classes, problems);
  }
  problems.ThrowIfAny();
  return images;
}

detection::LabelMap DataFile::ReadNames(int classes) const {
  if (!keys_.Has("names")) return {};
  detection::LabelMap names = detection::ReadLabelMap(Named("names"));
  names.FitTo(classes);
  return names;
}

fs::path DataFile::Named(const char* key) const {
  if (!keys_.Has(key)) keys_.Fail(key, Text(" is missing; add a line such as ", key, "=data/", key, ".txt"));
  fs::path file = FindListedFile("", std::string(Unquote(keys_.Word(key, ""))), keys_.origin().file());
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
  std::vector<fs::path> unlabelled;
  Problems problems;
  for (const ListLine& line : ReadList(list)) {
    const std::string name(Unquote(line.text));
    LabelledImage& listed = images.emplace_back(FindListedFile("", name, list), origin.AtLine(line.number));
    if (!Exists(listed.file)) {
      problems.Add({listed.listed_at, Text('"', name, "\" is neither in the working directory nor beside this list")});
    } else if (const std::optional<fs::path> labels = FindLabelFile(listed.file)) {
      listed.boxes = ReadLabelFile(*labels, classes, problems);
    } else {
      unlabelled.push_back(listed.file);
    }
  }
  problems.ThrowIfAny();
  if (images.empty()) throw Error(origin, "is empty; list one image a line");
  if (unlabelled.size() == images.size()) {
    throw Error(origin, Text("none of its images has a label file; the first would be ",
                             unlabelled[0].replace_extension(".txt")));
  }
  LOG_IF(WARNING, !unlabelled.empty()) << list.string() << " has " << Plural(std::ssize(unlabelled), "image")
                                       << " without a label file, taken to show nothing; the first is "
                                       << unlabelled[0].string();
  return images;
}

}  // namespace framework::darknet
