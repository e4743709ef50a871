// In a plugin, a failed CHECK or a LOG(FATAL) throws in place of aborting. The net then reports it with the layer's
// name and line, and Python gets an exception.
#pragma once

#include <glog/logging.h>

#include <sstream>
#include <string>

namespace caffe {
namespace detail {
[[noreturn]] void Fail(const std::string& message);
}  // namespace detail
}  // namespace caffe

// glog's macros create an object of this name.
#define LogMessageFatal ThrowingMessage

namespace google {

class ThrowingMessage {
 public:
  ThrowingMessage(const char* file, int line) : file_(file), line_(line) {}
  template <typename Comparison>
  ThrowingMessage(const char* file, int line, const Comparison& failed) : ThrowingMessage(file, line) {
    text_ << "Check failed: " << *failed.str_ << ' ';
  }
  ~ThrowingMessage() noexcept(false) {
    caffe::detail::Fail(text_.str() + " (" + file_.substr(file_.rfind('/') + 1) + ':' + std::to_string(line_) + ')');
  }

  std::ostream& stream() { return text_; }

 private:
  std::string file_;
  int line_;
  std::ostringstream text_;
};

}  // namespace google
