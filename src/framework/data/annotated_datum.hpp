// The records of SSD's databases: a picture and its boxes, as an AnnotatedDatum message.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/detection/detection.hpp"
#include "framework/io/image/image.hpp"

namespace framework {

struct AnnotatedPicture {
  Image image;
  int label = 0;           // Of the whole picture.
  bool annotated = false;  // The record has a type, even if it has no box.
  std::vector<TrueBox> boxes;
};

// `colour` applies to an encoded picture. An error's message lacks its subject.
void DecodeAnnotatedDatum(std::string_view record, Colour colour, AnnotatedPicture& picture);

// `datum` is serialised already. Groups the boxes by class, in order of first appearance, and numbers them.
std::string SerializeAnnotatedDatum(std::string_view datum, const std::vector<TrueBox>& boxes);
std::string SerializeUnannotatedDatum(std::string_view datum);

}  // namespace framework
