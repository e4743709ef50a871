// The schema's classes, which the build generates. A program that has only the checkout's include/ on its path gets
// those in build/.
#pragma once

#if __has_include(<caffe.pb.h>)
#include <caffe.pb.h>
#else
#include "../../../build/generated/caffe.pb.h"
#endif
