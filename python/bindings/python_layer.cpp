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
#include "python/bindings/blob.hpp"

namespace framework::python {
namespace {

thread_local std::vector<const LayerContext*> nets_in_a_pass;

using Handles = std::vector<std::shared_ptr<BlobHandle>>;

// A view that the layer took in an earlier call shows the current values, and what it writes there counts.
void RefreshViews(const Blob& blob) {
  blob.data_buffer()->RefreshView();
  blob.diff_buffer()->RefreshView();
}

// What Python sees of a bottom or a top: another blob on the same storage. The net's own may go when it is planned
// again, and a layer may keep this one for as long as it likes.
class StandIn {
 public:
  explicit StandIn(const std::shared_ptr<NetLock>& lock)
      : handle_(std::make_shared<BlobHandle>(std::make_shared<Blob>(), lock)) {}

  const std::shared_ptr<BlobHandle>& handle() const { return handle_; }

  // Hands a reshape by either side to the other.
  void Agree(Blob& real) {
    std::shared_ptr<Blob>& mine = handle_->blob;
    if (SizeOf(*mine) != agreed_) real.ReshapeLike(*mine);
    agreed_ = SizeOf(real);
    if (SizeOf(*mine) == agreed_ && mine->data_buffer() == real.data_buffer() &&
        mine->diff_buffer() == real.diff_buffer()) {
      return;
    }
    mine = agreed_ == Size{} ? std::make_shared<Blob>() : std::make_shared<Blob>(real.shape());
    mine->ShareData(real);
    mine->ShareDiff(real);
  }

 private:
  using Size = std::pair<Shape, std::int64_t>;  // The count tells a scalar from a blob that was never shaped.
  static Size SizeOf(const Blob& blob) { return {blob.shape(), blob.count()}; }

  std::shared_ptr<BlobHandle> handle_;
  Size agreed_;
};

// As in Caffe, a bottom and a top of the same name are one blob to Python. That is the top, with a copy of the bottom.
class PythonLayer final : public Layer {
 public:
  // `param` still has the bottoms' own names, which a Split may replace.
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
    for (std::size_t i = 0; i < bottom.size() + top.size(); ++i) stand_ins_.emplace_back(lock_);
    Handles handles;
    for (std::size_t i = 0; i < stand_ins_.size(); ++i) {
      const bool in_place = i < bottom.size() && top_in_place_of_[i] >= 0;
      handles.push_back(stand_ins_[in_place ? bottom.size() + top_in_place_of_[i] : i].handle());
    }

    CopyBottomsInPlace(bottom, top);
    Call(bottom, top, [&] {
      const nb::object adapter = nb::module_::import_("caffe._python_layer").attr("Adapter");
      const nb::bytes param_str(python.param_str().data(), python.param_str().size());
      adapter_ = Keep(adapter(python.module(), python.layer(), param_str, static_cast<int>(phase()),
                              std::filesystem::path(origin().file()), handles, bottom.size()));
      adapter_->attr("setup")();
    });
  }

  // Every forward pass comes right after a call of this.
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
    AgreeOnBlobs(bottom, top);
    for (const StandIn& stand_in : stand_ins_) RefreshViews(*stand_in.handle()->blob);
    for (const auto& parameter : blobs()) RefreshViews(*parameter);

    const bool called_by_python = NetLockReleasingGil::Current() != nullptr;
    const MidPass mid_pass(context());
    Handles added;
    InPython([&] {
      try {
        work();
        added = nb::cast<Handles>(adapter_->attr("take_new_parameters")());
      } catch (const nb::python_error& error) {
        Report(error, called_by_python);
        throw;
      }
    });
    AgreeOnBlobs(bottom, top);
    if (!added.empty()) Adopt(added);
  }

  void AgreeOnBlobs(const Blobs& bottom, const Blobs& top) {
    auto stand_in = stand_ins_.begin();
    for (Blob* blob : bottom) (stand_in++)->Agree(*blob);
    for (Blob* blob : top) (stand_in++)->Agree(*blob);
  }

  void Adopt(Handles& added) {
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

  // Python's callers get their own exception, with a note of the layer. The tools get an Error.
  void Report(const nb::python_error& error, bool called_by_python) const {
    const nb::module_ helpers = nb::module_::import_("caffe._python_layer");
    if (!called_by_python) Fail(nb::cast<std::string>(helpers.attr("describe_exception")(error.value())));
    Error place("raised this");
    place.BlameLayer(origin(), name(), type());
    helpers.attr("add_note")(error.value(), nb::bytes(place.what()));
  }

  std::vector<int> top_in_place_of_;  // For each bottom, or -1.
  std::shared_ptr<NetLock> lock_;
  std::vector<StandIn> stand_ins_;  // The bottoms', then the tops'.
  std::shared_ptr<nb::object> adapter_;
};

}  // namespace

void RegisterPythonLayer() {
  RegisterLayer("Python", [](const caffe::LayerParameter& param) -> std::shared_ptr<Layer> {
    if (const auto stand_in = FindStandIn(param)) {
      std::string why;
      InPython([&] {
        const nb::object ask = nb::module_::import_("caffe._python_layer").attr("why_not_importable");
        why = nb::cast<std::string>(ask(param.python_param().module()));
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

MidPass::MidPass(const LayerContext& net) { nets_in_a_pass.push_back(&net); }

MidPass::~MidPass() { nets_in_a_pass.pop_back(); }

void MidPass::Forbid(const LayerContext& net) {
  if (std::ranges::find(nets_in_a_pass, &net) == nets_in_a_pass.end()) return;
  throw Error("a net cannot be run or planned from one of its own layers or callbacks; use a second net");
}

}  // namespace framework::python
