// Checks the fields of one message of a prototxt, and reports an error at the line of the faulty field.
#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "framework/error.hpp"

namespace framework {

class FieldChecker {
 public:
  // `path` leads to the message from its layer, as in "transform_param.resize_param". It is empty for the layer.
  explicit FieldChecker(Origin origin, std::string path = "") : origin_(std::move(origin)), path_(std::move(path)) {}

  FieldChecker Inside(std::string_view field, int index = 0) const {
    return FieldChecker(origin_.Field(field, index), PathOf(field));
  }

  // Throws an error whose message is the field's path followed by `parts`.
  template <class... Parts>
  [[noreturn]] void Fail(std::string_view field, const Parts&... parts) const {
    throw Error(origin_.Field(field), Text(PathOf(field), parts...));
  }

  // Throws unless the value is finite, and from `low` to `high`.
  void Range(std::string_view field, float value, float low = -INFINITY, float high = INFINITY) const {
    if (std::isfinite(value) && value >= low && value <= high) return;
    if (std::isfinite(high)) Fail(field, " is ", value, "; use a number from ", low, " to ", high);
    Fail(field, " is ", value, "; use a finite number", std::isfinite(low) ? Text(", ", low, " or more") : "");
  }
  void Positive(std::string_view field, float value) const {
    if (!(std::isfinite(value) && value > 0)) Fail(field, " is ", value, "; use a finite number above 0");
  }

 private:
  std::string PathOf(std::string_view field) const { return Text(path_, path_.empty() ? "" : ".", field); }

  Origin origin_;
  std::string path_;
};

}  // namespace framework
