#include "framework/families/detection/average_precision.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>

#include "framework/families/detection/ranking.hpp"

namespace framework::detection {
namespace {

// Returns the indices below `count`, sorted by key(index). In a tie, the lower index comes first.
template <class Key>
std::vector<std::size_t> OrderBy(std::size_t count, const Key& key) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(key(i), i); });
  return order;
}

struct Candidate {
  const GroundTruth* ground_truth;
  bool matched = false;
};

float Overlap(const Box& a, const Box& b, const MatchRule& rule) {
  if (!rule.in_pixels) return IoU(a, b);
  const Box shared = Intersection(a, b);
  return shared.width() < 0 || shared.height() < 0 ? 0 : PixelIoU(a, b);  // A gap of under a pixel is still a gap.
}

Match MatchBox(const Box& box, std::vector<Candidate>& candidates, const MatchRule& rule) {
  Candidate* best = nullptr;
  float best_overlap = -1;
  for (Candidate& candidate : candidates) {
    const float overlap = Overlap(box, candidate.ground_truth->box, rule);
    if (overlap > best_overlap) std::tie(best, best_overlap) = std::pair(&candidate, overlap);
  }
  const bool enough = rule.must_exceed ? best_overlap > rule.least_overlap : best_overlap >= rule.least_overlap;
  if (best == nullptr || !enough) return Match::kFalsePositive;
  if (rule.ignore_difficult && best->ground_truth->difficult) return Match::kIgnored;
  return std::exchange(best->matched, true) ? Match::kFalsePositive : Match::kTruePositive;
}

// Sums height(i) times the increase in recall at point i.
template <class Curve, class Height>
double Area(const Curve& curve, const Height& height) {
  double area = 0;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    area += (curve[i].recall - (i > 0 ? curve[i - 1].recall : 0)) * height(i);
  }
  return area;
}

}  // namespace

std::vector<Match> MatchDetections(std::vector<Detection>& detections, std::span<const GroundTruth> ground_truths,
                                   const MatchRule& rule) {
  std::map<std::pair<int, int>, std::vector<Candidate>> candidates;
  for (const GroundTruth& ground_truth : ground_truths)
    candidates[{ground_truth.image, ground_truth.label}].push_back({&ground_truth});

  const std::vector<Detection> given = std::exchange(detections, {});
  const auto key = [&](std::size_t i) {
    return std::tuple(given[i].image, given[i].label, DescendingKey(given[i].score));
  };
  std::vector<Match> matches;
  for (const std::size_t i : OrderBy(given.size(), key)) {
    const Detection& detection = detections.emplace_back(given[i]);
    matches.push_back(MatchBox(detection.box, candidates[{detection.image, detection.label}], rule));
  }
  return matches;
}

void PrecisionCurve::Add(float score, Match match) {
  if (match != Match::kIgnored) entries_.push_back({score, match == Match::kTruePositive});
}

std::vector<PrecisionCurve::Point> PrecisionCurve::Points() const {
  std::vector<Point> curve;
  if (ground_truths_ == 0) return curve;
  double found = 0;
  for (const std::size_t i :
       OrderBy(entries_.size(), [&](std::size_t j) { return DescendingKey(entries_[j].score); })) {
    found += entries_[i].is_true_positive ? 1 : 0;
    curve.push_back({.recall = found / static_cast<double>(ground_truths_),
                     .precision = found / static_cast<double>(curve.size() + 1),
                     .envelope = 0});
  }
  double best = 0;
  for (Point& point : curve | std::views::reverse) point.envelope = best = std::max(best, point.precision);
  return curve;
}

double PrecisionCurve::MeanEnvelope(const std::vector<Point>& curve, int points) {
  double sum = 0;
  for (int j = 0; j < points; ++j) {
    const double recall = j / static_cast<double>(std::max(points - 1, 1));
    const auto reached = std::ranges::lower_bound(curve, recall, {}, &Point::recall);
    if (reached != curve.end()) sum += reached->envelope;
  }
  return sum / points;
}

double PrecisionCurve::Integral() const {
  const std::vector<Point> curve = Points();
  return Area(curve, [&](std::size_t i) { return curve[i].precision; });
}

double PrecisionCurve::Envelope() const {
  const std::vector<Point> curve = Points();
  return Area(curve, [&](std::size_t i) { return curve[i].envelope; });
}

double PrecisionCurve::MaxIntegral() const {
  const std::vector<Point> curve = Points();
  return Area(curve, [&](std::size_t i) { return curve[i > 0 ? i - 1 : 0].envelope; });
}

double PrecisionCurve::AtPoints(int points) const { return MeanEnvelope(Points(), points); }

double PrecisionCurve::ElevenPointsOfFloats() const {
  std::vector<Point> curve = Points();
  for (Point& point : curve) point.recall = static_cast<float>(point.recall);
  return MeanEnvelope(curve, 11);
}

}  // namespace framework::detection
