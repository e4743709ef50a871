#include "tools/cli/progress_bar.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <utility>

#include "framework/error.hpp"
#include "tools/cli/console.hpp"

namespace framework::tools {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(200);
constexpr std::int64_t kMaxBarWidth = 30;

// Formats a duration as in "1:05" or "2:01:05".
std::string Duration(std::int64_t seconds) {
  const auto two_digits = [](std::int64_t value) { return Text(std::setfill('0'), std::setw(2), value); };
  const std::int64_t minutes = seconds / 60;
  if (minutes < 60) return Text(minutes, ':', two_digits(seconds % 60));
  return Text(minutes / 60, ':', two_digits(minutes % 60), ':', two_digits(seconds % 60));
}

}  // namespace

ProgressBar::ProgressBar(std::string label, std::int64_t total, std::int64_t done)
    : label_(std::move(label)), total_(total), first_(done) {}

ProgressBar::~ProgressBar() { SetStatusLine(""); }

void ProgressBar::Update(std::int64_t done) {
  const Clock::time_point now = Clock::now();
  if (now < next_draw_ || done <= first_ || done > total_) return;
  next_draw_ = now + kRedrawInterval;
  const std::int64_t width = TerminalWidth() - 1;  // A line that wraps could not be erased.
  if (width <= 0) return;

  const double seconds_each = std::chrono::duration<double>(now - start_).count() / static_cast<double>(done - first_);
  const std::int64_t left = std::llround(seconds_each * static_cast<double>(total_ - done));
  const std::string head = label_ + " [";
  const std::string tail = Text("] ", 100 * done / total_, "% ", done, '/', total_, ", ", Duration(left), " left");
  const auto cells = std::clamp<std::int64_t>(width - std::ssize(head) - std::ssize(tail), 0, kMaxBarWidth);
  const std::int64_t filled = cells * done / total_;
  SetStatusLine(Text(head, std::string(filled, '#'), std::string(cells - filled, '-'), tail).substr(0, width));
}

}  // namespace framework::tools
