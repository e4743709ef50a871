// The records of SSD's databases: an image and its boxes, as an AnnotatedDatum message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/families/detection/detection.hpp"
#include "framework/image.hpp"

namespace framework::detection {

struct AnnotatedImage {
  Image image;
  int label = 0;           // Of the whole image.
  bool annotated = false;  // The record has a type, even if it has no box.
  std::vector<GroundTruth> boxes;
};

// `colour` applies to an encoded image. An error's message lacks its subject.
void DecodeAnnotatedDatum(std::string_view record, Colour colour, AnnotatedImage& annotated);

// `datum` is serialised already. Groups the boxes by class, in order of first appearance, and numbers them.
std::string SerializeAnnotatedDatum(std::string_view datum, const std::vector<GroundTruth>& boxes);
std::string SerializeUnannotatedDatum(std::string_view datum);

}  // namespace framework::detection
