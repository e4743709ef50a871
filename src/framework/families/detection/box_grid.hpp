// Finds the boxes that may overlap a given one, without looking at all of them. It works on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "framework/box.hpp"

namespace framework::detection {

// There is a grid for each power of two. A box is filed by its centre, in the finest grid whose cells are larger than
// it.
class BoxGrid {
 public:
  // A box without area overlaps nothing, and is left out.
  void Add(const Box& box, int id) {
    if (!box.has_area()) return;
    if (!IsOrdinary(box)) return unusual_.push_back(id);
    const int exponent = std::ilogb(std::max(box.width(), box.height())) + 1;
    Level& level = levels_[exponent];
    level.all.push_back(id);
    level.cells[Key(Cell(box.centre_x(), exponent), Cell(box.centre_y(), exponent))].push_back(id);
  }

  // Calls `visit` with the id of each box whose IoU with this one may exceed `min_iou`, until it returns false.
  template <class Visit>
  void ForEachNear(const Box& box, float min_iou, const Visit& visit) const {
    if (!box.has_area() || !std::ranges::all_of(unusual_, visit)) return;
    const double side = std::max(box.width(), box.height());
    for (const auto& [exponent, level] : levels_) {
      // The IoU of two boxes is at most the ratio of their longer sides. The margins allow for rounding.
      const double cell = std::ldexp(1.0, exponent);
      if (IsOrdinary(box) && (1.01 * cell < min_iou * side || 2.02 * side < min_iou * cell)) continue;
      if (!VisitLevel(level, exponent, box, visit)) return;
    }
  }

 private:
  struct Level {
    std::vector<int> all;
    std::unordered_map<std::uint64_t, std::vector<int>> cells;
  };

  // Others are so large, or so far out for their size, that their cells could not be numbered.
  static bool IsOrdinary(const Box& box) {
    const float reach = std::max({std::abs(box.x1), std::abs(box.y1), std::abs(box.x2), std::abs(box.y2)});
    return reach < 0x1p60F && reach < 0x1p16F * std::max(box.width(), box.height());
  }
  static double Cell(double coordinate, int exponent) { return std::floor(std::ldexp(coordinate, -exponent)); }
  static std::uint64_t Key(double column, double row) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(column) * (std::int64_t{1} << 32) +
                                      static_cast<std::int64_t>(row));
  }

  template <class Visit>
  static bool VisitLevel(const Level& level, int exponent, const Box& box, const Visit& visit) {
    constexpr double kLastCell = 0x1p17;
    const double reach = std::ldexp(0.51, exponent);  // A filed box extends at most half a cell from its centre.
    const double left = std::max(Cell(box.x1 - reach, exponent), -kLastCell);
    const double top = std::max(Cell(box.y1 - reach, exponent), -kLastCell);
    const double columns = std::min(Cell(box.x2 + reach, exponent), kLastCell) - left + 1;
    const double rows = std::min(Cell(box.y2 + reach, exponent), kLastCell) - top + 1;
    if (columns < 1 || rows < 1) return true;
    if (columns * rows > static_cast<double>(level.all.size())) return std::ranges::all_of(level.all, visit);
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const auto cell = level.cells.find(Key(left + column, top + row));
        if (cell != level.cells.end() && !std::ranges::all_of(cell->second, visit)) return false;
      }
    }
    return true;
  }

  std::map<int, Level> levels_;
  std::vector<int> unusual_;
};

}  // namespace framework::detection
