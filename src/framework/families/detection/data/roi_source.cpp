#include "framework/families/detection/data/roi_source.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "framework/core/problems.hpp"
#include "framework/families/detection/data/annotation_files.hpp"
#include "framework/io/image/resize.hpp"

namespace framework::detection {

// A line that has only a name is from VOC2007/ImageSets/Main, or from a folder like it.
RoiSource::Entry RoiSource::ReadEntry(const Options& options, const ListedPair& pair) {
  const std::filesystem::path dataset = options.list.parent_path() / ".." / "..";
  const auto find = [&](const std::string& name) { return FindListedFile(options.root_folder, name, options.list); };
  const bool is_name = pair.second.empty();
  const std::filesystem::path file = is_name ? dataset / "Annotations" / (pair.image + ".xml") : find(pair.second);
  Entry entry{is_name ? dataset / "JPEGImages" / (pair.image + ".jpg") : find(pair.image), pair.line, {}};
  if (std::error_code ignored; !std::filesystem::exists(entry.image, ignored)) {
    throw Error(Origin(options.list.string(), pair.line), Text("there is no image ", entry.image));
  }
  for (const Annotations::Object& object : ReadAnnotations(file, AnnotationFormat::kVocXml).objects) {
    if (object.difficult) continue;
    const Origin origin(file.string(), object.line);
    const auto label = options.labels.find(object.name);
    if (label == options.labels.end() || label->second < 1) {
      throw Error(origin,
                  Text("the class \"", object.name, "\" has no label of 1 or more; name a label_map_file that has it"));
    }
    if (options.fields.has_num_classes() && std::cmp_greater_equal(label->second, options.fields.num_classes())) {
      throw Error(origin, Text("the class \"", object.name, "\" has the label ", label->second, ", but num_classes is ",
                               options.fields.num_classes()));
    }
    // VOC counts pixels from 1, but many labelling programs write 0 at the edge.
    const Box box =
        Clamped({object.box.x1 - 1, object.box.y1 - 1, object.box.x2 - 1, object.box.y2 - 1}, INFINITY, INFINITY);
    if (box.width() < 0 || box.height() < 0) throw Error(origin, "the box ends before it starts; swap its corners");
    entry.objects.push_back({box, label->second});
  }
  return entry;
}

std::vector<RoiSource::Entry> RoiSource::ReadEntries(const Options& options) {
  std::vector<Entry> entries;
  Problems problems;
  for (const ListedPair& pair : ReadPairList(options.list)) {
    if (!problems.is_full()) problems.Try([&] { entries.push_back(ReadEntry(options, pair)); });
  }
  problems.ThrowIfAny();
  const std::size_t empty = std::erase_if(entries, [](const Entry& entry) { return entry.objects.empty(); });
  if (entries.empty()) throw Error(Origin(options.list.string()), "has no image with an object that is not difficult");
  LOG(INFO) << "Found " << entries.size() << " images with objects in " << options.list.string() << ", and " << empty
            << " without";
  return entries;
}

RoiSource::RoiSource(Options options)
    : options_(std::move(options)),
      entries_(ReadEntries(options_)),
      order_(std::ssize(entries_), {.shuffle = true, .seed = options_.seed}) {}

std::vector<Shape> RoiSource::item_shapes() const {
  const std::int64_t longer = options_.fields.max_size();
  return {{3, std::min<std::int64_t>(std::ranges::max(options_.fields.scale()), longer), longer}, {3}};
}

RawBatch RoiSource::Read(std::int64_t first, std::int64_t /*count*/) {
  const caffe::RoIDataParameter& fields = options_.fields;
  const Entry& entry = entries_[order_.At(first)];
  const auto image = std::make_shared<Image>();
  try {
    ReadImage(entry.image, Colour::kBgr, *image);
  } catch (const Error& error) {
    throw Error(Origin(options_.list.string(), entry.line), Text(entry.image, ": ", error.message()));
  }
  RandomStream random(DeriveSeed(options_.seed, "transform"), first);
  const auto [shorter, longer] = std::minmax(image->height, image->width);
  const double wanted = fields.scale(static_cast<int>(random.Below(fields.scale_size())));
  const auto scale = static_cast<float>(std::min(wanted / shorter, static_cast<double>(fields.max_size()) / longer));
  const auto scaled = [scale](int side) {
    return std::max(static_cast<int>(std::lround(static_cast<float>(side) * scale)), 1);
  };
  const ImageSize size{scaled(image->height), scaled(image->width)};
  const bool mirrors = fields.mirror() && random.Below(2) == 1;
  const auto right = static_cast<float>(image->width - 1);
  const auto bottom = static_cast<float>(image->height - 1);

  auto decode = [&fields, image, size, scale, mirrors](std::int64_t /*index*/, std::span<float* const> tops) {
    ResizeInPlace(*image, size.height, size.width);
    float* out = tops[0];
    for (int c = 0; c < 3; ++c) {
      for (int y = 0; y < size.height; ++y) {
        for (int x = 0; x < size.width; ++x) {
          *out++ = static_cast<float>(image->row(y)[3 * (mirrors ? size.width - 1 - x : x) + c]) - fields.mean_value(c);
        }
      }
    }
    std::ranges::copy(std::array{static_cast<float>(size.height), static_cast<float>(size.width), scale}, tops[1]);
  };
  auto write_objects = [&entry, scale, mirrors, right, bottom](std::int64_t /*items*/, Blob& top) {
    top.Reshape({std::ssize(entry.objects), kColumns});
    float* row = top.mutable_cpu_data();
    for (const Object& object : entry.objects) {
      const Box box = Clamped(object.box, right, bottom);
      Scaled(mirrors ? Box{right - box.x2, box.y1, right - box.x1, box.y2} : box, scale, scale).CopyTo(row);
      row[4] = static_cast<float>(object.label);
      row += kColumns;
    }
  };
  return {{{3, size.height, size.width}, {3}}, std::move(decode), std::nullopt, std::move(write_objects)};
}

}  // namespace framework::detection
