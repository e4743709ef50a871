#include "framework/kit/weight_cache.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "framework/compute/copy.hpp"
#include "framework/core/buffer.hpp"
#include "framework/core/gpu_memory.hpp"
#include "framework/core/memory.hpp"
#include "framework/core/recording.hpp"
#include "framework/gpu/graph.hpp"
#include "framework/kit/portable.hpp"

namespace framework {
namespace {

std::uint64_t VersionOf(const Blob* blob) { return blob->data_buffer()->version(); }

}  // namespace

void Derivation::Prepare(Device device, Blob& result, const Shape& shape, Format format) {
  if (std::ranges::count(results_, &result) == 0) results_.push_back(&result);
  if (result.shape() == shape && result.format(device) == format) return;
  Recording::Forbid("it has yet to convert its weights");
  result.Reshape(shape);
  result.data_buffer()->Clear();
  result.data_buffer()->SetFormat(device, format);
  versions_.clear();
}

void Derivation::Update(Device device, const std::vector<const Blob*>& sources, const std::function<void()>& derive) {
  if (std::exchange(device_, device) != device) versions_.clear();
  Recording* recording = Recording::Active();
  if (recording == nullptr) {
    Refresh(sources, derive);
  } else if (std::exchange(recording_, recording->id()) != recording->id()) {
    // Either way is right on every replay. Sources that have just changed are being trained and will change again, so
    // the work belongs in the graph. Others are unlikely to, and a check beforehand is cheaper.
    const auto is_made_in_graph = [&](const Blob* source) { return recording->Writes(*source->data_buffer()); };
    if (std::ranges::any_of(sources, is_made_in_graph)) {
      derive();
    } else if (!IsCurrent(sources)) {
      if constexpr (kWithCuda) gpu::CaptureBeforehand(derive);
    } else {
      recording->BeforeEachReplay([this, sources, derive] { Refresh(sources, derive); });
    }
  }
}

void Derivation::Release() {
  for (Blob* result : std::exchange(results_, {})) {
    result->Reshape({0});
    result->data_buffer()->Clear();
    result->data_buffer()->MoveTo(std::make_shared<Memory>(), 0, /*fixed=*/false);
  }
}

void Derivation::Refresh(const std::vector<const Blob*>& sources, const std::function<void()>& derive) {
  if (IsCurrent(sources)) return;
  derive();
  versions_.resize(sources.size());
  std::ranges::transform(sources, versions_.begin(), VersionOf);
}

bool Derivation::IsCurrent(const std::vector<const Blob*>& sources) const {
  return std::ranges::equal(sources, versions_, {}, VersionOf);
}

void WithValuesOf(Device device, const Blob& master, const std::function<void(const Blob&)>& use) {
  Buffer& values = *master.data_buffer();
  if (device == Device::kCpu || Recording::Active() != nullptr || values.IsCurrentOn(Device::kGpu)) return use(master);
  const Blob staged(master.shape());
  gpu::Upload({.outer = master.count()}, values.ReadPlain(), staged.data_buffer()->Overwrite(device), Format{});
  use(staged);
}

const Blob& WeightCache::Get(Device device, const Blob& master, Format format) {
  if (format == master.format(device)) return master;
  derivation_.Prepare(device, copy_, master.shape(), format);
  derivation_.Update(device, {&master}, [this, device, &master] {
    WithValuesOf(device, master, [&](const Blob& values) { CopyData(device, values, copy_); });
  });
  return copy_;
}

}  // namespace framework
