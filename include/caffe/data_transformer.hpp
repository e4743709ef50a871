// Applies a transform_param to images, as a data layer does.
#pragma once

#include <memory>
#include <vector>

#include "caffe/blob.hpp"
#include "caffe/common.hpp"
#include "caffe/proto/caffe.pb.h"

namespace caffe {

namespace detail {

class Transformer {
 public:
  Transformer(const TransformationParameter& param, Phase phase);
  virtual ~Transformer();

  void InitRand();  // Takes a new seed from Caffe's generator.

  // The images fill the blob from its first item on. It has to have their shape already.
  void Transform(const Datum& datum, Blob<float>* blob);
  void Transform(const vector<Datum>& datums, Blob<float>* blob);
  void Transform(const cv::Mat& image, Blob<float>* blob);
  void Transform(const vector<cv::Mat>& images, Blob<float>* blob);
  void Transform(Blob<float>* images, Blob<float>* blob);  // An empty blob is given its shape.

  vector<int> InferBlobShape(const Datum& datum);
  vector<int> InferBlobShape(const vector<Datum>& datums);
  vector<int> InferBlobShape(const cv::Mat& image);
  vector<int> InferBlobShape(const vector<cv::Mat>& images);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace detail

template <typename Dtype>
class DataTransformer : public detail::Transformer, detail::RequireFloat<Dtype> {
 public:
  using detail::Transformer::Transformer;
};

}  // namespace caffe
