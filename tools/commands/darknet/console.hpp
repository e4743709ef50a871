// What Darknet's actions read from and print to the console. Users' scripts depend on the exact words.
#pragma once

#include <chrono>
#include <functional>
#include <iomanip>
#include <optional>
#include <string>

#include "framework/error.hpp"
#include "framework/image.hpp"

namespace framework::tools {

// Prints a number as C's "%W.Df" does.
inline std::string Fixed(double value, int decimals = 6, int width = 0) {
  return Text(std::fixed, std::setprecision(decimals), std::setw(width), value);
}

inline double Ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

using Clock = std::chrono::steady_clock;
inline double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Returns the line that says how long an image has taken.
inline std::string PredictedIn(const std::string& file, Clock::time_point start) {
  return Text(file, ": Predicted in ", Fixed(1000 * SecondsSince(start)), " milli-seconds.\n");
}

// Answers for the named image, or else prompts for one path after another until standard input ends. Each answer is
// flushed before the next prompt. An image that cannot be read is reported at once, and is an error only at the end.
void AnswerForImages(const std::optional<std::string>& named,
                     const std::function<void(const std::string& file, Image& image)>& answer);

}  // namespace framework::tools
