// Translates the keys of a cfg that concern only training.
#include <algorithm>
#include <cmath>
#include <limits>

#include "framework/families/darknet/cfg/sections.hpp"
#include "framework/families/darknet/cfg/translate.hpp"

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

caffe::ClipSchedule ClipsOf(const Section& net) {
  const int subdivisions = Batching(net).subdivisions;
  caffe::ClipSchedule clips;
  clips.set_sequential_subdivisions(std::min(net.Integer("sequential_subdivisions", subdivisions, 1), subdivisions));
  if (net.Has("seq_scales") && (PolicyOf(net) == Schedule::STEPS || PolicyOf(net) == Schedule::SGDR)) {
    for (const int step : net.Integers("steps")) clips.add_steps(step);
    for (const float scale : ScalesOf(net, "seq_scales")) clips.add_seq_scales(scale);
  }
  return clips;
}

Schedule ScheduleOf(const Section& net) {
  Schedule schedule;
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
  *schedule.mutable_clips() = ClipsOf(net);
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

void ReadAugmentation(const Section& net, const Section& head, caffe::DarknetDataParameter& data) {
  data.set_jitter(NotNegative(head, "jitter", 0.2F));
  data.set_resize(std::max(head.Number("resize", 1), 1.F));
  if (const float random = NotNegative(head, "random", 0); random != 0) {
    data.set_random(random == 1 ? 1.4F : MaxFactor(head, "random"));
  }
  data.set_resize_step(net.Integer("resize_step", 32, 1));
  data.set_letter_box(net.Flag("letter_box"));
  data.set_flip(net.Flag("flip", true));
  data.set_hue(std::abs(net.Number("hue", 0)));
  data.set_saturation(MaxFactor(net, "saturation"));
  data.set_exposure(MaxFactor(net, "exposure"));
  data.set_mosaic(net.Flag("mosaic"));
  data.set_mosaic_bound(net.Flag("mosaic_bound"));
}

}  // namespace

void AttachImages(const Cfg& cfg, const std::filesystem::path& list, NetDefinition& net) {
  const Section* head = cfg.LastHead();
  if (head == nullptr) {
    throw Error(cfg.net.origin().AtLine(0), "has no [yolo] or [region] section, so it is no detector");
  }
  const Batching batching(cfg.net);
  caffe::LayerParameter& layer = *net.param.mutable_layer(0);
  layer.set_type("DarknetData");
  layer.clear_input_param();
  caffe::DarknetDataParameter& data = *layer.mutable_darknet_data_param();
  data.set_source(list);
  data.set_batch_size(batching.rows);
  data.set_channels(batching.input.channels);
  data.set_height(batching.input.height);
  data.set_width(batching.input.width);
  data.set_classes(Classes(*head));
  data.set_max_boxes(MaxBoxes(*head));
  data.set_subdivisions(batching.subdivisions);
  data.set_max_batches(MaxBatches(cfg.net));
  ReadAugmentation(cfg.net, *head, data);
  if (cfg.net.Flag("track")) {
    data.set_track(true);
    data.set_time_steps(batching.time_steps);
    data.set_augment_speed(cfg.net.Integer("augment_speed", 2, 1));
    *data.mutable_clips() = ClipsOf(cfg.net);
  }
  net.param.clear_force_backward();  // Images from a data layer need no gradient.
  net.param.clear_force_backward_phase();
}

// Our gradients are summed over the N rows of a pass, where Caffe's losses take their mean. Hence the factors of N.
SolverDefinition TranslateSolver(const Cfg& cfg) {
  const Section& net = cfg.net;
  const Batching batching(net);
  const auto rows = static_cast<float>(batching.rows);
  SolverDefinition solver{.origin = net.origin()};
  solver.origin.SetEntries("base_lr", {net.OriginOf("learning_rate")});
  caffe::SolverParameter& p = solver.param;
  p.set_type("DarknetSGD");
  p.set_iter_size(batching.subdivisions);
  p.set_max_iter(MaxBatches(net));
  if (p.max_iter() == 0) net.Fail("max_batches", " has to be the number of iterations to train for");
  p.set_base_lr(NotNegative(net, "learning_rate", 0.001F) / rows);
  p.set_momentum(NotNegative(net, "momentum", 0.9F));
  p.set_weight_decay(NotNegative(net, "decay", 0.0001F) * rows);
  p.set_lr_policy("darknet");
  *p.mutable_darknet_schedule() = ScheduleOf(net);
  if (PolicyOf(net) == Schedule::SGDR) p.set_min_lr(NotNegative(net, "learning_rate_min", 1e-5F) / rows);
  return solver;
}

}  // namespace framework::darknet
