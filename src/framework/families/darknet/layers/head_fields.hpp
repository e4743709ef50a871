// Reads and checks the anchors and classes that all the layers of a Region or Yolo head have, and prepares them for
// kernels.
#pragma once

#include <string>

#include "framework/families/darknet/layers/head.hpp"
#include "framework/kit/array.hpp"
#include "framework/layer.hpp"

namespace framework::darknet::yolo {

class HeadFields {
 public:
  void ReadRegion(const Layer& layer);
  void ReadYolo(const Layer& layer);

  // Fit checks the head's shape and takes its sizes. The anchors of a Yolo head are in pixels, so its boxes also need
  // FitInput, with the net's input. `described` names the blob in errors.
  void Fit(const Layer& layer, const Blob& head, const std::string& described);
  void FitInput(const Layer& layer, const Blob& input, const std::string& described);

  const Grid& grid() const { return grid_; }
  int anchors() const { return static_cast<int>(anchors_.size()); }
  BoxCoding CodingOn(Device device) const {
    return {anchors_.Read(device), anchor_of_slot_.Read(device), unit_, squares_sizes_, corner_};
  }

 private:
  template <class Fields>
  void Read(const Layer& layer, const Fields& fields, const std::vector<std::uint32_t>& mask);

  std::string message_;
  Grid grid_;
  Array<Size> anchors_;
  Array<int> anchor_of_slot_;
  Size unit_{};
  bool squares_sizes_ = false;
  float corner_ = 0;
};

}  // namespace framework::darknet::yolo
