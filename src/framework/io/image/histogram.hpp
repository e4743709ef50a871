// Histogram equalisation of an image's first channel.
#pragma once

#include "framework/image.hpp"

namespace framework {

void Equalize(Image& image);
// In a grid of tiles x tiles, between which it interpolates. No level counts for more than `clip_limit` times its
// even share. Zuiderveld, 1994 (CLAHE).
void EqualizeLocally(int tiles, int clip_limit, Image& image);

}  // namespace framework
