// The C interface's second form, which wrappers in other languages use. It holds one net for the whole process.
#include <cmath>
#include <cstring>
#include <span>
#include <utility>

#include "compat/darknet/support.hpp"
#include "framework/device.hpp"

namespace framework::darknet::c {
namespace {

network* the_net = nullptr;

int Detect(const Image& bgr, bbox_t_container& container) {
  constexpr float kThreshold = 0.2F;
  constexpr float kMostOverlap = 0.4F;
  if (the_net == nullptr) throw Error("there is no net to detect with; call init first");
  const image input = make_image(the_net->w, the_net->h, the_net->c);
  ResizeInto(bgr, {0, 0, input.h, input.w}, PlanesOf(input));
  network_predict_image(the_net, input);
  free_image(input);
  int count = 0;
  ::detection* all = get_network_boxes(the_net, bgr.width, bgr.height, kThreshold, 0, nullptr, 0, &count, 0);
  do_nms_sort(all, count, count > 0 ? all[0].classes : 0, kMostOverlap);
  const auto pixels = [](float value) { return static_cast<unsigned>(value > 0 ? std::min(value, 1e9F) : 0); };
  int kept = 0;
  for (const ::detection& found : std::span(all, all + count)) {
    const float* best = std::max_element(found.prob, found.prob + found.classes);
    if (*best == 0 || kept == std::ssize(container.candidates)) continue;
    const auto& [x, y, w, h] = found.bbox;
    container.candidates[kept++] = {pixels(x - w / 2),
                                    pixels(y - h / 2),
                                    pixels(w),
                                    pixels(h),
                                    *best,
                                    static_cast<unsigned>(best - found.prob),
                                    0,
                                    0,
                                    NAN,
                                    NAN,
                                    NAN};
  }
  free_detections(all, count);
  return kept;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are Darknet's.
extern "C" {

int init(const char* cfg, const char* weights, int gpu, int batch) {
  dispose();
  cuda_set_device(gpu);
  the_net = load_network_custom(cfg, weights, 0, batch);
  return 1;
}

int dispose() {
  free_network_ptr(the_net);
  std::free(std::exchange(the_net, nullptr));
  return 1;
}

int detect_image(const char* path, bbox_t_container* found) {
  return OrExit([&] {
    Image bgr;
    ReadImage(path, Colour::kBgr, bgr);
    return Detect(bgr, *found);
  });
}

int detect_mat(const unsigned char* encoded, size_t length, bbox_t_container* found) {
  return OrExit([&] {
    Image bgr;
    try {
      DecodeImage({reinterpret_cast<const char*>(encoded), length}, Colour::kBgr, bgr);
    } catch (const Error& error) {
      throw Error("the image given to detect_mat " + error.message());
    }
    return Detect(bgr, *found);
  });
}

int get_device_count() { return GpuCount(); }

int get_device_name(int gpu, char* name) {
  constexpr std::size_t kLongest = 255;
  if (gpu < 0 || gpu >= GpuCount()) return -1;
  name[OrExit([gpu] { return DescribeGpu(gpu).name; }).copy(name, kLongest)] = '\0';
  return 1;
}

bool built_with_cuda() { return BuiltWithCuda(); }

bool built_with_cudnn() { return FRAMEWORK_WITH_CUDNN != 0; }

bool built_with_opencv() { return true; }  // Wrappers ask this before they call detect_mat.
}
// NOLINTEND(readability-identifier-naming)

}  // namespace framework::darknet::c
