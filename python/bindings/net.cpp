#include "python/bindings/net.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "framework/memory_data.hpp"
#include "framework/net/graph/graph.hpp"
#include "framework/net/internals.hpp"
#include "python/bindings/blob.hpp"
#include "python/bindings/log.hpp"
#include "python/bindings/python_layer.hpp"

namespace framework::python {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using HostArray = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

void OpenNet(NetHandle* self, const fs::path& file, bool training, int level, const Names& stages,
             const std::string& precision, const std::optional<Names>& keep, bool forward_only,
             const std::map<std::string, Shape>& shapes) {
  const NetOptions options{
      .phase = training ? caffe::TRAIN : caffe::TEST,
      .level = level,
      .stages = stages,
      .input_shapes = shapes,
      .plan = {.precision = ParsePrecision(precision), .keep = keep, .forward_only = forward_only}};
  NetHandle handle{.lock = std::make_shared<NetLock>()};
  {
    const QuietLoading quiet;
    const NetLockReleasingGil lock(*handle.lock);
    handle.net = std::make_shared<Net>(file, options);
  }
  new (self) NetHandle(std::move(handle));
}

// Describes every layer. Call it only once, because the list takes ownership of the Python layers.
nb::list TakeLayers(const NetHandle& self) {
  nb::list layers;
  for (int id = 0; id < std::ssize(self.net->layers()); ++id) {
    Layer& layer = *self.net->layers()[id];
    nb::list parameters;
    for (const auto& blob : layer.blobs()) parameters.append(BlobHandle{blob, self.lock});
    layers.append(nb::make_tuple(layer.name(), layer.type(), static_cast<int>(layer.phase()), self.net->bottom_ids(id),
                                 self.net->top_ids(id), parameters, TakeAdapter(layer)));
  }
  return layers;
}

// A Python layer that computes something may ask its net for another blob, which cannot be supplied in mid-pass.
void KeepOnDemand(const NetHandle& self) {
  const auto is_python = [](const auto& layer) {
    return layer->type() == "Python" && !layer->param().bottom().empty();
  };
  if (std::ranges::any_of(self.net->layers(), is_python)) return;
  const NetLockReleasingGil lock(*self.lock);
  self.net->KeepOnDemand();
}

// Returns the TransformationParameter that the loaded weights record, or None.
nb::object RecordedTransform(const NetHandle& self) {
  const auto& recorded = GraphOf(*self.net).recorded_transform;
  if (!recorded) return nb::none();
  const std::string bytes = recorded->SerializeAsString();
  return nb::bytes(bytes.data(), bytes.size());
}

// Call it only once, before the first pass.
nb::list ListBlobs(const NetHandle& self) {
  const Net& net = *self.net;
  KeepOnDemand(self);
  nb::list blobs;
  for (int id = 0; id < std::ssize(net.blobs()); ++id) {
    const bool is_hidden = ExecutorOf(net).Hides(id);
    const BlobHandle handle{net.blobs()[id], self.lock, is_hidden ? self.net : nullptr, id};
    const nb::object blob = net.is_kept(id) ? nb::cast(handle) : nb::none();
    blobs.append(nb::make_tuple(net.blob_names()[id], blob, net.loss_weight(id)));
  }
  return blobs;
}

Names InputsOfAnyShape(const NetHandle& self) {
  Names names;
  for (const auto& layer : self.net->layers()) {
    const caffe::LayerParameter& param = layer->param();
    if (param.input_param().shape_is_assumed()) names.insert(names.end(), param.top().begin(), param.top().end());
  }
  return names;
}

void LoadWeights(const NetHandle& self, const fs::path& file) {
  const QuietLoading quiet;
  const NetLockReleasingGil lock(*self.lock);
  self.net->LoadWeights(file);
}

void RequireWeights(const NetHandle& self, const Names& names) {
  const NetLockReleasingGil lock(*self.lock);
  const std::set<std::string> is_named(names.begin(), names.end());
  std::vector<const Layer*> layers;
  for (const auto& layer : self.net->layers()) {
    if (is_named.contains(layer->name())) layers.push_back(layer.get());
  }
  GraphOf(*self.net).missing_weights.Require(layers);
}

void SaveWeights(const NetHandle& self, const fs::path& file, bool hdf5) {
  const NetLockReleasingGil lock(*self.lock);
  self.net->SaveWeights(file, {.format = hdf5 ? "hdf5" : ""});
}

void ShareWith(const NetHandle& self, const NetHandle& other) {
  {
    const WithoutGil released;
    self.lock->Join(*other.lock);
  }
  const ScopedNetRun run(self);
  self.net->ShareParametersWith(*other.net);
}

Shape ShapeOf(const HostArray& array) { return {array.shape_ptr(), array.shape_ptr() + array.ndim()}; }

void SetArrays(Layer& layer, MemoryDataSource& source, const HostArray& data, const HostArray& labels,
               std::shared_ptr<const void> owner) {
  const Shape shape = ShapeOf(data);
  if (shape.empty() || Shape(shape.begin() + 1, shape.end()) != source.item_shape()) {
    layer.Fail("the data is ", ToString(shape), ", but has to be N x ", ToString(source.item_shape()));
  }
  if (std::cmp_not_equal(labels.size(), shape[0])) {
    layer.Fail("the labels are ", ToString(ShapeOf(labels)), "; give one for each of the ", shape[0], " items");
  }
  OnBehalfOf(layer, [&] { source.SetArrays(data.data(), labels.data(), shape[0], std::move(owner)); });
}

void SetInputArrays(const NetHandle& self, const nb::object& data, const nb::object& labels) {
  const auto data_array = nb::cast<HostArray>(data, /*convert=*/false);
  const auto labels_array = nb::cast<HostArray>(labels, /*convert=*/false);
  const auto owner = HoldObject(nb::make_tuple(data, labels));
  const NetLockReleasingGil lock(*self.lock);
  for (const auto& layer : self.net->layers()) {
    if (auto* source = dynamic_cast<MemoryDataSource*>(layer.get())) {
      return SetArrays(*layer, *source, data_array, labels_array, owner);
    }
  }
  throw Error("set_input_arrays needs a MemoryData layer, and this net has none; for Input layers, use forward");
}

// Makes the net run layer by layer from now on, and call observer(moment, layer) before and after each layer.
void Observe(const NetHandle& self, nb::object observer) {
  const auto held = HoldObject(std::move(observer));
  const ScopedNetRun run(self);
  ExecutorOf(*self.net).SetObserver("python",
                                    [&graph = GraphOf(*self.net), held](Moment moment, const StepRunner& runner) {
                                      const ReentryGuard guard(*graph.context);
                                      graph.RefreshViews();
                                      InPython([&] { (*held)(static_cast<int>(moment), runner.step().declared); });
                                    });
}

// Wraps a method of Net in a ScopedNetRun.
template <class... Arguments, class Result>
auto Run(Result (Net::*member)(Arguments...)) {
  return [member](const NetHandle& self, Arguments... arguments) {
    const ScopedNetRun run(self);
    return (*self.net.*member)(arguments...);
  };
}

// A pass that succeeds has refreshed the views that it affects.
template <class Result>
auto RunPass(Result (Net::*member)(int, int)) {
  return [member](const NetHandle& self, int start, int end) {
    const ScopedNetRun run(self, /*refreshes_only_on_error=*/true);
    return (*self.net.*member)(start, end);
  };
}

}  // namespace

