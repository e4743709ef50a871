// Reads the boxes that a net's heads have predicted, before any suppression.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "framework/box.hpp"
#include "framework/net.hpp"

namespace framework::darknet {

struct Candidate {
  const Layer* head = nullptr;
  detection::Box box;  // In fractions of the input.
  float objectness = 0;
  std::vector<float> scores;                          // One for each class.
  std::optional<std::array<float, 4>> uncertainties;  // A Gaussian head has these.
};

// Returns the candidates of one row of the last pass: head by head, then cell by cell. A Yolo head leaves out those
// whose objectness does not exceed the threshold.
std::vector<Candidate> ReadCandidates(const Net& net, std::int64_t image, float threshold);

}  // namespace framework::darknet
