#include "tools/cli/image_files.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>

#include "framework/error.hpp"
#include "framework/image.hpp"
#include "framework/io/files.hpp"
#include "framework/io/foreign_formats.hpp"
#include "framework/io/video.hpp"

namespace framework::tools {
namespace {

namespace fs = std::filesystem;

// An image in a format that cannot be read counts too, so that it gets an error instead of being passed over.
bool IsImage(const fs::path& file) {
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) return false;
  if (ImageFormatOfExtension(file.extension().string())) return true;
  std::string head;
  InputFile(file).Read(kHeadBytes, head);
  const std::optional<ForeignFormat> format = ForeignFormatOf(head);
  return format && format->kind == ForeignFormat::Kind::kImage;
}

fs::path DrawingOf(const fs::path& image, const fs::path& folder) {
  fs::path drawing = folder / image.filename();
  if (HasVideoExtension(image))
    return image.extension() == ".mp4" || image.extension() == ".avi" ? drawing : drawing += ".mp4";
  const std::optional<ImageFormat> format = ImageFormatOfExtension(image.extension().string());
  if (!format || !CanEncode(*format)) drawing += ".png";
  return drawing;
}

}  // namespace

std::vector<fs::path> FindImages(const std::vector<fs::path>& operands) {
  std::vector<fs::path> images;
  for (const fs::path& operand : operands) {
    if (std::error_code ignored; !fs::is_directory(operand, ignored)) {
      images.push_back(operand);
      continue;
    }
    std::set<fs::path> found;
    for (const fs::path& path : fs::directory_iterator(operand)) {
      const bool hidden = path.filename().string().starts_with('.');
      if (!hidden && IsImage(path)) found.insert(path);
    }
    if (found.empty()) throw Error(Origin(operand.string()), "this folder has no image");
    images.insert(images.end(), found.begin(), found.end());
  }
  return images;
}

std::vector<fs::path> PrepareDrawings(const std::vector<fs::path>& images, const fs::path& folder) {
  const auto real = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); };
  std::vector<fs::path> drawings;
  std::map<fs::path, fs::path> drawn_from;
  for (const fs::path& image : images) {
    const fs::path& drawing = drawings.emplace_back(DrawingOf(image, folder));
    const fs::path& first = drawn_from.try_emplace(real(drawing), image).first->second;
    if (real(first) == real(image)) continue;
    throw Error(Text("both ", first, " and ", image, " would be drawn as ", drawing,
                     "; run them apart, with a --draw folder for each"));
  }
  for (const fs::path& image : images) {
    if (drawn_from.contains(real(image))) throw Error(Text("--draw would overwrite ", image, "; name another folder"));
  }
  if (!drawings.empty()) PrepareOutputFolder(drawings.front());
  return drawings;
}

}  // namespace framework::tools
