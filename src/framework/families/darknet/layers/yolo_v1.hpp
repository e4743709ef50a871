// Reads the layout of a YOLOv1 head, which its three layers and the readers of its top share.
#pragma once

#include <string>

#include "framework/families/darknet/layers/yolo_v1_kernels.hpp"
#include "framework/layer.hpp"

namespace framework::darknet::yolo {

// Throws if the layer's fields are out of range, or do not fit the head. `described` names that blob in errors.
CellLayout LayoutOfCells(const Layer& layer, const Blob& head, const std::string& described);

}  // namespace framework::darknet::yolo
