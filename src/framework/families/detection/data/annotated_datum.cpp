#include "framework/families/detection/data/annotated_datum.hpp"

#include <algorithm>
#include <cmath>

#include "caffe.pb.h"
#include "framework/error.hpp"
#include "framework/io/binary_proto.hpp"
#include "framework/io/database/datum.hpp"

namespace framework::detection {
namespace {

bool Parse(std::string_view bytes, google::protobuf::Message& message) {
  return std::ssize(bytes) <= kMaxProtoBytes && message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

caffe::AnnotatedDatum WrapDatum(std::string_view datum) {
  caffe::AnnotatedDatum message;
  if (!Parse(datum, *message.mutable_datum())) throw Error("is too large for a record; use --max_dim");
  return message;
}

}  // namespace

void DecodeAnnotatedDatum(std::string_view record, Colour colour, AnnotatedImage& annotated) {
  thread_local caffe::AnnotatedDatum message;
  thread_local std::string datum_bytes;
  thread_local DatumDecoder decoder;
  if (!Parse(record, message) || !message.has_datum()) {
    throw Error("is damaged, or is not an AnnotatedDatum; make the database with convert_annoset, or use a Data layer");
  }
  message.datum().SerializeToString(&datum_bytes);
  const DatumDecoder::Datum datum = decoder.Decode(datum_bytes, colour);
  CopyToImage(datum.image, annotated.image);
  annotated.label = datum.label;
  annotated.annotated = message.has_type();
  annotated.boxes.clear();
  for (const caffe::AnnotationGroup& group : message.annotation_group()) {
    for (const caffe::Annotation& annotation : group.annotation()) {
      const caffe::NormalizedBBox& box = annotation.bbox();
      if (!std::isfinite(box.xmin() + box.ymin() + box.xmax() + box.ymax())) {
        throw Error("has a box that is not finite; make the database again");
      }
      annotated.boxes.push_back({.label = group.group_label(),
                                 .box = {box.xmin(), box.ymin(), box.xmax(), box.ymax()},
                                 .difficult = box.difficult(),
                                 .instance = annotation.instance_id()});
    }
  }
}

std::string SerializeAnnotatedDatum(std::string_view datum, const std::vector<GroundTruth>& boxes) {
  caffe::AnnotatedDatum message = WrapDatum(datum);
  message.set_type(caffe::AnnotatedDatum::BBOX);
  auto& groups = *message.mutable_annotation_group();
  for (const GroundTruth& ground_truth : boxes) {
    const auto known =
        std::ranges::find_if(groups, [&](const auto& g) { return g.group_label() == ground_truth.label; });
    caffe::AnnotationGroup& group = known != groups.end() ? *known : *groups.Add();
    group.set_group_label(ground_truth.label);
    caffe::Annotation& annotation = *group.add_annotation();
    annotation.set_instance_id(group.annotation_size() - 1);
    caffe::NormalizedBBox& box = *annotation.mutable_bbox();
    box.set_xmin(ground_truth.box.x1);
    box.set_ymin(ground_truth.box.y1);
    box.set_xmax(ground_truth.box.x2);
    box.set_ymax(ground_truth.box.y2);
    box.set_difficult(ground_truth.difficult);
  }
  return message.SerializeAsString();
}

std::string SerializeUnannotatedDatum(std::string_view datum) { return WrapDatum(datum).SerializeAsString(); }

}  // namespace framework::detection
