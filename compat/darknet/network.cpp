// The C interface's functions on networks.
#include <glog/logging.h>

#include <cstring>
#include <optional>

#include "compat/darknet/support.hpp"
#include "framework/families/darknet/candidates.hpp"
#include "framework/families/darknet/cfg/translate.hpp"
#include "framework/families/darknet/data/data_file.hpp"

namespace framework::darknet::c {
namespace {

static_assert(offsetof(network, h) == 276 && sizeof(::detection) == 88 && sizeof(bbox_t) == 44);

// The GPU that cuda_set_device has chosen for later loads. A negative one stands for the CPU.
std::optional<int> chosen_gpu;

void ChooseDevice() {
  if (std::getenv("GLOG_minloglevel") == nullptr) FLAGS_minloglevel = google::GLOG_WARNING;
  FLAGS_logtostderr = true;
  // Darknet's CPU build takes the number 0 too.
  const int gpu = chosen_gpu.value_or(0);
  gpu < 0 || (gpu == 0 && !WhyGpuUnusable(0).empty()) ? UseCpu() : UseGpu(gpu);
}

class Network {
 public:
  Network(const Cfg& cfg, const char* weights)
      : net_(TranslateNet(cfg),
             {.phase = caffe::TEST, .plan = {.keep = std::vector<std::string>(), .forward_only = true}}) {
    if (weights == nullptr || *weights == '\0') return;
    net_.LoadWeights(weights);
    net_.RequireWeights();
  }

  static Network& Of(const network* net) {
    if (net == nullptr || net->implementation == nullptr) throw Error("the network is null or has been freed");
    return *static_cast<Network*>(net->implementation);
  }

  Net& net() { return net_; }
  Blob& input() const { return net_.blob(kData); }

  // `fill` gets the input's values.
  float* Predict(int rows, const auto& fill) {
    if (rows < 1) throw Error(Text("the batch is ", rows, "; use 1 or more"));
    input().Reshape({rows, input().channels(), input().height(), input().width()});
    fill(input().mutable_values());
    net_.Forward();
    has_run_ = true;
    return net_.blobs()[std::ranges::max(net_.output_ids())]->mutable_cpu_data();
  }

  std::vector<Candidate> Candidates(int row, float threshold) const {
    if (!has_run_) throw Error("boxes were asked for before any prediction");
    return ReadCandidates(net_, row, threshold);
  }

