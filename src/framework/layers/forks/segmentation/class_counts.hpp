// The counts of pixels from which the measures of a segmentation follow.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace framework {

class ClassCounts {
 public:
  explicit ClassCounts(std::int64_t classes = 0) : counts_(kKinds * classes) {}

  void AddPixel(std::int64_t label, std::int64_t predicted) {
    ++counts_[kKinds * label + kLabelled];
    ++counts_[kKinds * predicted + kPredicted];
    if (label == predicted) ++counts_[kKinds * label + kRight];
  }

  // Counts travel between a layer and a score as a list of floats. Its length is never that of SegAccuracy's top.
  std::vector<float> ToList() const {
    std::vector<float> list(counts_.begin(), counts_.end());
    list.push_back(0);
    return list;
  }
  void AddList(std::span<const float> list) {
    counts_.resize(std::max(counts_.size(), list.size() - 1));
    for (std::size_t i = 0; i + 1 < list.size(); ++i) counts_[i] += list[i];
  }

  double PixelAccuracy() const {
    double right = 0;
    double all = 0;
    for (std::size_t at = 0; at < counts_.size(); at += kKinds) {
      right += counts_[at + kRight];
      all += counts_[at + kLabelled];
    }
    return all > 0 ? right / all : 0;
  }
  // Returns the mean recall of the classes that have pixels.
  double MeanClassAccuracy() const {
    return MeanOver([](const double* c) { return c[kLabelled]; }, false);
  }
  // A class that is neither labelled nor predicted is left out, or with `counts_absent` has an IoU of 1, as in DeepLab.
  double MeanIoU(bool counts_absent = false) const {
    return MeanOver([](const double* c) { return c[kLabelled] + c[kPredicted] - c[kRight]; }, counts_absent);
  }

 private:
  enum Kind : std::uint8_t { kRight, kLabelled, kPredicted, kKinds };

  double MeanOver(double (*divisor)(const double*), bool counts_absent) const {
    double sum = 0;
    double classes = 0;
    for (std::size_t at = 0; at < counts_.size(); at += kKinds) {
      const double pixels = divisor(&counts_[at]);
      if (pixels == 0 && !counts_absent) continue;
      sum += pixels > 0 ? counts_[at + kRight] / pixels : 1;
      ++classes;
    }
    return classes > 0 ? sum / classes : 0;
  }

  std::vector<double> counts_;
};

}  // namespace framework
