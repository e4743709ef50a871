// What kernels written for Caffe expect beside CUDA's own functions.
#pragma once

#include "caffe/common.hpp"

namespace caffe {

template <typename Dtype>
__device__ Dtype caffe_gpu_atomic_add(Dtype term, Dtype* sum) {
  return atomicAdd(sum, term);
}

}  // namespace caffe
