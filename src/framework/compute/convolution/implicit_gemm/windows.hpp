// A convolution as a matrix product. The first factor has a row for each pixel of the result, which holds that pixel's
// window, tap after tap. That matrix is never stored: the kernels gather it from the channels-last source.
#pragma once

#include "framework/kit/divisor.hpp"
#include "framework/kit/portable.hpp"

namespace framework::implicit_gemm {

inline constexpr int kChunkBytes = 16;  // The kernels copy and multiply in chunks of this size.

// The positions that one launch computes along one axis, and the taps of their windows. Position j is the result's
// pixel result_first + j result_step. Its tap t multiplies the source's pixel source_first + j source_step + t tap_step
// by the filter's tap filter_first + t filter_step.
struct AxisWalk {
  Divisor positions{1};
  Divisor taps{1};
  int result_size = 1;
  int result_first = 0;
  int result_step = 1;
  int source_size = 1;
  int source_first = 0;
  int source_step = 1;
  int tap_step = 1;
  int filter_size = 1;
  int filter_first = 0;
  int filter_step = 1;
};

// A place in the source, or a distance between two. Offsets count elements, and wrap round outside the image.
struct Place {
  int row;
  int column;
  unsigned offset;
};

// One column of the gathered matrix.
struct Column {
  Place distance;     // From the start of a window.
  int filter_offset;  // From the start of a packed filter.
  int channels;       // How many channels the source has from here on. It is 0 or less in the padding.
};

// Every array has fewer than 2^31 elements.
struct Windows {
  AxisWalk rows;
  AxisWalk columns;
  int pixels = 0;  // The number of positions in the whole batch.
  int groups = 1;
  int depth = 0;            // The source's channels in each group.
  Divisor padded_depth{1};  // The same, rounded up to whole chunks.
  int length = 0;           // The taps of a window times the padded depth.
  int outputs = 0;          // The result's channels in each group.

  HOST_DEVICE int filter_length() const { return rows.filter_size * columns.filter_size * Narrow(padded_depth); }

  // Returns the start of a pixel's window. Past the last pixel, that is far outside the image.
  HOST_DEVICE Place WindowOf(int pixel, int group) const {
    constexpr int kFarAway = -(1 << 30);
    const Coordinates at = CoordinatesOf(pixel);
    const int row = rows.source_first + at.row * rows.source_step;
    const int column = columns.source_first + at.column * columns.source_step;
    const unsigned start = SourceOffset(static_cast<unsigned>(at.image) * rows.source_size + row, column);
    return {pixel < pixels ? row : kFarAway, column, start + group * depth};
  }

  HOST_DEVICE Column ColumnAt(int index) const {
    const int tap = padded_depth.Divide(index);
    const int channel = index - tap * Narrow(padded_depth);
    const int down = columns.taps.Divide(tap);
    const int across = tap - down * Narrow(columns.taps);
    const int row = down * rows.tap_step;
    const int column = across * columns.tap_step;
    const int filter_tap = (rows.filter_first + down * rows.filter_step) * columns.filter_size + columns.filter_first +
                           across * columns.filter_step;
    return {.distance = {row, column, SourceOffset(row, column) + channel},
            .filter_offset = filter_tap * Narrow(padded_depth) + channel,
            .channels = index < length ? depth - channel : 0};
  }

  // Returns how many channels a window has from that column on, which is none outside the image.
  HOST_DEVICE int ChannelsAt(const Place& window, const Column& column) const {
    const auto is_below = [](int value, int limit) {
      return static_cast<unsigned>(value) < static_cast<unsigned>(limit);
    };
    const bool is_inside = is_below(window.row + column.distance.row, rows.source_size) &&
                           is_below(window.column + column.distance.column, columns.source_size);
    return is_inside ? column.channels : 0;
  }

  // Returns the offset of a pixel's first channel in the result.
  HOST_DEVICE int ResultOffset(int pixel) const {
    if (rows.result_step * columns.result_step > 1) {
      const Coordinates at = CoordinatesOf(pixel);
      const int row = at.image * rows.result_size + rows.result_first + at.row * rows.result_step;
      pixel = row * columns.result_size + columns.result_first + at.column * columns.result_step;
    }
    return pixel * groups * outputs;
  }

 private:
  struct Coordinates {
    int image;
    int row;
    int column;
  };

  HOST_DEVICE static int Narrow(const Divisor& divisor) { return static_cast<int>(divisor.value()); }

  HOST_DEVICE Coordinates CoordinatesOf(int pixel) const {
    const int line = columns.positions.Divide(pixel);
    const int image = rows.positions.Divide(line);
    return {image, line - image * Narrow(rows.positions), pixel - line * Narrow(columns.positions)};
  }

  HOST_DEVICE unsigned SourceOffset(unsigned row, unsigned column) const {
    return (row * columns.source_size + column) * (groups * depth);
  }
};

}  // namespace framework::implicit_gemm
