// Caffe's C++ interface, for the programs and layers that were written for it. docs/cpp.md says what it has.
//
// These headers are C++11, and show nothing of the engine. Whatever holds a caffe::shared_ptr is a template in a
// header, so that each program gets Boost's pointer or the standard one, whichever the library was built with.
#pragma once

#include "caffe/blob.hpp"
#include "caffe/common.hpp"
#include "caffe/filler.hpp"
#include "caffe/layer.hpp"
#include "caffe/layer_factory.hpp"
#include "caffe/net.hpp"
#include "caffe/proto/caffe.pb.h"
#include "caffe/solver.hpp"
#include "caffe/solver_factory.hpp"
#include "caffe/util/benchmark.hpp"
#include "caffe/util/io.hpp"
#include "caffe/util/upgrade_proto.hpp"
