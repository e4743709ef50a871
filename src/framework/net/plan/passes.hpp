// The passes that improve a plan. Each has a file of its own.
#pragma once

#include <span>

#include "framework/net/plan/plan.hpp"

namespace framework {

using Pass = void (*)(Plan& plan);

// Returns the passes below and the families' passes, in the order in which they run. It is defined in catalog/.
std::span<const Pass> Passes();

// Chooses each value's type and layout, and inserts the conversions that this calls for.
void ChooseFormats(Plan& plan);
// In bf16 training, makes one step of a pointwise convolution that adds channels, the normalisation after it, and all
// that FuseBatchNorms would add to that.
void FuseWidenings(Plan& plan);

// Makes one step of a convolution and the activation after it. Without a backward pass, a normalisation, an affine map
// and a sum between the two join in, or on the GPU a sum after them.
void FuseConvolutions(Plan& plan);
// Makes one step of a normalisation and the affine map, sum, activation, pooling and split after it.
void FuseBatchNorms(Plan& plan);
// Makes one step of a shuffle of channels-last blobs, the join before it and the cut after it.
void FuseShuffles(Plan& plan);

// Lets values use one buffer: the tops of a split, and what a layer can safely overwrite in place.
void AliasValues(Plan& plan);
// Marks the steps with so many tops that these should share one allocation, which PackSideBySide then gives them.
void MarkManyTops(Plan& plan);
void PackSideBySide(const Blobs& blobs);

// Lets buffers that are never alive together use the same memory. It comes last, once the blobs have their buffers.
void ShareMemory(Plan& plan);

}  // namespace framework
