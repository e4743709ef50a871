// Reads and writes AnnotatedDatum messages, the records of SSD's databases. Each holds an image and its boxes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/families/detection/detection.hpp"
#include "framework/image.hpp"

namespace framework::detection {

struct AnnotatedImage {
  Image image;
  int label = 0;           // The label of the whole image.
  bool annotated = false;  // Whether the record has an annotation type, even if it has no box.
  std::vector<GroundTruth> boxes;
};

// `colour` applies only to an encoded image. An error does not name the record; Database::Blame adds that.
void DecodeAnnotatedDatum(std::string_view record, Colour colour, AnnotatedImage& annotated);

// `datum` is serialised already. Groups the boxes by class, in order of first appearance, and numbers them.
std::string SerializeAnnotatedDatum(std::string_view datum, const std::vector<GroundTruth>& boxes);
std::string SerializeUnannotatedDatum(std::string_view datum);

}  // namespace framework::detection
