// The macros of a layer's GPU code.
#pragma once

#include <glog/logging.h>

#if !defined(CPU_ONLY) && __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>
#endif

#define NO_GPU ::caffe::detail::Fail("it was compiled with CPU_ONLY; build it with nvcc, or use the CPU")

// A layer that is built without its GPU code runs on the host, even in a net on the GPU.
#define STUB_GPU_FORWARD(classname, funcname)                                                                  \
  template <typename Dtype>                                                                                    \
  void classname<Dtype>::funcname##_gpu(const vector<Blob<Dtype>*>& bottom, const vector<Blob<Dtype>*>& top) { \
    this->funcname##_cpu(bottom, top);                                                                         \
  }
#define STUB_GPU_BACKWARD(classname, funcname)                                                               \
  template <typename Dtype>                                                                                  \
  void classname<Dtype>::funcname##_gpu(const vector<Blob<Dtype>*>& top, const vector<bool>& propagate_down, \
                                        const vector<Blob<Dtype>*>& bottom) {                                \
    this->funcname##_cpu(top, propagate_down, bottom);                                                       \
  }
#define STUB_GPU(classname)            \
  STUB_GPU_FORWARD(classname, Forward) \
  STUB_GPU_BACKWARD(classname, Backward)

#define CUDA_CHECK(call)                                                                      \
  do {                                                                                        \
    const cudaError_t caffe_status = (call);                                                  \
    if (caffe_status != cudaSuccess) ::caffe::detail::Fail(cudaGetErrorString(caffe_status)); \
  } while (false)
#define CUDA_POST_KERNEL_CHECK CUDA_CHECK(cudaGetLastError())
#define CUDA_KERNEL_LOOP(i, n) for (int i = threadIdx.x + blockDim.x * blockIdx.x; i < (n); i += gridDim.x * blockDim.x)

namespace caffe {

constexpr int CAFFE_CUDA_NUM_THREADS = 512;

// Returns at least 1, since CUDA refuses an empty grid.
inline int CAFFE_GET_BLOCKS(int count) { return count > 0 ? (count - 1) / CAFFE_CUDA_NUM_THREADS + 1 : 1; }

}  // namespace caffe
