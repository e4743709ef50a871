#include "framework/kit/gpu/loops.cuh"
#include "framework/layers/shape/batch_reindex.hpp"
#include "framework/layers/shape/crop.hpp"
#include "framework/layers/shape/item_selection.hpp"
#include "framework/layers/shape/tile.hpp"

namespace framework {

INSTANTIATE_TYPED_KERNEL(Indices, RepeatBlocks);
INSTANTIATE_TYPED_KERNEL(Indices, AddRepeats);
INSTANTIATE_TYPED_KERNEL(Indices, CopyWindow);
INSTANTIATE_KERNEL(Indices, CheckRowIndices);
INSTANTIATE_KERNEL(Indices, GatherRows);
INSTANTIATE_KERNEL(Indices, ScatterRows);

}  // namespace framework