ScopedNetRun::ScopedNetRun(const NetHandle& handle, bool refreshes_only_on_error)
    : lock_(*handle.lock), net_(*handle.net), refreshes_only_on_error_(refreshes_only_on_error) {
  ReentryGuard::ThrowIfActive(ContextOf(net_));
}

ScopedNetRun::~ScopedNetRun() {
  if (refreshes_only_on_error_ && std::uncaught_exceptions() == 0) return;
  try {
    GraphOf(net_).RefreshViews();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the run has reported the GPU's failure.
  }
}

void BindNet(nb::module_& module) {
  nb::class_<NetHandle>(module, "Net")
      .def("__init__", OpenNet, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg())
      .def("name", [](const NetHandle& self) { return self.net->name(); })
      .def("take_layers", TakeLayers)
      .def("blobs", ListBlobs)
      .def("input_ids", [](const NetHandle& self) { return self.net->input_ids(); })
      .def("inputs_of_any_shape", InputsOfAnyShape)
      .def("output_ids", [](const NetHandle& self) { return self.net->output_ids(); })
      .def("forward", RunPass(&Net::ForwardFromTo))
      .def("backward", RunPass(&Net::BackwardFromTo))
      .def("reshape", Run(&Net::Reshape))
      .def("clear_param_diffs", Run(&Net::ClearParamDiffs))
      .def("reset_state", Run(&Net::ResetState))
      .def("load", LoadWeights)
      .def("recorded_transform", RecordedTransform)
      .def("require_weights", RequireWeights)
      .def("save", SaveWeights)
      .def("share_with", ShareWith)
      .def("set_input_arrays", SetInputArrays)
      .def("observe", Observe);
}

}  // namespace framework::python
