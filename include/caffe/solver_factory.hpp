// Makes the solver of a prototxt's type.
#pragma once

#include <string>
#include <vector>

#include "caffe/solver.hpp"

namespace caffe {

template <typename Dtype>
struct SolverRegistry {
  static Solver<Dtype>* CreateSolver(const SolverParameter& param) {
    return new Solver<Dtype>(param);
  }  // The caller owns it.
  static vector<string> SolverTypeList() { return detail::SolverTypes(); }
};

}  // namespace caffe
