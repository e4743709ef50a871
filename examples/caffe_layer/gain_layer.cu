#include "caffe/util/math_functions.hpp"
#include "gain_layer.hpp"

namespace caffe {

template <typename Dtype>
__global__ void Amplify(int count, const Dtype* gain, Dtype offset, const Dtype* in, Dtype* out) {
  CUDA_KERNEL_LOOP(i, count) { out[i] = *gain * in[i] + offset; }
}

template <typename Dtype>
void GainLayer<Dtype>::Forward_gpu(const vector<Blob<Dtype>*>& bottom, const vector<Blob<Dtype>*>& top) {
  const int count = top[0]->count();
  Amplify<<<CAFFE_GET_BLOCKS(count), CAFFE_CUDA_NUM_THREADS>>>(count, this->blobs_[0]->gpu_data(), offset_,
                                                               bottom[0]->gpu_data(), top[0]->mutable_gpu_data());
  CUDA_POST_KERNEL_CHECK;
}

template <typename Dtype>
void GainLayer<Dtype>::Backward_gpu(const vector<Blob<Dtype>*>& top, const vector<bool>& propagate_down,
                                    const vector<Blob<Dtype>*>& bottom) {
  const int count = top[0]->count();
  if (this->param_propagate_down(0)) {
    Dtype sum = 0;
    caffe_gpu_dot(count, top[0]->gpu_diff(), bottom[0]->gpu_data(), &sum);
    this->blobs_[0]->mutable_cpu_diff()[0] += sum;
  }
  if (propagate_down[0]) {
    Amplify<<<CAFFE_GET_BLOCKS(count), CAFFE_CUDA_NUM_THREADS>>>(count, this->blobs_[0]->gpu_data(), Dtype{0},
                                                                 top[0]->gpu_diff(), bottom[0]->mutable_gpu_diff());
    CUDA_POST_KERNEL_CHECK;
  }
}

INSTANTIATE_LAYER_GPU_FUNCS(GainLayer);

}  // namespace caffe
