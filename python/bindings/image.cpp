// Images, and a data layer's way of turning one into a net's input.
#include "framework/image.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "framework/data/transform.hpp"
#include "framework/families/detection/report.hpp"
#include "framework/families/situation/label_list.hpp"
#include "framework/io/image/resize.hpp"
#include "python/bindings/net.hpp"
#include "tools/cli/image_files.hpp"

namespace framework::python {
namespace {

namespace fs = std::filesystem;
using Pixels = nb::ndarray<const std::uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;
using Corners = std::array<float, 4>;

Image Read(const fs::path& file) {
  Image image;
  ReadImage(file, Colour::kBgr, image);
  return image;
}

Image FromBgr(const Pixels& pixels) {
  Image image;
  image.Reshape(3, static_cast<std::int64_t>(pixels.shape(0)), static_cast<std::int64_t>(pixels.shape(1)));
  std::copy_n(pixels.data(), image.values.size(), image.values.begin());
  return image;
}

void Draw(Image& image, const std::vector<std::tuple<int, float, Corners>>& boxes, const detection::ClassNames& names) {
  std::vector<detection::Detection> detections;
  detections.reserve(boxes.size());
  for (const auto& [label, score, box] : boxes) {
    detections.push_back({0, label, score, detection::Box::From(box.data())});
  }
  detection::DrawDetections(detections, names, image);
}

std::vector<Corners> ReadBoxes(const fs::path& file, std::int64_t most) {
  std::vector<Corners> boxes;
  for (const auto [x1, y1, x2, y2] : situation::ReadBoxFile(file, most)) boxes.push_back({x1, y1, x2, y2});
  return boxes;
}

caffe::TransformationParameter ParseTransform(const nb::bytes& message) {
  caffe::TransformationParameter param;
  if (!param.ParseFromString({message.c_str(), message.size()})) throw Error("the transform cannot be parsed");
  return param;
}

// Does what a data layer of a TEST net does with each image. A size of 0 x 0 leaves the image its own.
class Preprocessor {
 public:
  Preprocessor(const nb::bytes& transform, const fs::path& named_in, bool colour, int height, int width)
      : transform_(ParseTransform(transform), Origin(named_in.string()), caffe::TEST, /*seed=*/0),
        colour_(colour ? Colour::kBgr : Colour::kGrey),
        size_{height, width} {}

  // Returns the values; the image's height and width, before and after resizing; and the crop's top and left.
  nb::tuple Apply(const std::variant<const Image*, fs::path>& source) const {
    const Packed packed = Pack(source);
    const ImageForm& form = packed.form;
    auto values = std::make_unique<std::vector<float>>(form.count());
    float* data = values->data();
    transform_.PackingOf(form).unpack(Device::kCpu, packed.words.data(), 1, data);  // The GIL guards the mean.
    const nb::capsule owner(values.release(), [](void* own) noexcept { delete static_cast<std::vector<float>*>(own); });
    const std::array<std::size_t, 3> shape{static_cast<std::size_t>(form.channels),
                                           static_cast<std::size_t>(form.height), static_cast<std::size_t>(form.width)};
    return nb::make_tuple(nb::ndarray<nb::numpy, float>(data, shape.size(), shape.data(), owner),
                          std::array{packed.original.height, packed.original.width},
                          std::array{packed.resized.height, packed.resized.width},
                          std::array{packed.placement.top, packed.placement.left});
  }

 private:
  struct Packed {
    ImageSize original;
    ImageForm resized;
    ImageForm form;
    Placement placement;
    std::vector<float> words;
  };

  Packed Pack(const std::variant<const Image*, fs::path>& source) const {
    const WithoutGil released;
    const fs::path* file = std::get_if<fs::path>(&source);
    Image image = file != nullptr ? Image{} : *std::get<const Image*>(source);
    file != nullptr ? void(ReadImage(*file, colour_, image)) : ConvertChannels(colour_, image);
    Packed packed{.original = {image.height, image.width}};
    ResizeInPlace(image, size_.height, size_.width);
    try {
      const ImageView view = ViewOf(image);
      packed.resized = transform_.ResizedFormOf(view.form);
      packed.form = transform_.FormOf(view.form);
      packed.words.resize(transform_.PackingOf(packed.form).item_words);
      packed.placement = transform_.Pack(view, /*position=*/0, packed.form, packed.words.data());
    } catch (const Error& error) {
      throw Error(Text(file != nullptr ? file->string() : "the image", ' ', error.message()));
    }
    return packed;
  }

  Transform transform_;
  Colour colour_;
  ImageSize size_;
};

}  // namespace

void BindImage(nb::module_& module) {
  const nb::call_guard<WithoutGil> release_gil;
  nb::class_<Image>(module, "Image")
      .def_static("read", Read, release_gil)
      .def_static("from_bgr", FromBgr)
      .def("size", [](const Image& image) { return std::array{image.height, image.width}; })
      .def("draw", Draw)
      .def("write", [](const Image& image, const fs::path& file) { WriteImage(file, image); }, release_gil);
  nb::class_<Preprocessor>(module, "Preprocessor")
      .def(nb::init<const nb::bytes&, const fs::path&, bool, int, int>())
      .def("apply", &Preprocessor::Apply);
  module.def("read_boxes", ReadBoxes);
  module.def("find_images", tools::FindImages);
  module.def("prepare_drawings", tools::PrepareDrawings);
}

}  // namespace framework::python
