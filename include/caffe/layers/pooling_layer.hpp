#pragma once

#include "caffe/layers/built_in_layers.hpp"
