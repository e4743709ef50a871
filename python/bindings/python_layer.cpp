#include "python/bindings/python_layer.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/layers/python/stand_ins.hpp"
#include "framework/layers/registry.hpp"
#include "python/bindings/blob.hpp"

namespace framework::python {
namespace {

thread_local std::vector<const LayerContext*> nets_in_a_pass;

using Handles = std::vector<std::shared_ptr<BlobHandle>>;

// Brings the NumPy views that the layer kept from earlier calls up to date, and makes writes through them take effect.
void RefreshViews(const Blob& blob) {
  blob.data_buffer()->RefreshView();
  blob.diff_buffer()->RefreshView();
}

// The blob that Python sees for a bottom or a top. It shares the storage of the net's blob. That blob may be destroyed
// when the net is planned again, but a layer may keep the proxy for as long as it likes.
class BlobProxy {
 public:
  explicit BlobProxy(const std::shared_ptr<NetLock>& lock)
      : handle_(std::make_shared<BlobHandle>(std::make_shared<Blob>(), lock)) {}

  const std::shared_ptr<BlobHandle>& handle() const { return handle_; }

  // If the proxy or the net's blob has been reshaped, reshapes the other to match.
  void SyncWith(Blob& real) {
    std::shared_ptr<Blob>& proxy = handle_->blob;
    if (SizeOf(*proxy) != synced_size_) real.ReshapeLike(*proxy);
    synced_size_ = SizeOf(real);
    if (SizeOf(*proxy) == synced_size_ && proxy->data_buffer() == real.data_buffer() &&
        proxy->diff_buffer() == real.diff_buffer()) {
      return;
    }
    proxy = synced_size_ == Size{} ? std::make_shared<Blob>() : std::make_shared<Blob>(real.shape());
    proxy->ShareData(real);
    proxy->ShareDiff(real);
  }

 private:
  using Size = std::pair<Shape, std::int64_t>;  // The count tells a scalar from a blob that was never shaped.
  static Size SizeOf(const Blob& blob) { return {blob.shape(), blob.count()}; }

  std::shared_ptr<BlobHandle> handle_;
  Size synced_size_;
};

// As in Caffe, Python sees a bottom and a top of the same name as one blob. That blob is the top, and the bottom's
// values are copied into it.
class PythonLayer final : public Layer {
 public:
  // At this point `param` has the bottoms' original names. Inserting Split layers may rename them later.
  explicit PythonLayer(const caffe::LayerParameter& param) {
    for (const std::string& bottom : param.bottom()) {
      const auto top = std::ranges::find(param.top(), bottom);
      top_in_place_of_.push_back(top == param.top().end() ? -1 : static_cast<int>(top - param.top().begin()));
    }
  }

  // A data layer divides its batches by caffe.solver_rank(), as in Caffe.
  Sharding sharding() override { return Sharding::kInOrder; }

  nb::object TakeAdapter() {
    nb::object adapter = *adapter_;
    *adapter_ = nb::module_::import_("weakref").attr("proxy")(adapter);
    return adapter;
  }

 private:
  void LayerSetUp(const Blobs& bottom, const Blobs& top) override {
    const caffe::PythonParameter& python = param().python_param();
    if (python.module().empty()) FailField("python_param.module", " is missing; name the module that has the class");
    if (python.layer().empty()) FailField("python_param.layer", " is missing; name the class");
    lock_ = NetLockReleasingGil::Current() != nullptr ? NetLockReleasingGil::Current()->shared_from_this()
                                                      : std::make_shared<NetLock>();
    for (std::size_t i = 0; i < bottom.size() + top.size(); ++i) proxies_.emplace_back(lock_);
    Handles handles;
    for (std::size_t i = 0; i < proxies_.size(); ++i) {
      const bool in_place = i < bottom.size() && top_in_place_of_[i] >= 0;
      handles.push_back(proxies_[in_place ? bottom.size() + top_in_place_of_[i] : i].handle());
    }

    CopyBottomsInPlace(bottom, top);
    Call(bottom, top, [&] {
      const nb::object adapter = nb::module_::import_("caffe._python_layer").attr("Adapter");
      const nb::bytes param_str(python.param_str().data(), python.param_str().size());
      adapter_ = HoldObject(adapter(python.module(), python.layer(), param_str, static_cast<int>(phase()),
                                    std::filesystem::path(origin().file()), handles, bottom.size()));
      adapter_->attr("setup")();
    });
  }

  // The net calls this right before every forward pass, so the copy is up to date there.
  void Reshape(const Blobs& bottom, const Blobs& top) override {
    CopyBottomsInPlace(bottom, top);
    Call(bottom, top, [&] { adapter_->attr("reshape")(); });
  }

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    Call(bottom, top, [&] { adapter_->attr("forward")(); });
  }

