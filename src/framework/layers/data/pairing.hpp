// Keeps the targets that one data layer serves with the inputs that another serves. The two have one seed, so it is
// enough that their settings agree.
#pragma once

#include <cstdint>

#include "framework/data/transform.hpp"
#include "framework/kit/context.hpp"
#include "framework/layer.hpp"

namespace framework {

// Returns whether the first top's images are class numbers, which must not be interpolated.
inline bool HoldsMasks(const SourceUse& use) { return use.tops[0].is_classes && !use.tops[0].is_input; }

// Returns whether a mask has to be decoded to its stored numbers. A scale, or a mean for each channel or pixel, shows
// that pixel values are wanted.
bool DecodesClasses(const Layer& layer, const SourceUse& use);

// What an opened data layer serves.
struct Served {
  std::int64_t items = 0;
  std::int64_t batch_size = 0;
  Shape first_top;  // The shape of one item.
  Shape uncropped;  // The first image's shape before it is cropped. It is empty if the layer takes no transform.
};

// Throws unless a layer of targets serves the counterparts of its partner's items, in their order and their place.
void RequirePairs(const Layer& layer, const SourceUse& use, const Served& targets, const Served& inputs);

// Returns whether two shapes have a height and a width, and the same ones.
bool HaveOneSize(const Shape& one, const Shape& other);

// Makes a layer's target images get the crops and the mirroring of their inputs. Throws if its settings rule that out.
void FollowPartner(const Layer& layer, const SourceUse& use, Transform& transform);

}  // namespace framework
