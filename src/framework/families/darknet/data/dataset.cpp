#include "framework/families/darknet/data/dataset.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>
#include <sstream>

#include "framework/core/units.hpp"
#include "framework/families/darknet/data/coco_dataset.hpp"
#include "framework/io/files.hpp"
#include "framework/io/image_list.hpp"

namespace framework::darknet {
namespace {

namespace fs = std::filesystem;

// Returns the path with its last component named `folder` replaced by "labels", or nothing if it has none.
std::optional<fs::path> InLabelsFolder(const fs::path& file, std::string_view folder) {
  std::string path = '/' + file.string();
  const std::size_t found = path.rfind(Text('/', folder, '/'));
  if (found == std::string::npos) return std::nullopt;
  return path.replace(found + 1, folder.size(), "labels").substr(1);
}

detection::Box BoxAroundCorners(std::span<const float> numbers) {
  detection::Box box{numbers[0], numbers[1], numbers[0], numbers[1]};
  for (std::size_t i = 2; i < numbers.size(); i += 2) {
    box = detection::EnclosingBox(box, {numbers[i], numbers[i + 1], numbers[i], numbers[i + 1]});
  }
  return box;
}

std::vector<LabelledImage> ImagesInFolder(const fs::path& folder) {
  std::set<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (ImageFormatOfExtension(entry->path().extension().string())) {
      files.insert(*entry);
    }
  }
  std::vector<LabelledImage> images;
  images.reserve(files.size());
  for (const fs::path& file : files) images.push_back({file, Origin(folder.string())});
  return images;
}

std::vector<LabelledImage> ImagesInList(const fs::path& list) {
  const Origin origin(list.string());
  std::vector<LabelledImage> images;
  for (const ListLine& line : ReadList(list)) {
    const std::string name(Unquote(line.text));
    fs::path file = FindListedFile("", name, list);
    if (!Exists(file) && FindLabelFile(list.parent_path() / name)) file = list.parent_path() / name;
    images.push_back({file, origin.AtLine(line.number)});
  }
  return images;
}

// Only the folders of today's labelling tools have polygons. In a list for Darknet, such a line is a mistake.
void ReadLabelFiles(std::vector<LabelledImage>& images, int classes, bool is_folder, Problems& problems) {
  std::vector<const LabelledImage*> unlabelled;
  for (LabelledImage& image : images) {
    if (const std::optional<fs::path> labels = FindLabelFile(image.file)) {
      image.boxes = ReadLabelFile(*labels, classes, problems, is_folder);
    } else {
      unlabelled.push_back(&image);
    }
  }
  if (unlabelled.empty() || !problems.empty()) return;
  const Origin source = unlabelled[0]->listed_at.AtLine(0);
  if (unlabelled.size() == images.size()) {
    throw Error(source,
                Text("none of its images has a label file; the first would be ", LabelPlaces(images[0].file).front()));
  }
  LOG(WARNING) << source.file() << " has " << Plural(std::ssize(unlabelled), "image")
               << " without a label file, taken to show nothing; the first is " << unlabelled[0]->file.string();
}

std::vector<LabelledImage> ReadSource(const fs::path& source, const ImageNeeds& needs, Problems& problems) {
  const std::optional<fs::path> coco = FindCocoFile(source);
  const bool is_folder = fs::is_directory(source);
  std::vector<LabelledImage> images = coco        ? ReadCocoDataset(*coco, needs.classes).images
                                      : is_folder ? ImagesInFolder(source)
                                                  : ImagesInList(source);
  if (images.empty())
    throw Error(Origin(source.string()), coco || is_folder ? "has no image" : "is empty; list one image a line");
  for (const LabelledImage& image : images) {
    if (!needs.pixels || Exists(image.file)) continue;
    problems.Add({image.listed_at, Text('"', image.file, "\" is neither in the working directory nor beside this ",
                                        coco ? "file" : "list")});
  }
  if (needs.labels && !coco) ReadLabelFiles(images, needs.classes, is_folder, problems);
  return images;
}

}  // namespace

std::vector<fs::path> LabelPlaces(const fs::path& image) {
  const fs::path beside = fs::path(image).replace_extension(".txt");
  const std::array coco_folders = {"train2014", "val2014", "train2017", "val2017"};
  const bool is_coco = std::ranges::any_of(coco_folders, [&](const char* folder) {
    return beside.string().find(Text("images/", folder, '/')) != std::string::npos;
  });
  const std::optional<fs::path> beside_images = InLabelsFolder(beside, "images");
  std::vector<fs::path> places;
  for (const std::optional<fs::path>& file :
       {InLabelsFolder(beside, "JPEGImages"), is_coco ? beside_images : beside, is_coco ? beside : beside_images}) {
    if (file) places.push_back(*file);
  }
  return places;
}

std::optional<fs::path> FindLabelFile(const fs::path& image) {
  const std::vector<fs::path> places = LabelPlaces(image);
  const auto found = std::ranges::find_if(places, Exists);
  return found == places.end() ? std::nullopt : std::optional(*found);
}

std::vector<LabelledBox> ReadLabelFile(const fs::path& file, int classes, Problems& problems, bool takes_polygons) {
  std::vector<LabelledBox> boxes;
  for (const ListLine& line : ReadList(file)) {
    problems.Try([&] {
      const Origin origin(file.string(), line.number);
      const auto& [label, box] = boxes.emplace_back(ParseLabelLine(line.text, origin, takes_polygons));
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

LabelledBox ParseLabelLine(const std::string& line, const Origin& origin, bool takes_polygons) {
  std::vector<float> numbers;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    const char* end = word.data() + word.size();
    float number = NAN;
    const bool is_whole_word = std::from_chars(word.data() + (word[0] == '+' ? 1 : 0), end, number).ptr == end;
    numbers.push_back(is_whole_word ? number : NAN);
  }
  constexpr float kMaxClasses = 1 << 24;
  const bool is_polygon = takes_polygons && numbers.size() >= 7 && numbers.size() % 2 == 1;
  if ((numbers.size() != 5 && !is_polygon) ||
      !std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); }) ||
      numbers[0] != std::trunc(numbers[0]) || std::abs(numbers[0]) > kMaxClasses) {
    throw Error(origin,
                "this line is not a class's number and then x, y, width and height, as in \"0 0.5 0.5 0.2 0.1\"");
  }
  // Labelling tools let boxes stick out of the image, but not this far.
  if (std::any_of(numbers.begin() + 1, numbers.end(), [](float number) { return std::abs(number) > 2; })) {
    throw Error(origin, "this box seems to be in pixels; give its centre and size as fractions of the image");
  }
  return {static_cast<int>(numbers[0]), is_polygon
                                            ? BoxAroundCorners(std::span(numbers).subspan(1))
                                            : detection::Box::Around(numbers[1], numbers[2], numbers[3], numbers[4])};
}

void LabelledImage::Read(Colour colour, Image& image) const {
  try {
    ReadImage(file, colour, image);
  } catch (const Error& error) {
    throw Error(listed_at, error.what());
  }
}

std::vector<LabelledImage> ReadLabelledImages(const Sources& sources, const ImageNeeds& needs) {
  std::vector<LabelledImage> images;
  Problems problems;
  for (const fs::path& source : sources)
    std::ranges::move(ReadSource(source, needs, problems), std::back_inserter(images));
  problems.ThrowIfAny();
  return images;
}

}  // namespace framework::darknet
