// The files of a model's folder.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "framework/io/files.hpp"
#include "framework/io/model_files.hpp"
#include "python/bindings/net.hpp"

namespace framework::python {

void BindModel(nb::module_& module) {
  using Path = std::filesystem::path;
  module.def(
      "find_model_files",
      [](const Path& model, const std::optional<Path>& weights) {
        const ModelFiles files = FindModelFiles(model, weights.value_or(Path()));
        std::vector<std::optional<Path>> paths;
        for (const Path& path : {files.net, files.weights, files.labels, files.preprocessing}) {
          paths.push_back(path.empty() ? std::nullopt : std::optional(path));
        }
        return paths;
      },
      nb::arg(), nb::arg().none());
  module.def("read_preprocessing", [](const Path& file) {
    caffe::TransformationParameter transform;
    ReadPreprocessing(file, transform);
    const std::string message = transform.SerializeAsString();
    return nb::bytes(message.data(), message.size());
  });
  module.def("read_text", [](const Path& file, const std::string& expected) {
    const std::string text = ReadText(file, expected);
    return nb::bytes(text.data(), text.size());
  });
}

}  // namespace framework::python
