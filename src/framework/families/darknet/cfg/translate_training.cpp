// Translates the keys of a cfg that concern only training.
#include <algorithm>
#include <cmath>
#include <limits>

#include "framework/families/darknet/cfg/keys.hpp"
#include "framework/families/darknet/cfg/sections.hpp"
#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/kit/portable.hpp"

namespace framework::darknet {
namespace {

using Schedule = caffe::DarknetSchedule;

constexpr int kMaxIterations = std::numeric_limits<int>::max();

int MaxBatches(const Section& net) { return net.Integer("max_batches", 0, 0, kMaxIterations); }

Schedule::Policy PolicyOf(const Section& net) {
  return net.Choose<Schedule::Policy>("policy", {{"constant", Schedule::CONSTANT},
                                                 {"poly", Schedule::POLY},
                                                 {"steps", Schedule::STEPS},
                                                 {"step", Schedule::STEP},
                                                 {"exp", Schedule::EXP},
                                                 {"sigmoid", Schedule::SIGMOID},
                                                 {"sgdr", Schedule::SGDR}});
}

// Returns a factor for each of the `steps`. If the key lists too few, the remaining factors are 1.
std::vector<float> ScalesOf(const Section& net, const char* key) {
  std::vector<float> scales = net.Numbers(key);
  scales.resize(net.Integers("steps").size(), 1);
  return scales;
}

caffe::ClipSchedule ClipsOf(const Section& net, int ranks) {
  const int subdivisions = Batching(net).subdivisions;
  caffe::ClipSchedule clips;
  clips.set_sequential_subdivisions(std::min(net.Integer("sequential_subdivisions", subdivisions, 1), subdivisions));
  if (net.Has("seq_scales") && (PolicyOf(net) == Schedule::STEPS || PolicyOf(net) == Schedule::SGDR)) {
    for (const int step : net.Integers("steps")) clips.add_steps(step / ranks);
    for (const float scale : ScalesOf(net, "seq_scales")) clips.add_seq_scales(scale);
  }
  return clips;
}

Schedule ScheduleOf(const Section& net, int ranks) {
  if (net.Has("steps") && !net.Has("policy")) net.Fail("steps", " has no effect without a policy; add policy=steps");
  Schedule schedule;
  if (ranks > 1) schedule.set_stride(ranks);
  schedule.set_policy(PolicyOf(net));
  schedule.set_burn_in(net.Integer("burn_in", 0, 0, kMaxIterations));
  schedule.set_power(net.Number("power", 4));
  if (schedule.policy() == Schedule::STEPS) {
    for (const char* key : {"steps", "scales"}) {
      if (!net.Has(key)) net.Fail(key, " is missing, and policy=steps needs it");
    }
    for (const int step : net.Integers("steps")) schedule.add_steps(step);
    for (const float scale : ScalesOf(net, "scales")) schedule.add_scales(scale);
  }
  if (net.Has("step")) schedule.set_step(net.Integer("step", 1, 1, kMaxIterations));
  if (net.Has("scale")) schedule.set_scale(net.Number("scale", 1));
  if (net.Has("gamma")) schedule.set_gamma(net.Number("gamma", 1));
  if (net.Has("sgdr_cycle")) schedule.set_sgdr_cycle(net.Integer("sgdr_cycle", 1, 1, kMaxIterations));
  if (net.Has("sgdr_mult")) schedule.set_sgdr_mult(net.Integer("sgdr_mult", 2, 1));
  *schedule.mutable_clips() = ClipsOf(net, ranks);
  return schedule;
}

float NotNegative(const Section& section, const char* key, float fallback) {
  const float value = section.Number(key, fallback);
  if (value < 0) section.Fail(key, " is negative");
  return value;
}

// Darknet draws between a factor and its inverse, so a factor below 1 means the same as its inverse.
float MaxFactor(const Section& section, const char* key) {
  const float factor = section.Number(key, 1);
  if (factor <= 0) section.Fail(key, " has to be above 0; 1 changes nothing");
  return std::max(factor, 1 / factor);
}

// The ways of mixing images. `mosaic` and `cutmix` override `mixup`, whose higher values also stand for those two.
struct Mixing {
  explicit Mixing(const Section& net) : cutmix(net.Flag("cutmix")), mosaic(net.Flag("mosaic")) {
    const int code = net.Integer("mixup", 0, 0, 4);
    if (cutmix || mosaic) return;
    mixup = code == 1;
    cutmix = code == 2 || code == 4;
    mosaic = code >= 3;
  }

