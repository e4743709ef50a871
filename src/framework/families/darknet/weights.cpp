#include "framework/families/darknet/weights.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <ranges>
#include <set>

#include "framework/families/darknet/layers/image_counter.hpp"
#include "framework/families/darknet/weights_file.hpp"
#include "framework/families/darknet/weights_layout.hpp"
#include "framework/families/darknet/yolo_detector.hpp"

namespace framework::darknet {
namespace {

Blob* CountOf(const Net& net) {
  const auto found = std::ranges::find(net.layers(), "ImageCounter", [](const auto& layer) { return layer->type(); });
  return found == net.layers().end() ? nullptr : (*found)->blobs()[0].get();
}

// A file, and the sections of the net that it is to be loaded into.
class Loading {
 public:
  Loading(const Net& net, const std::filesystem::path& file)
      : net_(net),
        file_(file),
        stored_(ReadWeightsFile(file)),
        sections_(SectionsOf(net, {.for_loading = true, .transposes_matrices = stored_.transposes_matrices})) {
    std::set<std::int64_t> ends;
    for (const SectionWeights& section : sections_) ends.insert(total_ += section.count());
    // Some programs write a count of 64 bits under the old version. Its upper half then seems to be one value too many.
    if (stored_.has_short_count && !ends.contains(size()) && ends.contains(size() - 1) &&
        std::bit_cast<std::uint32_t>(stored_.values[0]) < 1 << 16) {
      stored_.values.erase(stored_.values.begin());
    }
  }

  const std::vector<SectionWeights>& sections() const { return sections_; }
  std::int64_t total() const { return total_; }
  std::int64_t size() const { return std::ssize(stored_.values); }

  void Shorten(std::int64_t values) {
    if (values > size()) return;
    stored_.values.resize(values);
    stored_.spare_bytes = 0;
  }

  WeightsReport Load() const {
    WeightsReport report;
    std::vector<WeightRange> ranges;
    std::int64_t left = size();
    for (const SectionWeights& section : sections_) {
      const bool has_ended = left == 0 && stored_.spare_bytes == 0 && section.count() > 0;
      for (const Layer* layer : section.layers)
        (has_ended || section.is_skipped ? report.left_alone : report.loaded).push_back(layer->name());
      if (has_ended) continue;
      if (left < section.count()) {
        section.layers[0]->Fail("it needs ", section.count(), " values, and ", file_, " ends after ", left,
                                " of them; that file is cut short, or belongs to a net with other filters or classes");
      }
      left -= section.count();
      ranges.insert(ranges.end(), section.ranges.begin(), section.ranges.end());
    }
    report.surplus_values = left;
    LOG_IF(WARNING, left > 0) << file_.string() << " has " << left
                              << " values more than the net takes. Unless the net is "
                              << "the first part of the one that they were trained in, the two do not belong together";

    const float* next = stored_.values.data();
    for (const WeightRange& range : ranges) {
      float* values = range.blob->mutable_cpu_data();
      for (std::int64_t i = 0; i < range.count; ++i) values[range.IndexOf(i)] = *next++;
      if (range.divisor != nullptr) *range.divisor->mutable_cpu_data() = 1;
    }
    SetImagesSeen(net_, stored_.seen);
    return report;
  }

 private:
  const Net& net_;
  std::filesystem::path file_;
  WeightsFile stored_;
  std::vector<SectionWeights> sections_;
  std::int64_t total_ = 0;
};

}  // namespace

WeightsReport LoadWeights(const Net& net, const std::filesystem::path& file) { return Loading(net, file).Load(); }

bool LoadBackboneOfLargerNet(const Net& net, const std::filesystem::path& file) {
  if (!IsWeightsFile(file)) return false;
  Loading loading(net, file);
  if (loading.size() <= loading.total()) return false;
  const auto is_head = [](const auto& layer) { return IsHead(layer->param()); };
  std::set<const Layer*> before_head;
  for (const auto& layer : net.layers() | std::views::take_while(std::not_fn(is_head))) before_head.insert(layer.get());
  std::int64_t start = 0;
  std::int64_t backbone = 0;  // It ends before the section that feeds the first head, or a classifier's last one.
  for (const SectionWeights& section : loading.sections()) {
    if (before_head.contains(section.layers[0])) backbone = start;
    start += section.count();
  }
  loading.Shorten(backbone);
  const WeightsReport report = loading.Load();
  LOG(INFO) << file.string() << " is of a net with larger heads, so only the " << report.loaded.size()
            << " layers before the first head start from it";
  return true;
}

WeightsReport LoadFirstSections(const Net& net, const std::filesystem::path& file) {
  Loading loading(net, file);
  loading.Shorten(loading.total());
  return loading.Load();
}

void SaveWeights(const Net& net, const std::filesystem::path& file) {
  WeightsFile stored{.seen = ImagesSeen(net)};
  for (const SectionWeights& section : SectionsOf(net)) {
    for (const WeightRange& range : section.ranges) {
      const float divisor = range.divisor != nullptr ? *range.divisor->cpu_data() : 1;
      const float* values = range.blob->cpu_data();
      for (std::int64_t i = 0; i < range.count; ++i)
        stored.values.push_back(divisor == 0 ? 0 : values[range.IndexOf(i)] / divisor);
    }
  }
  WriteWeightsFile(file, stored);
}

std::uint64_t ImagesSeen(const Net& net) {
  const Blob* count = CountOf(net);
  return count != nullptr ? ReadCount(count->cpu_data()) : 0;
}

void SetImagesSeen(const Net& net, std::uint64_t count) {
  if (Blob* digits = CountOf(net)) WriteCount(count, digits->mutable_cpu_data());
}

}  // namespace framework::darknet
