// WindowData serves windows that are cut from images and warped to one size, as R-CNN trains on them. A fixed fraction
// of each batch is foreground, and the rest is background with the label 0.
#include <glog/logging.h>

#include <utility>

#include "framework/data/window_source.hpp"
#include "framework/io/files.hpp"
#include "framework/layers/data/fields.hpp"
#include "framework/layers/data/prefetching_layer.hpp"

namespace framework {
namespace {

class WindowDataLayer final : public PrefetchingLayer {
  Arity arity() const override { return Arity::Exactly(0, 2); }

  Feed Open() override {
    const std::int64_t batch_size = BatchSizeField(*this, "window_data_param", settings().batch_size());
    RefuseMisplacedTransformFields(*this, settings());
    RefuseTransformFields(*this, {"distort_param", "expand_param", "emit_constraint", "resize_param", "noise_param",
                                  "crop_h", "crop_w", "rgb", "random_resized_crop", "color_jitter"});
    WindowSource::Options options = ReadOptions();
    WindowList list = ReadWindowList(options.list);
    CheckMean(options.mean, list.channels, options.size);
    WindowSource::Pools pools = SplitIntoPools(list.windows, batch_size, options.list);
    LOG(INFO) << "Found " << pools.foreground.size() << " foreground and " << pools.background.size()
              << " background windows in " << list.images.size() << " images";
    return {std::make_unique<WindowSource>(std::move(list.images), list.channels, std::move(pools), std::move(options)),
            batch_size};
  }

  WindowSource::Options ReadOptions() const {
    constexpr std::int64_t kLargestCrop = 1 << 15;
    const caffe::TransformationParameter& transform = param().transform_param();
    const std::int64_t size = transform.crop_size();
    if (size < 1 || size > kLargestCrop) {
      FailField("transform_param.crop_size", " is ", size, "; give the size that windows are warped to");
    }
    if (2 * std::int64_t{settings().context_pad()} >= size) {
      FailField("window_data_param.context_pad", " is ", settings().context_pad(), "; use less than half of ", size);
    }
    if (settings().crop_mode() != "warp" && settings().crop_mode() != "square") {
      FailField("window_data_param.crop_mode", " is \"", settings().crop_mode(), R"("; use "warp" or "square")");
    }
    return {.list = SourceField(*this, "window_data_param", settings().source(), "a window file"),
            .root_folder = ResolvePath(settings().root_folder(), origin().file()),
            .size = static_cast<int>(size),
            .context_pad = static_cast<int>(settings().context_pad()),
            .square = settings().crop_mode() == "square",
            .mirror = transform.mirror(),
            .mean = ReadMean(transform, origin().Field("transform_param")),
            .scale = transform.scale(),
            .seed = seed()};
  }

  void CheckMean(const Mean& mean, int channels, int size) const {
    if (mean.is_image() && (mean.channels != channels || mean.height < size || mean.width < size)) {
      FailField("transform_param.mean_file", " is ", ToString({mean.channels, mean.height, mean.width}), "; it needs ",
                channels, " channels of at least ", size, " x ", size);
    }
    if (mean.channels != 1 && mean.channels != channels) {
      FailField("transform_param.mean_value", " has ", mean.channels, " entries; give 1, or ", channels);
    }
    if (const auto count = std::ssize(mean.deviations); count != 1 && count != channels) {
      FailField("transform_param.std_value", " has ", count, " entries; give 1, or ", channels);
    }
  }

  WindowSource::Pools SplitIntoPools(const std::vector<ListedWindow>& windows, std::int64_t batch_size,
                                     const std::filesystem::path& file) const {
    const float fraction = settings().fg_fraction();
    if (!(fraction >= 0 && fraction <= 1)) FailField("window_data_param.fg_fraction", " is ", fraction, "; use 0 to 1");
    WindowSource::Pools pools{.foreground_count = static_cast<std::int64_t>(static_cast<float>(batch_size) * fraction)};
    for (const ListedWindow& window : windows) {
      if (window.overlap < settings().fg_threshold()) {
        if (window.overlap < settings().bg_threshold()) pools.background.push_back(window);
      } else if (window.label > 0) {
        pools.foreground.push_back(window);
      } else {
        throw Error(Origin(file.string(), window.line), Text("a foreground window has the label ", window.label,
                                                             "; use 1 or more, as 0 is the background"));
      }
    }
    if (pools.foreground.empty() && pools.foreground_count > 0) {
      FailField("window_data_param.fg_threshold", " is ", settings().fg_threshold(), ", and no window of ", file,
                " overlaps that much; lower it");
    }
    if (pools.background.empty() && pools.foreground_count < batch_size) {
      FailField("window_data_param.bg_threshold", " is ", settings().bg_threshold(), ", and no window of ", file,
                " is background; raise it, or set fg_fraction to 1");
    }
    return pools;
  }

  const caffe::WindowDataParameter& settings() const { return param().window_data_param(); }
};

REGISTER_LAYER("WindowData", WindowDataLayer);

}  // namespace
}  // namespace framework
