// Keeps the targets that one data layer serves with the inputs that another serves. The two have one seed, so it is
// enough that their settings agree.
#pragma once

#include "framework/data/transform.hpp"
#include "framework/kit/context.hpp"
#include "framework/layer.hpp"

namespace framework {

// Returns whether the first top's images are class numbers, which must not be interpolated.
inline bool HoldsMasks(const SourceUse& use) { return use.tops[0].is_classes && !use.tops[0].is_input; }

// Returns whether a mask has to be decoded to its stored numbers. A mean or a scale shows that pixel values are wanted.
bool DecodesClasses(const Layer& layer, const SourceUse& use);

// Throws unless a layer of targets goes through its items in the same order as its partner.
void RequireSameOrder(const Layer& layer, const SourceUse& use);

// Makes a layer's target images get the crops and the mirroring of their inputs. Throws if its settings rule that out.
void FollowPartner(const Layer& layer, const SourceUse& use, Transform& transform);

}  // namespace framework
