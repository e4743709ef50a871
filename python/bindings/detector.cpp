// The object detector, for caffe.BoxDetector.
#include "framework/detector.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <filesystem>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "framework/families/detection/label_map.hpp"
#include "python/bindings/log.hpp"
#include "python/bindings/net.hpp"

namespace framework::python {
namespace {

namespace fs = std::filesystem;
using DetectionTuples = std::vector<std::tuple<int, float, std::array<float, 4>>>;  // Label, score and box.

struct DetectorHandle {
  std::shared_ptr<NetLock> lock;
  detection::Detector detector;
};

void Open(DetectorHandle* self, const fs::path& model, const fs::path& weights, const std::string& precision,
          std::vector<float> mean, std::optional<float> scale, bool rgb, int height, int width,
          const std::optional<fs::path>& preprocessing_file) {
  const detection::DetectorOptions options{
      .preprocessing = {std::move(mean), scale, rgb, height, width},
      .net = {.plan = {.precision = ParsePrecision(precision), .keep = std::vector<std::string>()}},
      .preprocessing_file = preprocessing_file.value_or(fs::path())};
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
  module.def("read_class_names", [](const fs::path& file, const DetectorHandle& handle) {
    detection::LabelMap labels = detection::ReadLabelMap(file);
    labels.FitTo(handle.detector.num_classes());
    return labels.Utf8DisplayNames();
  });
  nb::class_<DetectorHandle>(module, "Detector")
      .def("__init__", Open, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none())
      .def("detect", Detect);
}

}  // namespace framework::python
