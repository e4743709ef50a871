// Turns images into Datums, matrices and a net's input.
#include <optional>

#include "caffe/data_transformer.hpp"
#include "caffe/util/io.hpp"
#include "framework/data/transform.hpp"
#include "framework/io/database/datum.hpp"
#include "framework/io/files.hpp"
#include "framework/io/image/opencv.hpp"
#include "framework/io/image/resize.hpp"

namespace caffe {
namespace {

using framework::Colour;
using framework::Error;
using framework::Image;
using framework::ImageView;
using framework::Text;

Colour ColourOf(bool is_color) { return is_color ? Colour::kBgr : Colour::kGrey; }

template <class Work>
bool LogsFailure(const string& what, const Work& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    LOG(ERROR) << (error.file().empty() ? what + ' ' : "") << error.what();
    return false;
  }
}

// `storage` gets the pixels, with no gaps between the rows.
ImageView ViewOf(const cv::Mat& image, cv::Mat& storage) {
  if (image.empty() || image.dims != 2 || (image.depth() != CV_8U && image.depth() != CV_32F)) {
    throw Error("an image is empty, or holds neither bytes nor floats; check that its file could be read");
  }
  storage = image.isContinuous() ? image : image.clone();
  return {{image.channels(), image.rows, image.cols, image.depth() == CV_32F}, storage.data};
}

void SetPixels(const ImageView& view, Datum* datum) {
  const std::optional<int> label = datum->has_label() ? std::optional(datum->label()) : std::nullopt;
  datum->ParseFromString(framework::SerializeDatum(view, label));
  datum->set_encoded(false);
}

cv::Mat Decoded(const Datum& datum, Colour colour) {
  if (!datum.encoded()) throw Error("the Datum is not encoded; read its data or float_data");
  Image image;
  return LogsFailure("A Datum", [&] { DecodeImage(datum.data(), colour, image); }) ? AsMat(image).clone() : cv::Mat();
}

bool DecodeInPlace(Datum* datum, Colour colour) {
  if (!datum->encoded()) return false;
  CVMatToDatum(Decoded(*datum, colour), datum);
  return true;
}

}  // namespace

bool ReadFileToDatum(const string& file, int label, Datum* datum) {
  return LogsFailure(
      file, [&] { datum->ParseFromString(framework::SerializeEncodedDatum(framework::ReadFile(file), label)); });
}

bool ReadImageToDatum(const string& file, int label, int height, int width, bool is_color, const string& encoding,
                      Datum* datum) {
  const std::optional<framework::ImageFormat> format = framework::ImageFormatOfExtension(encoding);
  if (!encoding.empty() && !(format && CanEncode(*format)))
    throw Error(Text("the encoding is \"", encoding, "\"; use jpg, png or bmp"));
  return LogsFailure(file, [&] {
    const string content = framework::ReadFile(file);
    Image image;
    DecodeImage(content, ColourOf(is_color), image);
    const bool resizes = height > 0 && width > 0;
    if (resizes) ResizeInPlace(image, height, width);
    const bool keeps_file = !resizes && format == framework::ImageFormatOfContent(content);
    datum->ParseFromString(
        format ? framework::SerializeEncodedDatum(keeps_file ? content : EncodeImage(image, *format), label)
               : framework::SerializeDatum(framework::ViewOf(image), label));
  });
}

cv::Mat ReadImageToCVMat(const string& file, int height, int width, bool is_color) {
  Image image;
  if (!LogsFailure(file, [&] { ReadImage(file, ColourOf(is_color), image); })) return {};
  if (height > 0 && width > 0) ResizeInPlace(image, height, width);
  return AsMat(image).clone();
}

cv::Mat ReadImageToCVMat(const string& file, bool is_color) { return ReadImageToCVMat(file, 0, 0, is_color); }
cv::Mat DecodeDatumToCVMat(const Datum& datum, bool is_color) { return Decoded(datum, ColourOf(is_color)); }
cv::Mat DecodeDatumToCVMatNative(const Datum& datum) { return Decoded(datum, Colour::kAsStored); }
bool DecodeDatum(Datum* datum, bool is_color) { return DecodeInPlace(datum, ColourOf(is_color)); }
bool DecodeDatumNative(Datum* datum) { return DecodeInPlace(datum, Colour::kAsStored); }

void CVMatToDatum(const cv::Mat& image, Datum* datum) {
  cv::Mat storage;
  SetPixels(ViewOf(image, storage), datum);
}

