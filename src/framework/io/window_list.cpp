#include "framework/io/window_list.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "framework/error.hpp"
#include "framework/io/files.hpp"

namespace framework {
namespace {

// Reads a text word by word, wherever its lines break.
class Words {
 public:
  explicit Words(const std::filesystem::path& file) : file_(file), text_(ReadText(file, "a window file")) {}

  bool AtEnd() {
    for (; at_ < text_.size() && kSpaces.find(text_[at_]) != std::string_view::npos; ++at_) line_ += text_[at_] == '\n';
    return at_ == text_.size();
  }

  // Returns the next word, which ends at any of `stops`. With "\n", that is the rest of the line.
  std::string_view Take(std::string_view expected, std::string_view stops = kSpaces) {
    if (AtEnd()) Fail("the file ends where ", expected, " should be; copy or write it again");
    const std::size_t start = at_;
    at_ = std::min(text_.find_first_of(stops, at_), text_.size());
    const std::string_view word = std::string_view(text_).substr(start, at_ - start);
    return word.substr(0, word.find_last_not_of(kSpaces) + 1);
  }

  template <class Number>
  Number TakeNumber(std::string_view expected) {
    constexpr double kMaxNumber = 1 << 24;
    const std::string_view word = Take(expected);
    double number = NAN;
    if (std::from_chars(word.data(), word.data() + word.size(), number).ptr != word.data() + word.size() ||
        !(std::abs(number) <= kMaxNumber)) {
      Fail('"', word, "\" stands where ", expected, " should be; use a number up to 2^24");
    }
    return static_cast<Number>(number);
  }

  int line() const { return line_; }

  template <class... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    throw Error(Origin(file_.string(), line_), Text(parts...));
  }

 private:
  static constexpr std::string_view kSpaces = " \t\n";

  std::filesystem::path file_;
  std::string text_;
  std::size_t at_ = 0;
  int line_ = 1;
};

ListedWindow TakeWindow(Words& words, int image) {
  ListedWindow window{.image = image, .label = words.TakeNumber<int>("a window's label")};
  window.line = words.line();
  window.overlap = words.TakeNumber<float>("a window's overlap");
  for (int* corner : {&window.x1, &window.y1, &window.x2, &window.y2}) *corner = words.TakeNumber<int>("a coordinate");
  return window;
}

}  // namespace

WindowList ReadWindowList(const std::filesystem::path& file) {
  WindowList list;
  for (Words words(file); !words.AtEnd();) {
    const std::string_view mark = words.Take("\"#\"");
    if (!mark.starts_with('#')) words.Fail('"', mark, R"(" stands where "# INDEX" should start the next image)");
    if (mark == "#") words.TakeNumber<int>("the image's index");
    const std::string_view name = words.Take("an image's path", "\n");
    list.images.push_back({.name = std::string(Unquote(name)), .line = words.line()});
    list.channels = words.TakeNumber<int>("the number of channels");
    if (list.channels != 1 && list.channels != 3) words.Fail("the image has ", list.channels, " channels; use 1 or 3");
    words.TakeNumber<int>("the image's height");
    words.TakeNumber<int>("the image's width");
    for (int left = words.TakeNumber<int>("the number of windows"); left > 0; --left) {
      list.windows.push_back(TakeWindow(words, static_cast<int>(list.images.size()) - 1));
    }
  }
  if (list.windows.empty()) throw Error(Origin(file.string()), "lists no windows; write the file again");
  return list;
}

}  // namespace framework
