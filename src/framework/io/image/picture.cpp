#include "framework/io/image/picture.hpp"

#include <algorithm>

#include "framework/error.hpp"

namespace framework {

void CopyToImage(const Picture& picture, Image& image) {
  const auto [channels, height, width, floats] = picture.form;
  if (floats || (channels != 1 && channels != 3 && channels != 4)) {
    throw Error(Text("is ", ToString(picture.form.shape()), floats ? " floats" : " bytes",
                     ", but only pictures of bytes in 1, 3 or 4 channels can be resized or augmented"));
  }
  image.Reshape(channels, height, width);
  const auto* in = static_cast<const std::uint8_t*>(picture.values);
  std::uint8_t* out = image.values.data();
  if (!picture.planar) {
    std::copy_n(in, image.values.size(), out);
    return;
  }
  for (int c = 0; c < channels; ++c) {
    for (std::int64_t i = c; i < picture.form.count(); i += channels) out[i] = *in++;
  }
}

}  // namespace framework
