#include "framework/gpu_options.hpp"

#include <cctype>
#include <charconv>
#include <cmath>
#include <mutex>
#include <string>

#include "framework/error.hpp"

namespace framework {
namespace {

std::mutex mutex;
GpuOptions current;

}  // namespace

GpuOptions CurrentGpuOptions() {
  const std::scoped_lock lock(mutex);
  return current;
}

void SetGpuOptions(const GpuOptions& options) {
  const std::scoped_lock lock(mutex);
  current = options;
}

std::size_t ParseByteSize(std::string_view text) {
  constexpr std::string_view kPrefixes = "kmgt";
  constexpr double kMost = 0x1p60;
  double number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  std::string unit;
  for (const unsigned char letter : text.substr(end - text.data())) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  if (number == 0 && unit.empty()) return 0;
  const std::size_t prefix = unit.empty() ? std::string_view::npos : kPrefixes.find(unit.front());
  if (prefix != std::string_view::npos && (unit.size() == 1 || unit.substr(1) == "b" || unit.substr(1) == "ib")) {
    const double bytes = std::ldexp(number, 10 * (static_cast<int>(prefix) + 1));
    if (bytes >= 0 && bytes < kMost) return static_cast<std::size_t>(bytes);
  }
  throw Error(Text('"', text, "\" is no amount of memory; write one like 4GB or 512MB"));
}

}  // namespace framework
