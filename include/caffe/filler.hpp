// Gives blobs their initial values.
#pragma once

#include "caffe/blob.hpp"
#include "caffe/proto/caffe.pb.h"
#include "caffe/syncedmem.hpp"
#include "caffe/util/math_functions.hpp"

namespace caffe {

namespace detail {
void FillBlob(const FillerParameter& param, AnyBlob* blob);
}  // namespace detail

template <typename Dtype>
class Filler : detail::RequireFloat<Dtype> {
 public:
  explicit Filler(const FillerParameter& param) : filler_param_(param) {}
  virtual ~Filler() = default;
  virtual void Fill(Blob<Dtype>* blob) { detail::FillBlob(filler_param_, blob); }

 protected:
  FillerParameter filler_param_;
};

// The caller owns the filler.
template <typename Dtype>
Filler<Dtype>* GetFiller(const FillerParameter& param) {
  return new Filler<Dtype>(param);
}

#define CAFFE_FILLER(Name, type)                                                                               \
  template <typename Dtype>                                                                                    \
  struct Name : Filler<Dtype> {                                                                                \
    explicit Name(const FillerParameter& param) : Filler<Dtype>(param) { this->filler_param_.set_type(type); } \
  }
CAFFE_FILLER(ConstantFiller, "constant");
CAFFE_FILLER(UniformFiller, "uniform");
CAFFE_FILLER(GaussianFiller, "gaussian");
CAFFE_FILLER(PositiveUnitballFiller, "positive_unitball");
CAFFE_FILLER(XavierFiller, "xavier");
CAFFE_FILLER(MSRAFiller, "msra");
CAFFE_FILLER(BilinearFiller, "bilinear");
#undef CAFFE_FILLER

}  // namespace caffe
