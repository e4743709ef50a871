#include "framework/compute/convolution/depthwise_tiles.hpp"
#include "framework/kit/gpu/loops.cuh"

namespace framework {

#define INSTANTIATE_WINDOW(T, N, side, stride)                                     \
  INSTANTIATE_KERNEL(Indices, FilterTiles<T, N, TileWindow<side, stride, true>>);  \
  INSTANTIATE_KERNEL(Indices, FilterTiles<T, N, TileWindow<side, stride, false>>); \
  INSTANTIATE_KERNEL(Indices, FilterGradientOfTiles<T, N, TileWindow<side, stride, true>>);
#define INSTANTIATE_WINDOWS(T, data_type, name, N) \
  INSTANTIATE_WINDOW(T, N, 3, 1)                   \
  INSTANTIATE_WINDOW(T, N, 3, 2)                   \
  INSTANTIATE_WINDOW(T, N, 5, 1)                   \
  INSTANTIATE_WINDOW(T, N, 5, 2)

FRAMEWORK_ELEMENT_TYPES(INSTANTIATE_WINDOWS, 2)
INSTANTIATE_WINDOWS(float, , , 1)

}  // namespace framework
