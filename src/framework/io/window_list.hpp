// Reads R-CNN's window files, which list images, each with its proposed windows and how well they overlap an object.
#pragma once

#include <filesystem>
#include <vector>

#include "framework/io/image_list.hpp"

namespace framework {

struct ListedWindow {
  int image = 0;  // An index into the list's images.
  int line = 0;
  int label = 0;
  float overlap = 0;
  int x1 = 0;  // The corners are in pixels, and both belong to the window.
  int y1 = 0;
  int x2 = 0;
  int y2 = 0;
};

struct WindowList {
  std::vector<ListedImage> images;
  std::vector<ListedWindow> windows;
  int channels = 0;  // The number of channels of the last image.
};

// For each image, the file has `# INDEX`, the path, the channels, height and width, and the number of windows. Each
// window follows as `label overlap x1 y1 x2 y2`.
WindowList ReadWindowList(const std::filesystem::path& file);

}  // namespace framework
