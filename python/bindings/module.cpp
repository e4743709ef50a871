// caffe._native, the low-level bindings of the library. The classes that users see are in python/caffe.
#include <google/protobuf/descriptor.pb.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <exception>
#include <optional>
#include <string>

#include "framework/core/lazy_gpu.hpp"
#include "framework/core/system.hpp"
#include "framework/gpu_options.hpp"
#include "framework/io/files.hpp"
#include "framework/plugin.hpp"
#include "python/bindings/blob.hpp"
#include "python/bindings/log.hpp"
#include "python/bindings/net.hpp"
#include "python/bindings/python_layer.hpp"

namespace framework::python {
namespace {

// Escapes the bytes that are not UTF-8, which a message has if it quotes a damaged file or an unusual path.
nb::object Decode(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

void TranslateException(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("caffe.error").attr("Error");
    const nb::object raised = type(Decode(error.what()), Decode(error.file()), error.line(), Decode(error.layer()));
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

// Caffe lets a script call set_device and set_mode_gpu in either order, so the chosen GPU is remembered here, and
// set_mode_gpu does not start it.
std::atomic<int> chosen_gpu = 0;

void SetDevice(int id) {
  if (const std::string why = WhyGpuUnusable(id); !why.empty()) throw Error(Text("GPU ", id, " cannot be used: ", why));
  if (CurrentDevice() == Device::kGpu) UseGpu(id);
  chosen_gpu = id;
}

nb::bytes Schema() {
  google::protobuf::FileDescriptorProto schema;
  caffe::NetParameter::descriptor()->file()->CopyTo(&schema);
  const std::string bytes = schema.SerializeAsString();
  return nb::bytes(bytes.data(), bytes.size());
}

void Bind(nb::module_& module) {
  nb::set_leak_warnings(false);  // Scripts may well end with nets alive.
  nb::register_exception_translator(TranslateException);
  InstallExitAndForkHandlers();
  RegisterPythonLayer();

  const nb::call_guard<WithoutGil> release_gil;
  ReserveStandardDescriptors();
  module.attr("version") = FRAMEWORK_VERSION;
  module.def("set_mode_cpu", UseCpu);
  module.def("set_mode_gpu", [] { UseGpuLazily(chosen_gpu); }, release_gil);
  module.def("set_device", SetDevice, release_gil);
  module.def("current_gpu", [] { return CurrentDevice() == Device::kGpu ? CurrentGpu() : std::optional<int>(); });
  module.def("fastest_precision", [] {
    const int capability = CurrentDevice() == Device::kGpu ? DescribeGpu(CurrentGpu()).compute_capability : 0;
    return capability >= 80 ? "bf16" : capability >= 70 ? "fp16" : "fp32";  // Tensor cores came with 7.0.
  });
  module.def("peak_gpu_memory", PeakGpuMemory);
  module.def("set_threads", SetCpuThreads);
  module.def("synchronize", Synchronize, release_gil);
  module.def("parse_byte_size", [](const std::string& text) { return ParseByteSize(text); });
  module.def(
      "set_gpu_options",
      [](std::optional<std::size_t> memory, std::optional<std::size_t> workspace, bool deterministic,
         bool synchronize) { SetGpuOptions({memory, workspace, deterministic, synchronize}); },
      nb::arg("memory_limit").none(), nb::arg("workspace_limit").none(), nb::arg("deterministic"),
      nb::arg("synchronize"));
  module.def("set_random_seed", SetRandomSeed);
  module.def("load_plugin", [](const std::filesystem::path& file) {
    const QuietLoading quiet;
    LoadPlugin(file);
  });
  module.def("layer_types", LayerTypes);
  module.def("did_you_mean",
             [](const std::string& word, const std::vector<std::string>& names) { return DidYouMean(word, names); });
  module.def("split_paths", [](const std::string& list) { return SplitPaths(list); });
  module.def("schema", Schema);
  BindLog(module);
  BindBlob(module);
  BindNet(module);
  BindDefinition(module);
  BindSolver(module);
  BindRanks(module);
  BindImage(module);
  BindDetector(module);
  BindModel(module);
  BindOutput(module);
}

}  // namespace
}  // namespace framework::python

NB_MODULE(_native, module) { framework::python::Bind(module); }
