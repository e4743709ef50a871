// R-CNN's window files: pictures, each with its proposed windows and how well they overlap an object.
#pragma once

#include <filesystem>
#include <vector>

#include "framework/io/picture_list.hpp"

namespace framework {

struct ListedWindow {
  int picture = 0;  // An index into the list's pictures.
  int line = 0;
  int label = 0;
  float overlap = 0;
  int x1 = 0;  // Pixels, both ends included.
  int y1 = 0;
  int x2 = 0;
  int y2 = 0;
};

struct WindowList {
  std::vector<ListedPicture> pictures;
  std::vector<ListedWindow> windows;
  int channels = 0;  // Of the last picture.
};

// For each picture: `# INDEX`, the path, channels, height, width, the number of windows, and for each of those
// `label overlap x1 y1 x2 y2`.
WindowList ReadWindowList(const std::filesystem::path& file);

}  // namespace framework
