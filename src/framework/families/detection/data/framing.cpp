#include "framework/families/detection/data/framing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/families/detection/data/distortion.hpp"

namespace framework::detection {
namespace {

void CheckSampler(const caffe::BatchSampler& batch_sampler, const FieldChecker& check) {
  constexpr float kMaxTrials = 100'000;
  check.Range("max_trials", static_cast<float>(batch_sampler.max_trials()), 0, kMaxTrials);
  const caffe::Sampler& sampler = batch_sampler.sampler();
  const FieldChecker inside = check.Inside("sampler");
  inside.Positive("min_scale", sampler.min_scale());
  inside.Range("min_scale", sampler.min_scale(), 0, 1);
  inside.Range("max_scale", sampler.max_scale(), sampler.min_scale(), 1);
  inside.Positive("min_aspect_ratio", sampler.min_aspect_ratio());
  inside.Range("max_aspect_ratio", sampler.max_aspect_ratio(), sampler.min_aspect_ratio());
}

Box DrawWindow(const caffe::Sampler& sampler, RandomStream& random) {
  const float scale = UniformBetween(sampler.min_scale(), sampler.max_scale(), random);
  const float ratio = UniformBetween(sampler.min_aspect_ratio(), sampler.max_aspect_ratio(), random);
  const float stretch = std::max(std::min(std::sqrt(ratio), 1 / scale), scale);  // Neither side exceeds 1.
  const float width = scale * stretch;
  const float height = scale / stretch;
  const float left = UniformBetween(0, 1 - width, random);
  const float top = UniformBetween(0, 1 - height, random);
  return Clamped({left, top, left + width, top + height});
}

// Returns the fraction of the area of `box` that lies in `other`.
float Coverage(const Box& box, const Box& other) {
  const float shared = Intersection(box, other).area();
  return shared > 0 ? shared / box.area() : 0;
}

bool Accepts(const caffe::SampleConstraint& c, const Box& window, const std::vector<GroundTruth>& boxes) {
  const auto within = [](float value, bool has_min, float min, bool has_max, float max) {
    return (!has_min || value >= min) && (!has_max || value <= max);
  };
  const auto meets_all = [&](const GroundTruth& ground_truth) {
    return within(IoU(window, ground_truth.box), c.has_min_jaccard_overlap(), c.min_jaccard_overlap(),
                  c.has_max_jaccard_overlap(), c.max_jaccard_overlap()) &&
           within(Coverage(window, ground_truth.box), c.has_min_sample_coverage(), c.min_sample_coverage(),
                  c.has_max_sample_coverage(), c.max_sample_coverage()) &&
           within(Coverage(ground_truth.box, window), c.has_min_object_coverage(), c.min_object_coverage(),
                  c.has_max_object_coverage(), c.max_object_coverage());
  };
  const bool bounded = c.has_min_jaccard_overlap() || c.has_max_jaccard_overlap() || c.has_min_sample_coverage() ||
                       c.has_max_sample_coverage() || c.has_min_object_coverage() || c.has_max_object_coverage();
  return !bounded || std::ranges::any_of(boxes, meets_all);
}

// Converts a span along an axis from fractions to its first pixel and its number of pixels, which is at least 1.
std::pair<int, int> PixelsOf(float start, float length, int size) {
  const int first = std::min(static_cast<int>(start * static_cast<float>(size)), size - 1);
  return {first, std::clamp(static_cast<int>(length * static_cast<float>(size)), 1, size - first)};
}

}  // namespace

Framing::Framing(const caffe::LayerParameter& layer, const FieldChecker& check)
    : transform_(layer.transform_param()), sampling_(layer.annotated_data_param()) {
  constexpr float kMaxExpansion = 64;
  const FieldChecker transform = check.Inside("transform_param");
  transform.Range("expand_param.prob", transform_.expand_param().prob(), 0, 1);
  transform.Range("expand_param.max_expand_ratio", transform_.expand_param().max_expand_ratio(), 1, kMaxExpansion);
  transform.Range("emit_constraint.emit_overlap", transform_.emit_constraint().emit_overlap(), 0, 1);
  for (int i = 0; i < sampling_.batch_sampler_size(); ++i) {
    CheckSampler(sampling_.batch_sampler(i), check.Inside("annotated_data_param.batch_sampler", i));
  }
}

Region Framing::Choose(ImageSize image, RandomStream& random, std::vector<GroundTruth>& boxes) const {
  const Region canvas = Expand(image, random, boxes);
  const std::optional<Box> window = Sample(random, boxes);
  if (!window) return canvas;
  Project(*window, boxes);
  const auto [top, height] = PixelsOf(window->y1, window->height(), canvas.height);
  const auto [left, width] = PixelsOf(window->x1, window->width(), canvas.width);
  return {canvas.top + top, canvas.left + left, height, width};
}

Region Framing::Expand(ImageSize image, RandomStream& random, std::vector<GroundTruth>& boxes) const {
  const caffe::ExpansionParameter& param = transform_.expand_param();
  Region canvas{.height = image.height, .width = image.width};
  if (param.max_expand_ratio() < 1.01F || random.Uniform() >= param.prob()) return canvas;
  const double ratio = UniformBetween(1, param.max_expand_ratio(), random);
  const auto grown = [&](int size) { return static_cast<int>(std::min(size * ratio, 0x1p30)); };
  const auto offset = [&](int room) { return static_cast<int>(random.Uniform() * static_cast<float>(room)); };
  canvas.height = grown(image.height);
  canvas.width = grown(image.width);
  canvas.top = -offset(canvas.height - image.height);
  canvas.left = -offset(canvas.width - image.width);
  Project(FractionsOf(canvas, image), boxes);
  return canvas;
}

std::optional<Box> Framing::Sample(RandomStream& random, const std::vector<GroundTruth>& boxes) const {
  std::vector<Box> accepted;
  for (const caffe::BatchSampler& sampler : sampling_.batch_sampler()) {
    if (!sampler.use_original_image()) continue;
    const std::size_t limit =
        accepted.size() + (sampler.has_max_sample() ? sampler.max_sample() : sampler.max_trials());
    for (std::uint32_t trial = 0; trial < sampler.max_trials() && accepted.size() < limit; ++trial) {
      const Box window = DrawWindow(sampler.sampler(), random);
      if (window.has_area() && Accepts(sampler.sample_constraint(), window, boxes)) accepted.push_back(window);
    }
  }
  if (accepted.empty()) return std::nullopt;
  return accepted[random.Below(std::ssize(accepted))];
}

void Framing::Project(const Box& window, std::vector<GroundTruth>& boxes) const {
  std::erase_if(boxes, [&](const GroundTruth& ground_truth) { return !Emits(ground_truth.box, window); });
  for (GroundTruth& ground_truth : boxes) ground_truth.box = Clamped(RelativeTo(ground_truth.box, window));
  std::erase_if(boxes, [](const GroundTruth& ground_truth) { return !ground_truth.box.has_area(); });
}

bool Framing::Emits(const Box& box, const Box& window) const {
  if (!transform_.has_emit_constraint()) return true;
  const caffe::EmitConstraint& constraint = transform_.emit_constraint();
  if (constraint.emit_type() == caffe::EmitConstraint::MIN_OVERLAP)
    return Coverage(box, window) > constraint.emit_overlap();
  return box.centre_x() >= window.x1 && box.centre_x() <= window.x2 && box.centre_y() >= window.y1 &&
         box.centre_y() <= window.y2;
}

Box FractionsOf(const Region& region, ImageSize image) {
  const Box pixels{static_cast<float>(region.left), static_cast<float>(region.top),
                   static_cast<float>(region.left + region.width), static_cast<float>(region.top + region.height)};
  return RelativeTo(pixels, {0, 0, static_cast<float>(image.width), static_cast<float>(image.height)});
}

}  // namespace framework::detection
