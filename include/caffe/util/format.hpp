// Formats the keys of databases.
#pragma once

#include <iomanip>
#include <sstream>
#include <string>

namespace caffe {

inline std::string format_int(int value, int digits = 0) {
  std::ostringstream text;
  text << std::setfill('0') << std::setw(digits) << value;
  return text.str();
}

}  // namespace caffe
