#include "tools/commands/darknet/backups.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "framework/io/files.hpp"

namespace framework::tools {
namespace {

bool IsTagAndExtension(std::string_view ending) {
  constexpr std::string_view kExtension = ".weights";
  if (!ending.ends_with(kExtension)) return false;
  ending.remove_suffix(kExtension.size());
  const bool is_number = !ending.empty() && ending.find_first_not_of("0123456789") == std::string_view::npos;
  return is_number || ending == "last" || ending == "best" || ending == "final" || ending == "ema";
}

// An update can overflow while the loss that it came from is still finite.
void RequireFiniteWeights(const Net& net) {
  for (const auto& layer : net.layers()) {
    for (const auto& blob : layer->blobs()) {
      if (std::ranges::all_of(blob->values(), [](float value) { return std::isfinite(value); })) continue;
      layer->Fail("its weights are no longer finite, so none are saved; lower the learning rate");
    }
  }
}

}  // namespace

void DarknetBackups::NoteResumed(const std::filesystem::path& weights) {
  is_resumed_ = true;
  if (IsSameFile(weights, FileOf("last"))) Adopt("last");
}

void DarknetBackups::Save(const Net& net, const std::string& tag) {
  RequireFiniteWeights(net);
  if (!is_resumed_ && own_tags_.empty()) {
    auto earlier = FilesWithPrefix(Text(prefix_, '_'), IsTagAndExtension);
    std::erase_if(earlier, [&](const auto& file) { return IsSameFile(file, starting_weights_); });
    run_.SetAside(earlier);
  }
  if (own_tags_.insert(tag).second || IsWriteProtected(FileOf(tag))) run_.SetAside({FileOf(tag)});
  LOG(INFO) << "Saving weights to " << FileOf(tag).string();
  net.SaveWeights(FileOf(tag));
}

}  // namespace framework::tools