namespace detail {

class Transformer::State {
 public:
  State(const TransformationParameter& param, Phase phase) : param_(param), phase_(phase) { Reseed(); }

  void Reseed() { transform_.emplace(param_, framework::Origin(), phase_, caffe_rng_rand()); }

  // A view is valid until the next one is made.
  ImageView View(const cv::Mat& image) { return ViewOf(image, matrix_); }
  ImageView View(const Datum& datum) {
    record_ = datum.SerializeAsString();
    const Colour colour = param_.force_color() ? Colour::kBgr : param_.force_gray() ? Colour::kGrey : Colour::kAsStored;
    return AboutAnImage([&] { return decoder_.Decode(record_, colour).image; });
  }

  vector<int> ShapeOf(std::size_t count, const ImageView& view) const {
    const framework::ImageForm form = AboutAnImage([&] { return transform_->FormOf(view.form); });
    return {static_cast<int>(count), form.channels, form.height, form.width};
  }

  void Write(const ImageView& view, int item, Blob<float>& blob) {
    const vector<int> shape = ShapeOf(blob.num(), view);
    if (item >= blob.num() || shape != vector<int>{blob.num(), blob.channels(), blob.height(), blob.width()}) {
      throw Error(Text("image ", item, " becomes ", shape[1], " x ", shape[2], " x ", shape[3],
                       ", which does not fit a blob of ", blob.shape_string(),
                       "; reshape that to InferBlobShape's result"));
    }
    const framework::ImageForm form = transform_->FormOf(view.form);
    const framework::Packing packing = transform_->PackingOf(form);
    words_.resize(packing.item_words);
    AboutAnImage([&] { return transform_->Pack(view, position_++, form, words_.data()); });
    packing.unpack(framework::Device::kCpu, words_.data(), 1, blob.mutable_cpu_data() + blob.offset(item));
  }

  template <class Item>
  vector<int> ShapeOfAll(const vector<Item>& items) {
    if (items.empty()) throw Error("there is no image to transform");
    return ShapeOf(items.size(), View(items.front()));
  }

  template <class Item>
  void WriteAll(const vector<Item>& items, Blob<float>& blob) {
    for (int i = 0; i < std::ssize(items); ++i) Write(View(items[i]), i, blob);
  }

 private:
  // The library's messages about an image leave their subject to the caller.
  template <class Work>
  static std::invoke_result_t<Work> AboutAnImage(const Work& work) {
    try {
      return work();
    } catch (const Error& error) {
      throw Error(Text("an image ", error.message()));
    }
  }

  TransformationParameter param_;
  Phase phase_;
  std::optional<framework::Transform> transform_;
  std::int64_t position_ = 0;
  framework::DatumDecoder decoder_;
  string record_;
  cv::Mat matrix_;
  vector<float> words_;
};

Transformer::Transformer(const TransformationParameter& param, Phase phase)
    : state_(std::make_unique<State>(param, phase)) {}
Transformer::~Transformer() = default;

void Transformer::InitRand() { state_->Reseed(); }
void Transformer::Transform(const Datum& datum, Blob<float>* blob) { state_->Write(state_->View(datum), 0, *blob); }
void Transformer::Transform(const cv::Mat& image, Blob<float>* blob) { state_->Write(state_->View(image), 0, *blob); }
void Transformer::Transform(const vector<Datum>& datums, Blob<float>* blob) { state_->WriteAll(datums, *blob); }
void Transformer::Transform(const vector<cv::Mat>& images, Blob<float>* blob) { state_->WriteAll(images, *blob); }

void Transformer::Transform(Blob<float>* images, Blob<float>* blob) {
  ImageView view{.form = {images->channels(), images->height(), images->width(), /*floats=*/true}, .planar = true};
  if (blob->count() == 0) blob->Reshape(state_->ShapeOf(images->num(), view));
  for (int i = 0; i < images->num(); ++i) {
    view.values = images->cpu_data() + images->offset(i);
    state_->Write(view, i, *blob);
  }
}

vector<int> Transformer::InferBlobShape(const Datum& datum) { return state_->ShapeOf(1, state_->View(datum)); }
vector<int> Transformer::InferBlobShape(const cv::Mat& image) { return state_->ShapeOf(1, state_->View(image)); }
vector<int> Transformer::InferBlobShape(const vector<Datum>& datums) { return state_->ShapeOfAll(datums); }
vector<int> Transformer::InferBlobShape(const vector<cv::Mat>& images) { return state_->ShapeOfAll(images); }

}  // namespace detail

}  // namespace caffe
