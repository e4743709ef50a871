#include "framework/compute/blob_copies.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "framework/core/buffer.hpp"
#include "framework/kit/launch.hpp"

namespace framework {
namespace {

void CopyOnHost(Buffer& from, Buffer& to) {
  if (from.untouched()) return to.Clear();
  std::copy_n(from.ReadPlain(), std::min(from.count(), to.count()), to.OverwritePlain());
}

}  // namespace

void BlobCopies::Add(std::shared_ptr<Blob> blob, Side side) {
  Entry& entry = entries_.emplace_back();
  entry.blob = std::move(blob);
  entry.side = side;
}

void BlobCopies::Take() {
  constexpr Device kGpu = Device::kGpu;
  std::vector<CopiedArray> on_gpu;
  std::int64_t packs = 0;
  for (Entry& entry : entries_) {
    Buffer& original = entry.original();
    if (std::exchange(entry.version, original.version()) == original.version()) continue;
    entry.copy.ReshapeLike(*entry.blob);
    if (entry.lender && entry.lender.get() != &original)
      entry.copy.ShareData(Blob(entry.copy.shape()));  // It cancels a promise.
    Buffer& copy = *entry.copy.data_buffer();
    entry.lender =
        is_lazy_ && original.CopyBeforeChange(entry.copy.data_buffer()) ? original.shared_from_this() : nullptr;
    if (entry.lender) continue;
    const bool is_on_gpu = original.IsCurrentOn(kGpu) && (preferred_ == kGpu || !original.IsCurrentOn(Device::kCpu));
    if (!is_on_gpu || original.count() != copy.count()) {
      CopyOnHost(original, copy);
      continue;
    }
    copy.Clear();
    copy.SetFormat(kGpu, original.format(kGpu));
    on_gpu.push_back(
        {packs, static_cast<const float*>(original.Read(kGpu)), static_cast<float*>(copy.Overwrite(kGpu))});
    const auto bytes = static_cast<std::int64_t>(original.count() * SizeOf(original.format(kGpu).type));
    packs += CeilDiv<std::int64_t>(bytes, CopyArrays::kPack * sizeof(float));
  }
  if (packs > 0) Launch(kGpu, Indices{packs}, CopyArrays{table_.Publish(kGpu, std::move(on_gpu))});
}

void BlobCopies::Restore() {
  for (Entry& entry : entries_) {
    if (entry.version == entry.original().version()) continue;
    entry.blob->ReshapeLike(entry.copy);
    const bool is_lent = entry.lender && entry.lender->version() == entry.version;
    CopyOnHost(is_lent ? *entry.lender : *entry.copy.data_buffer(), entry.original());
  }
}

}  // namespace framework
