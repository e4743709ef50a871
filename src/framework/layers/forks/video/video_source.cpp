#include "framework/layers/forks/video/video_source.hpp"

#include <charconv>
#include <optional>
#include <utility>

#include "framework/core/problems.hpp"
#include "framework/io/files.hpp"
#include "framework/io/image/resize.hpp"
#include "framework/io/image_list.hpp"
#include "framework/layers/forks/video/segment_crop.hpp"

namespace framework {
namespace {

// Removes a whole number from the end of a text, with the spaces before it.
std::optional<int> TakeNumber(std::string_view& text) {
  const std::size_t gap = text.find_last_of(" \t");
  if (gap == std::string_view::npos) return std::nullopt;
  int number = 0;
  const auto [end, error] = std::from_chars(text.data() + gap + 1, text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  text = text.substr(0, text.find_last_not_of(" \t", gap) + 1);
  return number;
}

}  // namespace

std::vector<VideoSource::Video> VideoSource::ReadVideos(const Options& options) {
  std::vector<Video> videos;
  Problems problems;
  for (const ListLine& line : ReadList(options.list)) {
    std::string_view text = line.text;
    const std::optional<int> label = TakeNumber(text);
    const std::optional<int> frames = TakeNumber(text);
    const Origin origin(options.list.string(), line.number);
    if (!label || !frames) {
      problems.Add({origin, "this line has to be a folder, its number of frames and a label, as in \"run_01 150 3\""});
    } else if (std::cmp_less(*frames, options.fields.new_length())) {
      problems.Add({origin, Text("the video has ", *frames, " frames, but new_length is ", options.fields.new_length(),
                                 "; remove it")});
    } else {
      videos.push_back({std::string(Unquote(text)), *frames, *label, line.number});
    }
  }
  problems.ThrowIfAny();
  if (videos.empty()) throw Error(Origin(options.list.string()), "is empty; list one video a line");
  return videos;
}

std::vector<std::string> VideoSource::DrawFrames(const Video& video, RandomStream& random) const {
  const caffe::VideoDataParameter& fields = options_.fields;
  const auto segments = static_cast<int>(fields.num_segments());
  const auto length = static_cast<int>(fields.new_length());
  const int duration = video.frames / segments;
  const int starts = duration - length + 1;
  std::vector<std::string> files;
  for (int segment = 0; segment < segments; ++segment) {
    const int start =
        starts < 1 ? 0
                   : segment * duration + (options_.is_training ? static_cast<int>(random.Below(starts)) : starts / 2);
    for (int frame = start + 1; frame <= start + length; ++frame) {
      for (const char direction : std::string_view(fields.modality() == caffe::VideoDataParameter::FLOW ? "xy" : "x")) {
        files.push_back(Text(video.folder, '/', options_.pattern.NameOf(frame, direction)));
      }
    }
  }
  return files;
}

template <class Use>
void VideoSource::WithFrames(const Video& video, std::int64_t position, const Use& use) const {
  const caffe::VideoDataParameter& fields = options_.fields;
  const bool is_grey = fields.grayscale() || fields.modality() == caffe::VideoDataParameter::FLOW;
  const bool crops_itself = options_.is_training && (options_.cropping.multi_scale() || options_.cropping.fix_crop());
  RandomStream random(DeriveSeed(options_.seed, "frames"), position);
  thread_local Image frame;
  thread_local Image cropped;
  thread_local std::vector<std::uint8_t> planes;
  planes.clear();
  ImageSize size;
  Region crop;
  ImageForm form;
  try {
    for (const std::string& file : DrawFrames(video, random)) {
      ReadImage(FindListedFile("", file, options_.list), is_grey ? Colour::kGrey : Colour::kBgr, frame);
      ResizeInPlace(frame, static_cast<int>(fields.new_height()), static_cast<int>(fields.new_width()));
      if (planes.empty()) {
        size = {frame.height, frame.width};
        if (crops_itself) crop = DrawSegmentCrop(options_.cropping, size, transform_.crop(), random);
      }
      if (frame.height != size.height || frame.width != size.width)
        throw Error(Origin(file), "differs in size from the frames before it");
      if (crops_itself) Resize(frame, crop, transform_.crop(), cropped);
      const ImageView view = ViewOf(crops_itself ? cropped : frame);
      form = {form.channels + view.form.channels, view.form.height, view.form.width};
      planes.resize(form.count());
      CopyAsPlanes(view, planes.data() + form.count() - view.form.count());
    }
    use(ImageView{.form = form, .values = planes.data(), .planar = true});
  } catch (const Error& error) {
    throw Error(Origin(options_.list.string(), video.line),
                Text(error.file().empty() ? video.folder : error.file(), ": ", error.message()));
  }
}

VideoSource::VideoSource(Options options, Transform transform)
    : options_(std::move(options)),
      transform_(std::move(transform)),
      videos_(ReadVideos(options_)),
      order_(std::ssize(videos_), {options_.fields.shuffle(), options_.fields.rand_skip(), options_.seed}) {
  WithFrames(videos_[order_.At(0)], 0, [&](const ImageView& view) { form_ = transform_.FormOf(view.form); });
}

RawBatch VideoSource::Read(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> entries(count);
  for (std::int64_t i = 0; i < count; ++i) entries[i] = order_.At(first + i);
  auto decode = [this, first, entries = std::move(entries)](std::int64_t index, std::span<float* const> tops) {
    const Video& video = videos_[entries[index]];
    WithFrames(video, first + index,
               [&](const ImageView& view) { transform_.Pack(view, first + index, form_, tops[0]); });
    *tops[1] = static_cast<float>(video.label);
  };
  return {item_shapes(), std::move(decode), transform_.PackingOf(form_)};
}

}  // namespace framework
