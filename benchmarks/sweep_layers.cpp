// Times each layer type by itself on usual shapes, and prints a Markdown table of its shares of the device's peak.
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <iostream>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "framework/compute/timing.hpp"
#include "framework/net.hpp"
#include "framework/net/inspect/cost.hpp"
#include "framework/net/internals.hpp"

DEFINE_int32(batch, 128, "Images in a batch");
DEFINE_string(precision, "bf16", "fp32, tf32, bf16 or fp16");
DEFINE_string(only, "", "Time only this layer type");
DEFINE_int32(gpu, 0, "The GPU to use");
DEFINE_bool(cpu, false, "Use the CPU instead");
DEFINE_int32(iterations, 10, "Passes to time");

namespace framework {
namespace {

struct Map {
  int channels;
  int side;
};

// An early and a late stage of a classifier, and a channel count that is no multiple of 8.
constexpr Map kMaps[] = {{64, 112}, {1024, 14}, {116, 56}};

// The letters of `bottoms` stand for blobs. x and y are feature maps that come from a convolution, and so have the
// format that they would have inside a net. The others are inputs, and kInputs has their shapes.
struct Case {
  std::string type;
  std::string variant{};
  std::string fields{};  // $C stands for the number of channels.
  std::string bottoms = "x";
  int tops = 1;
};

struct Input {
  char name;
  const char* shape;  // $N stands for the batch, and $S for the map's side.
  bool is_integer = false;
};

constexpr Input kInputs[] = {
    {'g', "$N, $C"},             // A value for each channel of each item.
    {'f', "$N, 2, $S, $S"},      // A flow field.
    {'s', "32, $N, $C"},         // Sequences.
    {'v', "$N, $C, 4, 14, 14"},  // Clips.
    {'c', "$N", true},           // A class for each item.
    {'l', "$N, $S, $S", true},   // A class for each pixel.
    {'w', "$N, 8", true},        // A word for each sequence.
    {'r', "$N, 5", true},        // Regions.
};

std::vector<Case> Cases() {
  const auto convolution = [](const char* type, const char* variant, const char* fields) {
    return Case{type, variant, Text("convolution_param { num_output: $C ", fields, " }")};
  };
  const auto pooling = [](const char* variant, const char* fields) {
    return Case{"Pooling", variant, Text("pooling_param { ", fields, " }")};
  };
  std::vector<Case> cases = {
      convolution("Convolution", "1×1", "kernel_size: 1"),
      convolution("Convolution", "3×3", "kernel_size: 3 pad: 1"),
      convolution("Convolution", "3×3, depthwise", "kernel_size: 3 pad: 1 group: $C"),
      convolution("Convolution", "5×5, depthwise", "kernel_size: 5 pad: 2 group: $C"),
      convolution("Deconvolution", "2×2, stride 2", "kernel_size: 2 stride: 2"),
      {"InnerProduct", "", "inner_product_param { num_output: 256 }"},
      {"Im2col", "", "convolution_param { kernel_size: 2 stride: 2 }"},
      pooling("maximum, 3×3, stride 2", "pool: MAX kernel_size: 3 stride: 2"),
      pooling("mean, 2×2, stride 2", "pool: AVE kernel_size: 2 stride: 2"),
      pooling("global mean", "pool: AVE global_pooling: true"),
      {"SPP", "", "spp_param { pyramid_height: 2 }"},
      {"Upsample"},
      {"Interp", "", "interp_param { zoom_factor: 2 }"},
      {"ROIPooling", "", "roi_pooling_param { pooled_h: 7 pooled_w: 7 }", "xr"},
      {"ROIAlign", "", "roi_align_param { pooled_h: 7 pooled_w: 7 }", "xr"},
      {"Clip", "", "clip_param { min: 0 max: 1 }"},
      {"Log", "", "log_param { shift: 100 }"},
      {"Power", "", "power_param { power: 2 }"},
      {"Scale", "by channel", "scale_param { bias_term: true }"},
      {"Scale", "by a gate", "scale_param { axis: 0 }", "xg"},
      {"Axpy", "", "", "gxy"},
      {"Eltwise", "", "", "xy"},
      {"Concat", "", "", "xy"},
      {"Slice", "", "", "x", 2},
      {"ShuffleChannel", "", "shuffle_channel_param { group: 2 }"},
      {"Permute", "", "permute_param { order: [0, 2, 3, 1] }"},
      {"Tile", "", "tile_param { tiles: 2 }"},
      {"Crop", "", "", "xy"},
      {"Reorg", "", "reorg_param { stride: 2 }"},
      {"Reorg3D", "", "reorg_param { stride: 2 }"},
      {"Normalize", "", "norm_param { across_spatial: false channel_shared: false }"},
      {"Reduction", "", "reduction_param { axis: 2 }"},
      {"ArgMax", "", "argmax_param { axis: 1 }"},
      {"SoftmaxWithLoss", "", "", "xl"},
      {"Accuracy", "", "", "xl"},
      {"EuclideanLoss", "", "", "xy"},
      {"SmoothL1Loss", "", "", "xy"},
      {"L1Loss", "", "", "xy"},
      {"BN", "", "bn_param { slope_filler { value: 1 } }"},
      {"ScaledBatchNorm"},
      {"ChannelNorm"},
      {"Correlation", "", "correlation_param { pad: 2 kernel_size: 1 max_displacement: 2 }", "xy"},
      {"CropCenter", "", "crop_center_param { crop_size: [0, 0, 1, 1] }"},
      {"Downsample", "", "downsample_param { top_height: 7 top_width: 7 }"},
      {"MaskResize", "", "mask_resize_param { output_height: 7 output_width: 7 }"},
      {"PSROIPooling", "", "psroi_pooling_param { spatial_scale: 1 output_dim: $C group_size: 1 }", "xr"},
      {"Resample", "", "resample_param { height: 28 width: 28 }"},
      {"ROIWarping", "", "roi_warping_param { pooled_h: 7 pooled_w: 7 } loss_weight: 1", "xr"},
      {"FlowWarp", "", "", "xf"},
      {"BroadcastEltwise", "", "", "xy"},
      {"Convolution3D", "", "convolution3d_param { num_output: $C kernel_size: 3 kernel_depth: 3 }", "v"},
      {"DenseBlock", "", "denseblock_param { numTransition: 2 growthRate: 32 }"},
      {"Lstm", "", "lstm_param { num_output: 256 }", "s"},
      {"CtcLoss", "", "", "sw"},
      {"CenterLoss", "", "center_loss_param { num_output: 64 }", "gc"},
      {"LabelSpecificAdd", "", "label_specific_add_param { bias: 1 }", "gc"},
      {"MarginInnerProduct", "", "margin_inner_product_param { num_output: 10000 type: QUADRUPLE }", "gc", 2},
      {"LargeMarginInnerProduct", "", "largemargin_inner_product_param { num_output: 10000 type: TRIPLE }", "gc", 2},
      {"Reverse", "", "reverse_param { axis: 3 }"},
      {"Unpooling", "", "unpooling_param { kernel_size: 2 stride: 2 unpool_size: 112 }"},
  };
  for (const char* type : {"ReLU", "ReLU6",  "PReLU",     "ELU",         "Sigmoid",   "TanH",     "Swish",     "Mish",
                           "BNLL", "AbsVal", "Threshold", "Exp",         "Dropout",   "Softmax",  "BatchNorm", "Bias",
                           "LRN",  "MVN",    "GELU",      "HardSigmoid", "HardSwish", "LayerNorm"}) {
    cases.push_back({type});
  }
  std::ranges::stable_sort(cases, {}, &Case::type);
  return cases;
}

const Input* InputNamed(char name) {
  const auto* const found = std::ranges::find(kInputs, name, &Input::name);
  return found == std::end(kInputs) ? nullptr : found;
}

std::string Prototxt(const Case& test, const Map& map) {
  const auto input_layer = [](const auto& name, const char* shape) {
    return Text("layer { name: '", name, "' type: 'Input' top: '", name, "' input_param { shape { dim: [", shape,
                "] } } }\n");
  };
  std::string net = input_layer("data", "$N, 8, $S, $S");
  std::string wires;
  for (const char name : test.bottoms) {
    const Input* input = InputNamed(name);
    net += input != nullptr
               ? input_layer(name, input->shape)
               : Text("layer { name: '", name, "' type: 'Convolution' bottom: 'data' top: '", name,
                      "' convolution_param { num_output: $C kernel_size: 1 weight_filler { type: 'xavier' } } }\n");
    wires += Text(" bottom: '", name, '\'');
    if (input != nullptr && input->is_integer) wires += " propagate_down: [true, false]";
  }
  for (int top = 0; top < test.tops; ++top) wires += Text(" top: 'top", top, '\'');
  net += Text("layer { name: 'timed' type: '", test.type, '\'', wires, ' ', test.fields, " }\n");
  constexpr const char* kLackingAGradient[] = {"Accuracy", "ArgMax", "ROIWarping", "Threshold"};
  if (std::ranges::count(kLackingAGradient, test.type) == 0) net += "force_backward: true\n";
  for (const auto& [mark, value] : {std::pair{"$N", FLAGS_batch}, {"$C", map.channels}, {"$S", map.side}}) {
    for (std::size_t at = 0; (at = net.find(mark)) != std::string::npos;) net.replace(at, 2, Text(value));
  }
  return net;
}

void FillInputs(const Net& net, const Case& test, const Map& map) {
  std::mt19937 generator(1);
  std::normal_distribution<float> normal;
  const auto fill = [&](std::span<float> values) { std::ranges::generate(values, [&] { return normal(generator); }); };
  fill(net.blob("data").mutable_values());
  for (const char name : test.bottoms) {
    const Input* input = InputNamed(name);
    if (input == nullptr) continue;
    const auto values = net.blob(std::string{name}).mutable_values();
    if (name == 'r') {
      for (int item = 0; item < FLAGS_batch; ++item) {  // Each image has one region, which covers it.
        values[5 * item] = static_cast<float>(item);
        values[5 * item + 3] = values[5 * item + 4] = static_cast<float>(map.side - 1);
      }
    } else if (input->is_integer) {
      std::ranges::generate(values, [&] { return static_cast<float>(1 + generator() % 32); });
    } else {
      fill(values);
    }
  }
}

// Returns the cell for one case on one map: the shares of the peak, forward and backward. The time of converting the
// layer's bottoms counts as the layer's.
std::string Measure(const Case& test, const Map& map, Precision precision, const Peaks& peaks) {
  Net net(ParseNet(Prototxt(test, map)), {.phase = caffe::TRAIN, .plan = {.precision = precision}, .seed = 1});
  FillInputs(net, test, map);
  net.TimeSteps(3);
  const std::vector<StepTime> times = net.TimeSteps(FLAGS_iterations);
  const Plan& plan = ExecutorOf(net).PlanFor(CurrentDevice());
  StepTime total;
  Cost forward;
  Cost backward;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!times[i].name.ends_with("timed")) continue;
    total.forward_ms += times[i].forward_ms;
    total.backward_ms += times[i].backward_ms;
    if (times[i].layers.empty()) continue;
    forward = ForwardCost(plan, plan.steps[i]);
    backward = BackwardCost(plan, plan.steps[i]);
  }
  const auto percent = [&](const Cost& cost, double milliseconds) -> std::string {
    if (cost.bytes == 0) return "–";
    const double least = std::max(cost.bytes / peaks.bytes_per_second, cost.operations / peaks.operations_per_second);
    return Text(std::lround(100 * 1000 * least / milliseconds));
  };
  return percent(forward, total.forward_ms) + " / " + percent(backward, total.backward_ms);
}

