// Keeps track of the layers whose parameters nobody has given, so that no result rests on a filler's values.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/net.hpp"

namespace framework {

class MissingWeights {
 public:
  // Call this once the layers are set up, and before their parameters are gathered.
  void Start(const std::vector<std::shared_ptr<Layer>>& layers);
  void NoteLoaded(const std::filesystem::path& file, const WeightsReport& report);
  void NoteShared(const Net& source);

  // Returns the layers in the net's order. One whose values have changed since weights were last loaded or shared has
  // been trained or set by the program, and is not among them.
  std::vector<const Layer*> layers() const;

  // Throws if any of these layers lacks weights, or if a file does not belong to the net.
  void Require(const std::vector<const Layer*>& needed) const;

 private:
  struct Entry {
    const Layer* layer;
    std::optional<std::uint32_t> checksum;
  };

  void NoteValues();

  std::vector<Entry> entries_;
  std::vector<std::string> files_;
  std::optional<Error> misfit_;
};

}  // namespace framework