  void Backward_cpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) override {
    Call(bottom, top, [&] {
      nb::list flags;
      for (const bool flag : propagate_down) flags.append(flag);
      adapter_->attr("backward")(flags);
    });
    for (std::size_t i = 0; i < bottom.size(); ++i) {
      if (top_in_place_of_[i] >= 0 && propagate_down[i]) CopyDiff(Device::kCpu, *top[top_in_place_of_[i]], *bottom[i]);
    }
  }

  void CopyBottomsInPlace(const Blobs& bottom, const Blobs& top) const {
    for (std::size_t i = 0; i < bottom.size(); ++i) {
      if (top_in_place_of_[i] < 0) continue;
      top[top_in_place_of_[i]]->ReshapeLike(*bottom[i]);
      CopyData(Device::kCpu, *bottom[i], *top[top_in_place_of_[i]]);
    }
  }

  template <class Work>
  void Call(const Blobs& bottom, const Blobs& top, const Work& work) {
    SyncProxies(bottom, top);
    for (const BlobProxy& proxy : proxies_) RefreshViews(*proxy.handle()->blob);
    for (const auto& parameter : blobs()) RefreshViews(*parameter);

    const bool called_by_python = NetLockReleasingGil::Current() != nullptr;
    const ReentryGuard guard(context());
    Handles added;
    InPython([&] {
      try {
        work();
        added = nb::cast<Handles>(adapter_->attr("take_new_parameters")());
      } catch (const nb::python_error& error) {
        ReportException(error, called_by_python);
        throw;
      }
    });
    SyncProxies(bottom, top);
    if (!added.empty()) AdoptParameters(added);
  }

  void SyncProxies(const Blobs& bottom, const Blobs& top) {
    auto proxy = proxies_.begin();
    for (Blob* blob : bottom) (proxy++)->SyncWith(*blob);
    for (Blob* blob : top) (proxy++)->SyncWith(*blob);
  }

  void AdoptParameters(Handles& added) {
    for (const auto& handle : added) {
      Blob& parameter = AddParameter(handle->blob->shape());
      parameter.ShareData(*handle->blob);
      parameter.ShareDiff(*handle->blob);
    }
    InPython([&] {
      for (std::size_t i = 0; i < added.size(); ++i) *added[i] = {blobs()[blobs().size() - added.size() + i], lock_};
      added.clear();
    });
  }

  // A caller in Python gets the original exception, with a note that names the layer. The tools get an Error.
  void ReportException(const nb::python_error& error, bool called_by_python) const {
    const nb::module_ helpers = nb::module_::import_("caffe._python_layer");
    if (!called_by_python) Fail(nb::cast<std::string>(helpers.attr("describe_exception")(error.value())));
    Error place("raised this");
    place.BlameLayer(origin(), name(), type());
    helpers.attr("add_note")(error.value(), nb::bytes(place.what()));
  }

  std::vector<int> top_in_place_of_;  // For each bottom, the index of the top of the same name, or -1.
  std::shared_ptr<NetLock> lock_;
  std::vector<BlobProxy> proxies_;  // The bottoms come first, and then the tops.
  std::shared_ptr<nb::object> adapter_;
};

}  // namespace

void RegisterPythonLayer() {
  RegisterLayer("Python", [](const caffe::LayerParameter& param) -> std::shared_ptr<Layer> {
    if (const auto stand_in = FindStandIn(param)) {
      std::string why;
      InPython([&] {
        const nb::object why_not_importable = nb::module_::import_("caffe._python_layer").attr("why_not_importable");
        why = nb::cast<std::string>(
            why_not_importable(param.python_param().module(), std::filesystem::path(ScopedDefinitionFile::Current())));
      });
      if (!why.empty()) return stand_in(param, why);
    }
    return std::make_shared<PythonLayer>(param);
  });
}

nb::object TakeAdapter(Layer& layer) {
  auto* in_python = dynamic_cast<PythonLayer*>(&layer);
  return in_python == nullptr ? nb::none() : in_python->TakeAdapter();
}

ReentryGuard::ReentryGuard(const LayerContext& net) { nets_in_a_pass.push_back(&net); }

ReentryGuard::~ReentryGuard() { nets_in_a_pass.pop_back(); }

void ReentryGuard::ThrowIfActive(const LayerContext& net) {
  if (std::ranges::find(nets_in_a_pass, &net) == nets_in_a_pass.end()) return;
  throw Error("a net cannot be run or planned from one of its own layers or callbacks; use a second net");
}

}  // namespace framework::python
