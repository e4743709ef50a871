#include "framework/compute/weight_cache.hpp"

#include "framework/compute/copy.hpp"
#include "framework/core/recording.hpp"

namespace framework {

const Blob& WeightCache::Get(Device device, const Blob& master, Format format) {
  if (format == master.format(device)) return master;
  if (copy_.shape() != master.shape() || copy_.format(device) != format) {
    Recording::Forbid("it has yet to convert its weights");
    copy_.ReshapeLike(master);
    copy_.data_buffer()->Clear();
    copy_.data_buffer()->SetFormat(format);
    version_ = 0;
  }

  Recording* recording = Recording::Active();
  if (recording == nullptr) {
    Refresh(master);
  } else if (recording_ != recording->id()) {
    // Either way is right on every replay. Weights that have just changed are being trained and will change again, so
    // their conversion belongs in the graph. Others are unlikely to, and a check beforehand is cheaper.
    recording_ = recording->id();
    if (version_ != master.data_buffer()->version()) {
      CopyData(device, master, copy_);
    } else {
      recording->BeforeEachReplay([this, &master] { Refresh(master); });
    }
  }
  return copy_;
}

void WeightCache::Refresh(const Blob& master) {
  if (version_ == master.data_buffer()->version()) return;
  CopyData(Device::kGpu, master, copy_);
  version_ = master.data_buffer()->version();
}

}  // namespace framework
