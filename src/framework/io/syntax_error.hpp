// Puts the errors of protobuf's text parser into plain words.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/stubs/common.h>

#include <string>

#include "framework/error.hpp"

namespace framework {

struct SyntaxError {
  int line = 0;  // The line and the column are counted from 0.
  int column = 0;
  std::string message;
};

// Keeps the first error: the later ones only follow from it.
class FirstSyntaxError final : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (error_.message.empty()) error_ = {line, column, std::string(message.data(), message.size())};
  }

  const SyntaxError& error() const { return error_; }

 private:
  SyntaxError error_;
};

// Returns the error to show to the user. `text` is the content of the file `name`, and `root` is its expected type.
Error Explain(const SyntaxError& error, const std::string& text, const std::string& name,
              const google::protobuf::Descriptor& root);

}  // namespace framework
