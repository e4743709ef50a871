// What the host knows of the implicit GEMM's kernels: their tiles, and how to start them.
#pragma once

#include <array>

#include "framework/compute/convolution/implicit_gemm/filters.hpp"
#include "framework/compute/convolution/implicit_gemm/windows.hpp"
#include "framework/compute/epilogue_kernels.hpp"

namespace framework::implicit_gemm {

// The part of the product that one block computes. Its eight warps divide the rows, the columns and then the sum.
struct TileShape {
  int rows;
  int columns;
  int warps_down;
  int warps_across;
  int chunks;  // How much of the sum one stage of the pipeline holds.
  int blocks;  // How many blocks fit on a multiprocessor, in a 16-bit type.
};

// The last two are for problems with few pixels, where the length of a block's loop is what takes time.
inline constexpr std::array<TileShape, 5> kTiles{{{128, 128, 2, 4, 4, 2},
                                                  {128, 64, 4, 2, 4, 3},
                                                  {128, 32, 8, 1, 4, 4},
                                                  {64, 64, 2, 2, 8, 3},
                                                  {32, 32, 2, 1, 16, 3}}};

// Computes y = epilogue(windows of `source` x filters) with kTiles[tile]. The epilogue's `x` is not used.
template <class T>
void Multiply(int tile, const Windows& windows, const T* source, const T* filters,
              const ApplyEpilogue<T, Activation>& epilogue);

// Adds dy' x windows of `x` to the weights' plain fp32 gradient. The pixels are divided among enough blocks to fill the
// GPU `waves` times, and their sums are added up in a fixed order.
template <class T>
void AddFilterGradient(int waves, const Windows& windows, const FilterPacking& packing, const T* x, const T* dy,
                       float* gradient, Workspace& workspace);

}  // namespace framework::implicit_gemm
