// The object detector and its images, for caffe.BoxDetector.
#include "framework/detector.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "framework/families/detection/report.hpp"
#include "python/bindings/log.hpp"
#include "python/bindings/net.hpp"

namespace framework::python {
namespace {

namespace fs = std::filesystem;
using Pixels = nb::ndarray<const std::uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;
using DetectionTuples = std::vector<std::tuple<int, float, std::array<float, 4>>>;  // Label, score and box.

struct DetectorHandle {
  std::shared_ptr<NetLock> lock;
  detection::Detector detector;
};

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

void Draw(Image& image, const DetectionTuples& tuples, const detection::ClassNames& names) {
  std::vector<detection::Detection> detections;
  detections.reserve(tuples.size());
  for (const auto& [label, score, box] : tuples)
    detections.push_back({0, label, score, detection::Box::From(box.data())});
  detection::DrawDetections(detections, names, image);
}

void Open(DetectorHandle* self, const fs::path& model, const fs::path& weights, const std::string& precision,
          std::vector<float> mean, std::optional<float> scale, bool rgb, int height, int width) {
  const detection::DetectorOptions options{
      .preprocessing = {std::move(mean), scale, rgb, height, width},
      .net = {.plan = {.precision = ParsePrecision(precision), .keep = std::vector<std::string>()}}};
  const auto lock = std::make_shared<NetLock>();
  const QuietLoading quiet;
  const NetLockReleasingGil locked(*lock);
  new (self) DetectorHandle{lock, detection::Detector(model, weights, options)};
}

DetectionTuples Detect(DetectorHandle& self, const Image& image, float threshold) {
  const ScopedNetRun run({self.detector.net(), self.lock});
  DetectionTuples tuples;
  for (const auto& [index, label, score, box] : self.detector.Detect(image, threshold)) {
    tuples.emplace_back(label, score, std::array{box.x1, box.y1, box.x2, box.y2});
  }
  return tuples;
}

}  // namespace

void BindDetector(nb::module_& module) {
  const nb::call_guard<WithoutGil> release_gil;
  module.def("read_class_names", [](const fs::path& file, const DetectorHandle& handle) {
    detection::LabelMap labels = detection::ReadLabelMap(file);
    labels.FitTo(handle.detector.num_classes());
    return labels.Utf8DisplayNames();
  });
  nb::class_<Image>(module, "Image")
      .def_static("read", Read, release_gil)
      .def_static("from_bgr", FromBgr)
      .def("draw", Draw)
      .def("write", [](const Image& image, const fs::path& file) { WriteImage(file, image); }, release_gil);
  nb::class_<DetectorHandle>(module, "Detector")
      .def("__init__", Open, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg())
      .def("detect", Detect);
}

}  // namespace framework::python