  bool mixup = false;
  bool cutmix;
  bool mosaic;
};

// Turns the net's first layer into a data layer.
caffe::LayerParameter& ReplaceInput(NetDefinition& net, const char* type) {
  net.param.clear_force_backward();  // Images from a data layer need no gradient.
  net.param.clear_force_backward_phase();
  caffe::LayerParameter& layer = *net.param.mutable_layer(0);
  layer.set_type(type);
  layer.clear_input_param();
  return layer;
}

// Reads the fields that both data layers have.
void ReadImageFields(const Section& net, auto& data) {
  const Batching batching(net);
  data.set_batch_size(batching.rows);
  data.set_channels(batching.input.channels);
  data.set_height(batching.input.height);
  data.set_width(batching.input.width);
  data.set_flip(net.Flag("flip", true));
  data.set_hue(std::abs(net.Number("hue", 0)));
  data.set_saturation(MaxFactor(net, "saturation"));
  data.set_exposure(MaxFactor(net, "exposure"));
  data.set_blur(net.Integer("blur", 0, 0));
  data.set_mixup(Mixing(net).mixup);
  data.set_mosaic(Mixing(net).mosaic);
}

void ReadAugmentation(const Section& net, const Section& head, caffe::DarknetDataParameter& data) {
  data.set_jitter(NotNegative(head, "jitter", 0.2F));
  data.set_resize(std::max(head.Number("resize", 1), 1.F));
  if (const float random = NotNegative(head, "random", 0); random != 0) {
    data.set_random(random == 1 ? 1.4F : MaxFactor(head, "random"));
  }
  data.set_resize_step(net.Integer("resize_step", 32, 1));
  data.set_letter_box(net.Flag("letter_box"));
  data.set_gaussian_noise(net.Integer("gaussian_noise", 0, 0));
  data.set_mosaic_bound(net.Flag("mosaic_bound"));
}

}  // namespace

caffe::DarknetDataParameter& AttachBoxes(const Cfg& cfg, NetDefinition& net, int ranks) {
  const Section* head = cfg.LastHead();
  if (head == nullptr) {
    throw Error(cfg.net.origin().AtLine(0), "has no [yolo] or [region] section, so it is no detector");
  }
  const Batching batching(cfg.net);
  caffe::DarknetDataParameter& data = *ReplaceInput(net, "DarknetData").mutable_darknet_data_param();
  ReadImageFields(cfg.net, data);
  data.set_classes(Classes(*head));
  data.set_max_boxes(MaxBoxes(*head));
  data.set_subdivisions(batching.subdivisions);
  data.set_max_batches(CeilDiv(std::int64_t{MaxBatches(cfg.net)}, std::int64_t{ranks}));
  ReadAugmentation(cfg.net, *head, data);
  if (cfg.net.Flag("track")) {
    data.set_track(true);
    data.set_time_steps(batching.time_steps);
    data.set_augment_speed(cfg.net.Integer("augment_speed", 2, 1));
    *data.mutable_clips() = ClipsOf(cfg.net, ranks);
  }
  return data;
}

caffe::DarknetClassifierDataParameter& AttachClasses(const Cfg& cfg, NetDefinition& net) {
  if (cfg.LastHead() != nullptr || net.param.layer(0).top_size() < 2) {
    throw Error(cfg.net.origin().AtLine(0), "does not end in [softmax] or [cost], so it is no classifier");
  }
  if (cfg.net.Flag("gaussian_noise")) cfg.net.Fail("gaussian_noise", " applies to detectors alone; remove it");
  auto& data = *ReplaceInput(net, "DarknetClassifierData").mutable_darknet_classifier_data_param();
  ReadImageFields(cfg.net, data);
  const int width = static_cast<int>(data.width());
  data.set_min_crop(cfg.net.Integer("min_crop", width, 1));
  data.set_max_crop(cfg.net.Integer("max_crop", 2 * width, 1));
  data.set_aspect(MaxFactor(cfg.net, "aspect"));
  data.set_angle(std::abs(cfg.net.Number("angle", 0)));
  data.set_label_smooth_eps(NotNegative(cfg.net, "label_smooth_eps", 0));
  data.set_cutmix(Mixing(cfg.net).cutmix);
  return data;
}

// Our gradients are summed over the N rows of a pass, where Caffe's losses take their mean. Hence the factors of N,
// which Adam's step does not depend on.
double RateFactor(const Cfg& cfg) { return cfg.net.Flag("adam") ? 1 : static_cast<double>(Batching(cfg.net).rows); }

SolverDefinition TranslateSolver(const Cfg& cfg, const TranslationOptions& options) {
  const Section& net = cfg.net;
  const Batching batching(net);
  const auto rate = [&](const char* key, float fallback) {
    return NotNegative(net, key, fallback) / static_cast<float>(RateFactor(cfg));
  };
  SolverDefinition solver{.origin = net.origin()};
  solver.origin.SetEntries("base_lr", {net.OriginOf("learning_rate")});
  caffe::SolverParameter& p = solver.param;
  p.set_iter_size(batching.subdivisions);
  const bool is_endless = MaxBatches(net) == 0;
  if (is_endless && (!options.trains_classifier || PolicyOf(net) == Schedule::POLY)) {
    net.Fail("max_batches", " has to be the number of iterations to train for");
  }
  p.set_max_iter(static_cast<int>(
      CeilDiv(std::int64_t{is_endless ? kMaxIterations : MaxBatches(net)}, std::int64_t{options.ranks})));
  p.set_base_lr(rate("learning_rate", 0.001F) * static_cast<float>(options.ranks));
  p.set_weight_decay(NotNegative(net, "decay", 0.0001F) * static_cast<float>(batching.rows));
  if (net.Flag("adam")) {
    p.set_type("Adam");
    p.set_momentum(NotNegative(net, "B1", 0.9F));
    p.set_momentum2(NotNegative(net, "B2", 0.999F));
    p.set_delta(NotNegative(net, "eps", 1e-6F) / static_cast<float>(batching.subdivisions));
  } else {
    p.set_type("DarknetSGD");
    p.set_momentum(NotNegative(net, "momentum", 0.9F));
  }
  p.set_lr_policy("darknet");
  *p.mutable_darknet_schedule() = ScheduleOf(net, options.ranks);
  if (PolicyOf(net) == Schedule::SGDR) p.set_min_lr(rate("learning_rate_min", 1e-5F));
  return solver;
}

void RequireTrainable(const Cfg& cfg, const NetDefinition& net) {
  Problems problems;
  for (int i = 0; i < net.param.layer_size(); ++i) {
    const caffe::LayerParameter& layer = net.param.layer(i);
    if (layer.has_untrainable_param()) problems.Add({net.origin.Field("layer", i), layer.untrainable_param().reason()});
  }
  FindIneffectiveLines(cfg, problems);
  problems.ThrowIfAny();
}

}  // namespace framework::darknet
