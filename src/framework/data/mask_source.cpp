#include "framework/data/mask_source.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "framework/core/problems.hpp"
#include "framework/io/image/resize.hpp"

namespace framework {
namespace {

std::optional<int> ClassIn(std::string_view word) {
  int label = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), label);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(label) : std::nullopt;
}

}  // namespace

template <class Use>
auto MaskSource::Blaming(const ListedPair& pair, const Use& use) const {
  try {
    return use();
  } catch (const Error& error) {
    throw Error(Origin(options_.list.string(), pair.line),
                Text(error.file().empty() ? pair.image : error.file(), ": ", error.message()));
  }
}

MaskSource::MaskSource(Options options, Transform transform)
    : options_(std::move(options)),
      transform_(std::move(transform)),
      pairs_(ReadPairList(options_.list)),
      order_(std::ssize(pairs_), options_.order) {
  CheckLines();
  first_form_ = FormAt(0);
}

void MaskSource::CheckLines() const {
  Problems problems;
  for (const ListedPair& pair : pairs_) {
    const bool has_class = ClassIn(pair.second).has_value();
    const Origin origin(options_.list.string(), pair.line);
    if (has_masks() && (pair.second.empty() || has_class)) {
      problems.Add({origin, Text('"', pair.image, "\" is not followed by the path of its mask; add that")});
    } else if (options_.labels == Labels::kOneClass && !has_class) {
      problems.Add(
          {origin, Text('"', pair.image, "\" is not followed by a class number; for masks, set label_type: PIXEL")});
    }
  }
  problems.ThrowIfAny();
}

RawBatch MaskSource::Read(std::int64_t first, std::int64_t count) {
  const bool forms_vary = !transform_.crops() && (options_.size.height == 0 || !options_.scales.empty());
  const ImageForm form = forms_vary ? FormAt(first) : first_form_;
  std::vector<std::int64_t> entries(count);
  for (std::int64_t i = 0; i < count; ++i) entries[i] = order_.At(first + i);
  auto decode = [this, first, form, entries = std::move(entries)](std::int64_t index, std::span<float* const> tops) {
    thread_local Loaded loaded;
    const ListedPair& pair = pairs_[entries[index]];
    const Placement placement = Blaming(pair, [&] {
      Load(pair, first + index, loaded);
      return transform_.Pack(loaded.view, first + index, form, tops[0]);
    });
    WriteLabels(pair, loaded, placement, form, tops[1]);
    tops[2][0] = static_cast<float>(std::min(loaded.image.height, form.height));
    tops[2][1] = static_cast<float>(std::min(loaded.image.width, form.width));
  };
  return {ShapesOf(form), std::move(decode), transform_.PackingOf(form)};
}

void MaskSource::Load(const ListedPair& pair, std::int64_t position, Loaded& loaded) const {
  const bool has_classes = options_.labels == Labels::kClasses;
  const auto read = [&](const std::string& name, Colour colour, Image& image) {
    ReadImage(FindListedFile(options_.root_folder, name, options_.list), colour, image);
  };
  const auto resize = [&](ImageSize size) {
    ResizeInPlace(loaded.image, size.height, size.width);
    if (has_masks())
      ResizeInPlace(loaded.mask, size.height, size.width,
                    has_classes ? Interpolation::kNearest : Interpolation::kLinear);
  };
  read(pair.image, options_.colour, loaded.image);
  if (has_masks()) read(pair.second, has_classes ? Colour::kClasses : Colour::kGrey, loaded.mask);
  resize(options_.size);
  if (has_masks() && (loaded.mask.height != loaded.image.height || loaded.mask.width != loaded.image.width)) {
    throw Error(Text("is ", loaded.image.height, " x ", loaded.image.width, " pixels, but its mask ", pair.second,
                     " is ", loaded.mask.height, " x ", loaded.mask.width, "; give them one size"));
  }
  if (!options_.scales.empty()) {
    RandomStream random(DeriveSeed(options_.order.seed, "scale"), position);
    const double scale = options_.scales[random.Below(std::ssize(options_.scales))];
    const auto scaled = [scale](int side) { return static_cast<int>(std::clamp(side * scale, 1.0, 0x1p30)); };
    resize({scaled(loaded.image.height), scaled(loaded.image.width)});
  }
  loaded.view = ViewOf(loaded.image);
  if (options_.padding_label && transform_.crops()) Pad(loaded);
}

// The padding has to come to exactly 0, and a mean need not be a whole number, so the image becomes floats.
void MaskSource::Pad(Loaded& loaded) const {
  const Image& image = loaded.image;
  const Mean& mean = transform_.mean();
  const ImageForm form{image.channels, std::max(image.height, transform_.crop().height),
                       std::max(image.width, transform_.crop().width), true};
  transform_.FormOf(form);  // This checks that the mean fits.
  loaded.padded.resize(form.count());
  float* out = loaded.padded.data();
  for (int c = 0; c < form.channels; ++c) {
    for (int y = 0; y < form.height; ++y) {
      for (int x = 0; x < form.width; ++x) {
        const bool is_inside = y < image.height && x < image.width;
        *out++ = is_inside ? static_cast<float>(image.row(y)[x * image.channels + c]) : mean.At(c, y, x);
      }
    }
  }
  loaded.view = {.form = form, .values = loaded.padded.data(), .planar = true};
}

ImageForm MaskSource::FormAt(std::int64_t position) {
  const ListedPair& pair = pairs_[order_.At(position)];
  return Blaming(pair, [&] {
    Loaded loaded;
    Load(pair, position, loaded);
    return transform_.FormOf(loaded.view.form);
  });
}

void MaskSource::WriteLabels(const ListedPair& pair, const Loaded& loaded, const Placement& placement,
                             const ImageForm& form, float* out) const {
  const auto padding = static_cast<float>(options_.padding_label.value_or(0));
  const float everywhere = options_.labels == Labels::kOneClass ? static_cast<float>(*ClassIn(pair.second)) : padding;
  const auto label_at = [&](int row, int column) {
    if (row >= loaded.image.height || column >= loaded.image.width) return padding;
    if (!has_masks()) return everywhere;
    const auto value = static_cast<float>(loaded.mask.row(row)[column]);
    if (options_.labels == Labels::kFraction) return value / 255;
    return options_.labels == Labels::kBinary ? std::round(value / 255) : value;
  };
  const int step = options_.mask_divisor;
  const int width = form.width / step;
  for (int y = 0; y < form.height / step; ++y) {
    for (int x = 0; x < width; ++x) {
      *out++ = label_at(placement.top + y * step, placement.left + (placement.mirrored ? width - 1 - x : x) * step);
    }
  }
}

std::vector<Shape> MaskSource::ShapesOf(const ImageForm& form) const {
  return {form.shape(), {1, form.height / options_.mask_divisor, form.width / options_.mask_divisor}, {1, 1, 2}};
}

}  // namespace framework
