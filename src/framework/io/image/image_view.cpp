#include "framework/io/image/image_view.hpp"

#include <algorithm>

#include "framework/error.hpp"

namespace framework {

void CopyToImage(const ImageView& view, Image& image) {
  const auto [channels, height, width, floats] = view.form;
  if (floats || (channels != 1 && channels != 3 && channels != 4)) {
    throw Error(Text("is ", ToString(view.form.shape()), floats ? " floats" : " bytes",
                     ", but only images of bytes in 1, 3 or 4 channels can be resized or augmented"));
  }
  image.Reshape(channels, height, width);
  const auto* in = static_cast<const std::uint8_t*>(view.values);
  std::uint8_t* out = image.values.data();
  if (!view.planar) {
    std::copy_n(in, image.values.size(), out);
    return;
  }
  for (int c = 0; c < channels; ++c) {
    for (std::int64_t i = c; i < view.form.count(); i += channels) out[i] = *in++;
  }
}

}  // namespace framework
