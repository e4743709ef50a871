#include "gain_layer.hpp"

#include "caffe/filler.hpp"
#include "caffe/util/math_functions.hpp"

namespace caffe {

template <typename Dtype>
void GainLayer<Dtype>::LayerSetUp(const vector<Blob<Dtype>*>& /*bottom*/, const vector<Blob<Dtype>*>& /*top*/) {
  const GainParameter& param = this->layer_param_.gain_param();
  CHECK(param.has_filler()) << "Gain needs a filler.";
  offset_ = param.offset();
  this->blobs_.resize(1);
  this->blobs_[0].reset(new Blob<Dtype>(vector<int>{1}));
  const shared_ptr<Filler<Dtype>> filler(GetFiller<Dtype>(param.filler()));
  filler->Fill(this->blobs_[0].get());
}

template <typename Dtype>
void GainLayer<Dtype>::Forward_cpu(const vector<Blob<Dtype>*>& bottom, const vector<Blob<Dtype>*>& top) {
  caffe_cpu_scale(top[0]->count(), this->blobs_[0]->cpu_data()[0], bottom[0]->cpu_data(), top[0]->mutable_cpu_data());
  caffe_add_scalar(top[0]->count(), offset_, top[0]->mutable_cpu_data());
}

template <typename Dtype>
void GainLayer<Dtype>::Backward_cpu(const vector<Blob<Dtype>*>& top, const vector<bool>& propagate_down,
                                    const vector<Blob<Dtype>*>& bottom) {
  const int count = top[0]->count();
  if (this->param_propagate_down(0)) {
    this->blobs_[0]->mutable_cpu_diff()[0] += caffe_cpu_dot(count, top[0]->cpu_diff(), bottom[0]->cpu_data());
  }
  if (propagate_down[0]) {
    caffe_cpu_scale(count, this->blobs_[0]->cpu_data()[0], top[0]->cpu_diff(), bottom[0]->mutable_cpu_diff());
  }
}

#ifdef CPU_ONLY
STUB_GPU(GainLayer);
#endif

INSTANTIATE_CLASS(GainLayer);
REGISTER_LAYER_CLASS(Gain);

}  // namespace caffe
