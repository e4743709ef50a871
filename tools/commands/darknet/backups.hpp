// The weights that training saves as PREFIX_TAG.weights. The tag is an iteration, "last", "best", "final" or "ema".
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "framework/io/run_files.hpp"
#include "framework/net.hpp"

namespace framework::tools {

// A new run moves all of an earlier run's files aside. One that goes on moves only those that it would replace.
class DarknetBackups {
 public:
  DarknetBackups(const std::filesystem::path& prefix, bool overwrite) : prefix_(prefix), run_(prefix, overwrite) {}

  std::filesystem::path FileOf(const std::string& tag) const { return Text(prefix_, '_', tag, ".weights"); }

  // The weights that a run starts from stay where they are, so that its command works a second time.
  void NoteStartingWeights(const std::filesystem::path& file) { starting_weights_ = file; }
  // Says that the run goes on from this file, which it may then replace if it is the one tagged "last".
  void NoteResumed(const std::filesystem::path& weights);
  bool is_resumed() const { return is_resumed_; }
  // Lets the run replace the file of this tag.
  void Adopt(const std::string& tag) { own_tags_.insert(tag); }

  void Save(const Net& net, const std::string& tag);

 private:
  std::filesystem::path prefix_;
  RunFiles run_;
  std::filesystem::path starting_weights_;
  bool is_resumed_ = false;
  std::set<std::string> own_tags_;
};

}  // namespace framework::tools
