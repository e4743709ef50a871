// Collects the mistakes in a user's files, so that one run reports them all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "framework/error.hpp"

namespace framework {

class Problems {
 public:
  void Add(Error error) {
    if (!is_full()) listed_.push_back(std::move(error));
    ++count_;
  }

  // Runs a check, and notes its error if it throws one.
  template <class Check>
  void Try(const Check& check) {
    try {
      check();
    } catch (const Error& error) {
      Add(error);
    }
  }

  bool empty() const { return count_ == 0; }
  bool is_full() const { return listed_.size() == kMaxListed; }  // Further problems are only counted.

  // Throws one error, with a line for each problem.
  void ThrowIfAny() const {
    if (empty()) return;
    if (count_ == 1) throw Error(listed_.front());
    std::string text = Text("there are ", is_full() ? "at least " : "", count_, " problems:");
    for (const Error& error : listed_) text += Text("\n  ", error.what());
    throw Error(text);
  }

 private:
  static constexpr std::size_t kMaxListed = 20;

  std::vector<Error> listed_;
  std::int64_t count_ = 0;
};

}  // namespace framework
