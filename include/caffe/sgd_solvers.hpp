// A class for each update rule. Each overrides the `type` of its parameters.
#pragma once

#include <string>

#include "caffe/solver.hpp"
#include "caffe/solver_factory.hpp"

namespace caffe {

#define CAFFE_SOLVER(Type)                                                               \
  template <typename Dtype>                                                              \
  struct Type##Solver : Solver<Dtype> {                                                  \
    explicit Type##Solver(const SolverParameter& param) : Solver<Dtype>(param, #Type) {} \
    explicit Type##Solver(const string& file) : Solver<Dtype>(file, #Type) {}            \
  }
CAFFE_SOLVER(SGD);
CAFFE_SOLVER(Nesterov);
CAFFE_SOLVER(AdaGrad);
CAFFE_SOLVER(RMSProp);
CAFFE_SOLVER(AdaDelta);
CAFFE_SOLVER(Adam);
#undef CAFFE_SOLVER

}  // namespace caffe
