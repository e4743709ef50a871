// `detector calc_anchors`, which clusters the sizes of a data set's boxes.
#include <algorithm>
#include <iostream>
#include <set>

#include "framework/families/darknet/data/data_file.hpp"
#include "framework/io/files.hpp"
#include "framework/kit/random.hpp"
#include "tools/commands/darknet/actions.hpp"
#include "tools/commands/darknet/console.hpp"
#include "tools/commands/darknet/flags.hpp"

namespace framework::tools {
namespace {

struct Size {
  double width = 0;
  double height = 0;

  double area() const { return width * height; }
  auto operator<=>(const Size&) const = default;
};

double ShapeIoU(const Size& a, const Size& b) {
  const double shared = std::min(a.width, b.width) * std::min(a.height, b.height);
  return shared / (a.area() + b.area() - shared);
}

struct Clustering {
  std::vector<Size> centres;
  double mean_iou = 0;
};

// Runs k-means from the given centres, with the distance 1 - IoU.
Clustering Cluster(const std::vector<Size>& sizes, std::vector<Size> centres) {
  constexpr int kMostRounds = 1000;
  for (int round = 1;; ++round) {
    std::vector<Size> sums(centres.size());
    std::vector<double> counts(centres.size());
    double sum_of_ious = 0;
    for (const Size& size : sizes) {
      const auto nearest =
          std::ranges::max_element(centres, {}, [&](const Size& centre) { return ShapeIoU(centre, size); }) -
          centres.begin();
      sums[nearest] = {sums[nearest].width + size.width, sums[nearest].height + size.height};
      counts[nearest] += 1;
      sum_of_ious += ShapeIoU(centres[nearest], size);
    }
    std::vector<Size> means = centres;
    for (std::size_t i = 0; i < means.size(); ++i) {
      if (counts[i] > 0) means[i] = {sums[i].width / counts[i], sums[i].height / counts[i]};
    }
    if (means == centres || round == kMostRounds) return {centres, sum_of_ious / static_cast<double>(sizes.size())};
    centres = means;
  }
}

// One start can end in a poor local optimum, so this keeps the best of several.
Clustering BestClustering(const std::vector<Size>& sizes, const Origin& data) {
  constexpr int kStarts = 5;
  const std::set<Size> set(sizes.begin(), sizes.end());
  std::vector<Size> distinct(set.begin(), set.end());
  if (std::ssize(distinct) < FLAGS_num_of_clusters) {
    throw Error(data, Text("its boxes have only ", distinct.size(), " different sizes; lower -num_of_clusters"));
  }
  Clustering best;
  RandomStream random(FLAGS_random_seed, 0);
  for (int start = 0; start < kStarts; ++start) {
    for (int i = 0; i < FLAGS_num_of_clusters; ++i)
      std::swap(distinct[i], distinct[i + random.Below(std::ssize(distinct) - i)]);
    const Clustering found = Cluster(sizes, {distinct.begin(), distinct.begin() + FLAGS_num_of_clusters});
    if (found.mean_iou > best.mean_iou) best = found;
  }
  std::ranges::sort(best.centres, {}, &Size::area);
  return best;
}

}  // namespace

void CalculateDarknetAnchors(const Operands& operands) {
  if (FLAGS_width < 1 || FLAGS_height < 1)
    throw Error("calc_anchors needs the size of the net's input; add -width 416 -height 416");
  const darknet::DataFile data(operands[0]);
  const int stated = data.keys().Integer("classes", static_cast<int>(data.ReadNames(0).names.size()), 1);
  std::vector<std::int64_t> counters(stated);
  std::vector<Size> sizes;
  const darknet::ImageNeeds needs{.classes = stated > 0 ? stated : darknet::ImageNeeds::kAnyClasses, .pixels = false};
  for (const darknet::LabelledImage& image : darknet::ReadLabelledImages(data.TrainSources(), needs)) {
    for (const auto& [label, box] : image.boxes) {
      if (label >= std::ssize(counters)) counters.resize(label + 1);
      ++counters[label];
      if (box.has_area()) sizes.push_back({double{box.width()} * FLAGS_width, double{box.height()} * FLAGS_height});
    }
  }
  const Clustering clustering = BestClustering(sizes, Origin(operands[0]));

  constexpr int kLargestGrid = 32;  // A width up to this is that of a [region] head, in cells.
  const auto number = [](double size) { return FLAGS_width > kLargestGrid ? Fixed(size, 0, 3) : Fixed(size, 4); };
  std::string anchors;
  for (const Size& size : clustering.centres)
    anchors += Text(anchors.empty() ? "" : ", ", number(size.width), ',', number(size.height));
  std::string counts;
  for (const std::int64_t count : counters) counts += Text(counts.empty() ? "counters_per_class = " : ", ", count);
  std::cout << counts << "\n\n avg IoU = " << Fixed(100 * clustering.mean_iou, 2) << " % \n\nanchors = " << anchors
            << '\n';
  WriteFile("counters_per_class.txt", counts);
  WriteFile("anchors.txt", anchors);
}

}  // namespace framework::tools
