// How a user's mistake is reported: an exception that says where, what, and what to do about it.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace framework {

// Joins the parts as a stream would print them, except that a path gets no quotes.
template <class... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream out;
  [[maybe_unused]] const auto print = [&out]<class Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, std::filesystem::path>) {
      out << part.string();
    } else {
      out << part;
    }
  };
  (print(parts), ...);
  return std::move(out).str();
}

// Records where a message of a prototxt was written, and where each of its fields was. It is cheap to copy.
class Origin {
 public:
  Origin() = default;
  explicit Origin(std::string file, int line = 0);

  const std::string& file() const;    // The name is empty for a message that was built in memory.
  int line() const { return line_; }  // Lines count from 1, and 0 means unknown.

  // Returns the origin of a field such as "convolution_param.stride", or of the nearest enclosing message that has one.
  // `index` picks among the entries of the last field of the path.
  Origin Field(std::string_view path, int index = 0) const;

  // Returns the origins of one field's entries, in file order.
  std::vector<Origin> Entries(std::string_view field) const;
  void SetEntries(std::string field, std::vector<Origin> entries);

  // Returns the origin of another line of the same file, with no fields.
  Origin AtLine(int line) const;

 private:
  using Fields = std::map<std::string, std::vector<Origin>, std::less<>>;

  std::shared_ptr<const std::string> file_;
  int line_ = 0;
  std::shared_ptr<Fields> fields_;  // The map is copied on write.
};

// A mistake in a net, a file or a request. what() reads
//
//   net.prototxt:24: layer "conv1" (Convolution): convolution_param.stride is 0; use 1 or more
//
// A message starts in lower case, quotes the value at fault, and gives the remedy after a semicolon.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message);
  Error(const Origin& origin, const std::string& message);

  const char* what() const noexcept override { return details_->text.c_str(); }

  const std::string& file() const { return details_->file; }
  int line() const { return details_->line; }
  const std::string& layer() const { return details_->layer; }
  const std::string& message() const { return details_->message; }

  // Blames a layer, unless one is blamed already. A place in another file, such as a list, stays in the message.
  void BlameLayer(const Origin& origin, std::string_view name, std::string_view type);

 private:
  struct Details {
    std::string file;
    int line = 0;
    std::string layer;
    std::string message;
    std::string text;
    bool blames_layer = false;
  };

  std::shared_ptr<const Details> details_;  // These are shared, so that copying the exception cannot throw.
};

// Returns `; did you mean "X"?` for the candidate nearest to a misspelt word, or an empty string if none is near.
std::string DidYouMean(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace framework
