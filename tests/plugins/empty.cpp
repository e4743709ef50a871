// A library that forgets to register its layer.
#include "framework/layer.hpp"
