// What the commands that are written in Python share with the others: files that appear whole, and the progress bar.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include <filesystem>
#include <string>

#include "framework/io/files.hpp"
#include "python/bindings/net.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/progress_bar.hpp"

namespace framework::python {

void BindOutput(nb::module_& module) {
  module.def("write_file", [](const std::filesystem::path& file, const nb::bytes& bytes) {
    WriteFile(file, {bytes.c_str(), bytes.size()});
  });
  nb::class_<AtomicFile>(module, "AtomicFile")
      .def(nb::init<std::filesystem::path>())
      .def("write", [](AtomicFile& self, const nb::bytes& bytes) { self.Write({bytes.c_str(), bytes.size()}); })
      .def("commit", &AtomicFile::Commit);
  module.def("clear_status_line", [] { tools::SetStatusLine(""); });
  nb::class_<tools::ProgressBar>(module, "ProgressBar")
      .def(nb::init<std::string, std::int64_t>())
      .def("update", &tools::ProgressBar::Update);
}

}  // namespace framework::python
