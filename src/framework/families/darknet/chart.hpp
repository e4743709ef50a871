// Draws a training run's loss and score against its iterations, as the image that Darknet calls chart.png.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "framework/image.hpp"

namespace framework::darknet {

class Chart {
 public:
  // It draws on an `earlier` chart of the same run, if there is one.
  Chart(std::int64_t iterations, float max_loss, std::optional<Image> earlier);

  void AddLoss(std::int64_t iteration, float loss);
  void AddScore(std::int64_t iteration, double score);  // The score is from 0 to 1.
  std::string EncodePng(const std::string& status) const;

 private:
  void DrawAxes();

  std::int64_t iterations_;
  float max_loss_;
  Image image_;
  std::optional<std::pair<std::int64_t, double>> last_score_;
  int last_caption_x_ = 0;
};

}  // namespace framework::darknet