void Run() {
  if (std::min(FLAGS_batch, FLAGS_iterations) < 1) throw Error("--batch and --iterations each take 1 or more");
  std::vector<Case> cases = Cases();
  std::erase_if(cases, [](const Case& test) { return !FLAGS_only.empty() && test.type != FLAGS_only; });
  if (cases.empty()) throw Error(Text("--only is \"", FLAGS_only, "\", and no case has that layer type"));
  const Precision precision = ParsePrecision(FLAGS_precision);
  if (!FLAGS_cpu) UseGpu(FLAGS_gpu);
  const Peaks peaks = MeasurePeaks(CurrentDevice(), precision);

  std::cout << "Percent of " << std::lround(peaks.bytes_per_second / 1e9) << " GB/s or of "
            << std::lround(peaks.operations_per_second / 1e9) << " GFLOP/s, forward / backward.\n\n| layer |";
  for (const Map& map : kMaps) std::cout << ' ' << map.channels << "×" << map.side << "×" << map.side << " |";
  std::cout << "\n| --- | --- | --- | --- |\n";
  std::vector<std::string> others = LayerTypes();
  for (const Case& test : cases) {
    std::cout << "| " << test.type << (test.variant.empty() ? "" : ", ") << test.variant << " |";
    for (const Map& map : kMaps) std::cout << ' ' << Measure(test, map, precision, peaks) << " |";
    std::cout << '\n' << std::flush;
    std::erase(others, test.type);
  }
  if (!FLAGS_only.empty()) return;
  std::cout << "\nNot timed, since they move no feature map or need data of their own kind:";
  for (const std::string& type : others) std::cout << ' ' << type;
  std::cout << '\n';
}

}  // namespace
}  // namespace framework

int main(int argc, char** argv) {
  FLAGS_logtostderr = true;
  FLAGS_minloglevel = google::GLOG_WARNING;
  gflags::SetUsageMessage("times each layer type, and prints its share of the device's peak");
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  google::InitGoogleLogging(argv[0]);
  try {
    if (argc > 1) throw framework::Error(framework::Text("unexpected argument \"", argv[1], "\"; see --helpshort"));
    framework::Run();
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
