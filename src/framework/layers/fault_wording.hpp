// For layers whose guarded values have no one range that a standard message could quote.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace framework {

// A second base class for such a layer.
class FaultWording {
 public:
  static constexpr int kUnknownPosition = 0xFFFF;  // Stands for this position and all later ones.

  virtual ~FaultWording() = default;

  // The message for a value that the guard `what` refused at `position`, or nothing for the standard one.
  virtual std::optional<std::string> WordFault(std::string_view what, const std::string& value, int position) const = 0;
};

}  // namespace framework
