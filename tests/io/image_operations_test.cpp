// What the wrappers around OpenCV add to it. conformance/filters and conformance/pictures cover the pixels.
#include "framework/io/image/borders.hpp"
#include "framework/io/image/resize.hpp"
#include "tests/support/errors.hpp"

namespace framework::test {
namespace {

using testing::ElementsAre;

TEST(ImageOperations, ACropIsFilledWhereItLeavesTheImage) {
  const Image grey{1, 2, 2, {1, 2, 3, 4}};
  const std::array colour = {9.F};
  Image crop;
  CropWithFill(grey, {.top = 1, .left = -1, .height = 2, .width = 3}, colour, crop);
  EXPECT_THAT(crop.values, ElementsAre(9, 3, 4, 9, 9, 9));
  CropWithFill(grey, {.top = 5, .left = 5, .height = 1, .width = 2}, {}, crop);
  EXPECT_THAT(crop.values, ElementsAre(0, 0));
}

TEST(ImageOperations, OddPaddingGoesAfterTheImage) {
  const std::array colour = {-5.F, 7.6F, 300.F};
  Image padded;
  Pad({3, 1, 1, {1, 2, 3}}, {.height = 1, .width = 2}, Border::kConstant, colour, padded);
  EXPECT_THAT(padded.values, ElementsAre(1, 2, 3, 0, 8, 255));
}

TEST(ImageOperations, AFailureInOpenCvIsAnError) {
  const Image grey{1, 2, 2, {1, 2, 3, 4}};
  Image resized;
  EXPECT_THAT(ErrorOf([&] { Resize(grey, {.height = 3, .width = 3}, {1, 1}, resized); }), Mentions({"OpenCV"}));
}

}  // namespace
}  // namespace framework::test
