#include "framework/families/detection/data/annotated_source.hpp"

#include <glog/logging.h>

#include <algorithm>
#include <utility>

#include "framework/families/detection/data/distortion.hpp"
#include "framework/io/image/borders.hpp"

namespace framework::detection {

// A record once it is decoded and its window is chosen. The boxes are relative to that window.
struct AnnotatedSource::Example {
  AnnotatedImage content;
  Region window;

  ImageForm form() const { return {content.image.channels, window.height, window.width}; }
};

// A batch's records. The first is loaded already, since it gives the batch its shape.
struct AnnotatedSource::FetchedBatch {
  std::vector<AnnotatedRecord> records;
  Example first_example;
  ImageForm form;
};

AnnotatedSource::AnnotatedSource(AnnotatedRecords records, Transform transform, const caffe::LayerParameter& layer,
                                 const FieldChecker& check, std::uint64_t seed)
    : records_(std::move(records)),
      transform_(std::move(transform)),
      window_sampler_(layer, check),
      distortion_(layer.transform_param().distort_param()),
      canvas_colour_(layer.transform_param().mean_value().begin(), layer.transform_param().mean_value().end()),
      seed_(seed) {
  if (layer.transform_param().rgb()) std::ranges::reverse(canvas_colour_);
  CheckDistortion(distortion_, check.Inside("transform_param.distort_param"));
  const std::shared_ptr<const FetchedBatch> batch = Fetch(0, 1);
  first_form_ = batch->form;
  has_boxes_ = batch->first_example.content.annotated || layer.annotated_data_param().has_anno_type();
}

std::vector<Shape> AnnotatedSource::ShapesFor(const ImageForm& form) const {
  if (has_boxes_) return {form.shape()};
  return {form.shape(), {1, 1, 1}};
}

RawBatch AnnotatedSource::Read(std::int64_t first, std::int64_t count) {
  const std::shared_ptr<FetchedBatch> batch = Fetch(first, count);
  const auto boxes = std::make_shared<std::vector<std::vector<GroundTruth>>>(count);
  auto decode = [this, first, batch, boxes](std::int64_t index, std::span<float* const> tops) {
    thread_local Example later_example;
    Example& example = index == 0 ? batch->first_example : later_example;
    try {
      if (index > 0) Load(batch->records[index], first + index, example);
      Pack(example, first + index, batch->form, tops[0]);
    } catch (const Error& error) {
      throw batch->records[index].blame(error);
    }
    (*boxes)[index] = example.content.boxes;
    if (!has_boxes_) *tops[1] = static_cast<float>(example.content.label);
  };
  auto write_boxes = [boxes](std::int64_t items, Blob& top) {
    std::vector<GroundTruth> rows;
    for (int image = 0; image < items; ++image) {
      for (const GroundTruth& ground_truth : (*boxes)[image]) rows.emplace_back(ground_truth).image = image;
    }
    WriteGroundTruth(rows, top);
  };
  return {ShapesFor(batch->form), std::move(decode), transform_.PackingOf(batch->form), std::move(write_boxes)};
}

std::shared_ptr<AnnotatedSource::FetchedBatch> AnnotatedSource::Fetch(std::int64_t first, std::int64_t count) {
  auto batch = std::make_shared<FetchedBatch>();
  batch->records = records_.read(first, count);
  try {
    Load(batch->records[0], first, batch->first_example);
    batch->form = transform_.FormOf(batch->first_example.form());
  } catch (const Error& error) {
    throw batch->records[0].blame(error);
  }
  return batch;
}

void AnnotatedSource::Load(const AnnotatedRecord& record, std::int64_t position, Example& example) const {
  AnnotatedImage& content = example.content;
  record.decode(content);
  const bool dropped =
      std::erase_if(content.boxes, [](const GroundTruth& ground_truth) { return !ground_truth.box.has_area(); }) > 0;
  if (dropped && !warned_of_empty_box_.test_and_set()) {
    LOG(WARNING) << record.blame(Error("has a box without width or height; all such are dropped")).what();
  }
  RandomStream random(DeriveSeed(seed_, "framing"), position);
  example.window = window_sampler_.Choose({content.image.height, content.image.width}, random, content.boxes);
}

void AnnotatedSource::Pack(Example& example, std::int64_t position, const ImageForm& batch, float* item) const {
  thread_local Image cropped;
  RandomStream random(DeriveSeed(seed_, "distortion"), position);
  Distort(distortion_, random, example.content.image);
  CropWithFill(example.content.image, example.window, canvas_colour_, cropped);
  const Placement placement = transform_.Pack(ViewOf(cropped), position, batch, item);
  TransformBoxes({cropped.height, cropped.width}, placement, batch, example.content.boxes);
}

// Does to the boxes what the transform did to the image.
void AnnotatedSource::TransformBoxes(ImageSize cropped, const Placement& placement, const ImageForm& batch,
                                     std::vector<GroundTruth>& boxes) const {
  const std::optional<Resizing>& resizing = transform_.resizing();
  const Box within = resizing ? UnpaddedPart(*resizing, cropped) : kWholeImage;
  for (GroundTruth& ground_truth : boxes) {
    const Box box = Intersection(Scaled(ground_truth.box, within.width(), within.height()), kWholeImage);
    ground_truth.box = {within.x1 + box.x1, within.y1 + box.y1, within.x1 + box.x2, within.y1 + box.y2};
  }
  const Region crop{placement.top, placement.left, batch.height, batch.width};
  window_sampler_.Project(FractionsOf(crop, resizing ? resizing->ResultFor(cropped) : cropped), boxes);

  const std::optional<ImageSize> unit = resizing ? resizing->box_unit() : std::nullopt;
  const Box in_units = unit ? FractionsOf({.height = crop.height, .width = crop.width}, *unit) : kWholeImage;
  for (GroundTruth& ground_truth : boxes) {
    Box& box = ground_truth.box;
    if (placement.mirrored) box = {1 - box.x2, box.y1, 1 - box.x1, box.y2};
    box = Scaled(box, in_units.width(), in_units.height());
  }
}

}  // namespace framework::detection
