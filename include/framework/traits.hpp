// What a layer may tell the planner about itself. The defaults promise nothing, and are right for any layer.
#pragma once

#include <cstdint>
#include <limits>

namespace framework {

inline constexpr int kUnlimited = std::numeric_limits<int>::max();

// How many bottoms and tops a layer takes.
struct Arity {
  int min_bottoms = 0;
  int max_bottoms = kUnlimited;
  int min_tops = 0;
  int max_tops = kUnlimited;

  static constexpr Arity Exactly(int bottoms, int tops) { return {bottoms, bottoms, tops, tops}; }
};

// The values that the backward pass reads. The others may be overwritten or freed once the forward pass is done.
enum class Reads : std::uint8_t { kNothing, kBottom, kTop, kBoth };

// The element types that a layer takes on the GPU. Its bottoms and tops all get the same.
enum class Types : std::uint8_t {
  kFloat,
  kAny,      // Whatever the bottoms have.
  kCompute,  // The narrowest that the net's precision allows.
};

// The layouts that a layer takes, on either device. Its bottoms and tops all get the same.
enum class Layouts : std::uint8_t {
  kPlain,
  kAny,      // Whatever the bottoms have.
  kFastest,  // Channels-last for oneDNN, and when the precision lets tensor cores work.
};

// The bytes that a layer holds on the GPU, besides its blobs and parameters.
struct Footprint {
  std::int64_t fixed = 0;      // This part does not grow with the batch. Weights in another format are an example.
  std::int64_t per_batch = 0;  // This part grows with the batch, as the values that are saved for the backward pass do.
};

struct Traits {
  Types types = Types::kFloat;
  Layouts layouts = Layouts::kPlain;
  // `types` and `layouts` cover this many bottoms and tops. Later ones, such as boxes or indices, stay plain fp32.
  int formatted_bottoms = kUnlimited;
  int formatted_tops = kUnlimited;

  Reads backward_reads = Reads::kBoth;
  // If the backward pass reads bottoms, it reads only this many, counted from the first.
  int backward_bottoms = kUnlimited;
  // Both passes are right when top 0 and bottom 0 are one array.
  bool in_place = false;
  // Every top holds the elements of bottom 0, and the layer skips its copy when they share storage.
  bool tops_alias_bottom = false;

  // The tops' shapes follow from the bottoms' shapes, each pass writes its results in full, and on the GPU it only
  // queues work: it reads nothing back and changes no member. The net then calls Reshape only when a shape changes,
  // lends the blobs' memory to others while they are dead, and may replay the layer from a CUDA graph.
  bool replayable = false;
};

}  // namespace framework
