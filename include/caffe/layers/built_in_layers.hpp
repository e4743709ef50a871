// Caffe's classes for the layers that other layers are usually made of. The headers of Caffe's names lead here.
#pragma once

#include "caffe/layer.hpp"
#include "caffe/layers/loss_layer.hpp"
#include "caffe/layers/neuron_layer.hpp"

namespace caffe {

CAFFE_BUILT_IN_LAYER(Concat);
CAFFE_BUILT_IN_LAYER(Convolution);
CAFFE_BUILT_IN_LAYER(Eltwise);
CAFFE_BUILT_IN_LAYER(InnerProduct);
CAFFE_BUILT_IN_LAYER(Input);
CAFFE_BUILT_IN_LAYER(Pooling);
CAFFE_BUILT_IN_LAYER(Power);
CAFFE_BUILT_IN_LAYER(ReLU);
CAFFE_BUILT_IN_LAYER(Sigmoid);
CAFFE_BUILT_IN_LAYER(Softmax);
CAFFE_BUILT_IN_LAYER(Split);

}  // namespace caffe
