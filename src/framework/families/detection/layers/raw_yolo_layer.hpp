// The base of MobileNet-YOLO's detection outputs, whose bottoms are raw heads. The top has rows of detections, in order
// of falling score, with the classes counted from 1. As in that fork, suppression ignores classes and treats the whole
// batch as image 0.
#pragma once

#include <string>
#include <vector>

#include "framework/box.hpp"
#include "framework/families/detection/ranking.hpp"
#include "framework/kit/portable_layer.hpp"

namespace framework::detection {

class RawYoloLayer : public PortableLayer {
 protected:
  // `message` is the name of the field that has the settings.
  RawYoloLayer(const char* message, int usual_anchors, bool takes_best_class)
      : message_(message), usual_anchors_(usual_anchors), takes_best_class_(takes_best_class) {}

  virtual const caffe::RawYoloParameter& fields() const = 0;
  // Returns the widths and heights of the anchors of every head in turn, in cells.
  virtual std::vector<float> Anchors(int heads) const = 0;

  int anchors_per_head() const {
    return fields().has_num_box() ? static_cast<int>(fields().num_box()) : usual_anchors_;
  }

 private:
  Arity arity() const final { return {.min_bottoms = 1, .min_tops = 1, .max_tops = 1}; }
  Traits traits() const final { return {.backward_reads = Reads::kNothing}; }
  bool HasGradient(int /*bottom*/) const final { return false; }
  void LayerSetUp(const Blobs& bottom, const Blobs& top) final;
  void Reshape(const Blobs& bottom, const Blobs& top) final;
  void Forward(Device device, const Blobs& bottom, const Blobs& top) final;

  std::int64_t classes() const { return fields().num_classes(); }

  std::string message_;
  int usual_anchors_;
  bool takes_best_class_;
  Array<float> anchors_;
  Array<Box> boxes_;
  Array<float> scores_;
  Ranking ranking_;
};

}  // namespace framework::detection