 private:
  Net net_;
  bool has_run_ = false;
};

network* Load(const char* cfg_file, const char* weights, std::optional<int> batch) {
  return OrExit([&] {
    ChooseDevice();
    const Cfg cfg = ReadCfg(cfg_file);
    const Batching batching(cfg.net);
    auto* net = Allocate<network>(1);
    net->n = static_cast<int>(cfg.sections.size());
    net->batch = batch.value_or(batching.rows / batching.time_steps);
    net->h = static_cast<int>(batching.input.height);
    net->w = static_cast<int>(batching.input.width);
    net->c = static_cast<int>(batching.input.channels);
    net->implementation = new Network(cfg, weights);
    return net;
  });
}

float* PredictImage(network* net, const image& picture, bool letter_box) {
  return OrExit([&] {
    Network& own = Network::Of(net);
    const Planes from = PlanesOf(picture);
    if (picture.c != net->c) throw Error(Text("the image has ", picture.c, " channels, but the net takes ", net->c));
    net->batch = 1;
    return own.Predict(1, [&](std::span<float> input) {
      ResizeInto(from, PlaceIn({net->h, net->w}, from.size, letter_box), {{net->h, net->w}, net->c, input.data()});
    });
  });
}

// Returns a detection of zeros, with the arrays that the candidate needs.
::detection Blank(const Candidate& candidate) {
  return {.classes = static_cast<int>(candidate.scores.size()),
          .prob = Allocate<float>(candidate.scores.size()),
          .uc = candidate.uncertainties ? Allocate<float>(4) : nullptr};
}

::detection Filled(const Candidate& candidate, const detection::Box& box, float threshold) {
  ::detection found = Blank(candidate);
  found.bbox = {box.centre_x(), box.centre_y(), box.width(), box.height()};
  found.objectness = candidate.objectness;
  std::ranges::transform(candidate.scores, found.prob,
                         [threshold](float score) { return score > threshold ? score : 0; });
  if (candidate.uncertainties) std::ranges::copy(*candidate.uncertainties, found.uc);
  if (candidate.head->type() == "Region") {
    const float* best = std::max_element(found.prob, found.prob + found.classes);
    found.best_class_idx = *best > 0 ? static_cast<int>(best - found.prob) : -1;
    found.objectness = 1;
  }
  return found;
}

det_num_pair BoxesOf(network* net, int row, ImageSize size, float threshold, bool relative, bool letter_box) {
  return OrExit([&] {
    const std::vector<Candidate> candidates = Network::Of(net).Candidates(row, threshold);
    if (letter_box && std::min(size.height, size.width) < 1) throw Error("a letterboxed image needs its size");
    const detection::Box window = WindowOf(PlaceIn({net->h, net->w}, size, letter_box), {net->h, net->w});
    const det_num_pair pair{static_cast<int>(candidates.size()), Allocate<::detection>(candidates.size())};
    std::ranges::transform(candidates, pair.dets, [&](const Candidate& candidate) {
      const detection::Box box = detection::RelativeTo(candidate.box, window);
      return Filled(
          candidate,
          relative ? box : detection::Scaled(box, static_cast<float>(size.width), static_cast<float>(size.height)),
          threshold);
    });
    return pair;
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are Darknet's.
extern "C" {

network* load_network_custom(const char* cfg, const char* weights, int /*clear*/, int batch) {
  return Load(cfg, weights, batch > 0 ? std::optional(batch) : std::nullopt);
}

network* load_network(const char* cfg, const char* weights, int /*clear*/) { return Load(cfg, weights, std::nullopt); }

void free_network_ptr(network* net) {
  if (net != nullptr) delete static_cast<Network*>(std::exchange(net->implementation, nullptr));
}

int network_width(network* net) { return net->w; }

int network_height(network* net) { return net->h; }

void set_batch_network(network* net, int batch) { net->batch = batch; }

void reset_rnn(network* net) {
  OrExit([net] { Network::Of(net).net().ResetState(); });
}

metadata get_metadata(const char* data_file) {
  return OrExit([data_file] {
    const DataFile data(data_file);
    const detection::ClassNames names = data.ReadNames(0).names;
    const int classes = data.keys().Integer("classes", names.empty() ? 2 : static_cast<int>(names.size()), 1);
    const metadata meta{classes, Allocate<char*>(classes)};
    for (int label = 0; label < classes; ++label) meta.names[label] = strdup(detection::NameOf(label, names).c_str());
    return meta;
  });
}

void cuda_set_device(int gpu) { chosen_gpu = gpu; }

void init_cpu() {}  // The CPU's kernels are chosen at first use.

float* network_predict_ptr(network* net, const float* input) {
  return OrExit([&] {
    return Network::Of(net).Predict(
        net->batch, [input](std::span<float> values) { std::copy_n(input, values.size(), values.begin()); });
  });
}

float* network_predict_image(network* net, image picture) { return PredictImage(net, picture, /*letter_box=*/false); }

float* network_predict_image_letterbox(network* net, image picture) {
  return PredictImage(net, picture, /*letter_box=*/true);
}

::detection* get_network_boxes(network* net, int w, int h, float thresh, float /*hier*/, int* /*map*/, int relative,
                               int* count, int letter) {
  const det_num_pair pair = BoxesOf(net, 0, {h, w}, thresh, relative != 0, letter != 0);
  if (count != nullptr) *count = pair.num;
  return pair.dets;
}

::detection* make_network_boxes(network* net, float thresh, int* count) {
  return OrExit([&] {
    const std::vector<Candidate> candidates = Network::Of(net).Candidates(0, thresh);
    if (count != nullptr) *count = static_cast<int>(candidates.size());
    auto* dets = Allocate<::detection>(candidates.size());
    std::ranges::transform(candidates, dets, Blank);
    return dets;
  });
}

det_num_pair* network_predict_batch(network* net, image batch, int rows, int w, int h, float thresh, float /*hier*/,
                                    int* /*map*/, int relative, int letter) {
  set_batch_network(net, rows);
  network_predict_ptr(net, batch.data);
  auto* pairs = Allocate<det_num_pair>(rows);
  for (int row = 0; row < rows; ++row) pairs[row] = BoxesOf(net, row, {h, w}, thresh, relative != 0, letter != 0);
  return pairs;
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace framework::darknet::c
