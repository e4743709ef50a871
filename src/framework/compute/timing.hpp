// How long work takes on either device, and how fast the device can go.
#pragma once

#include <functional>

#include "framework/device.hpp"

namespace framework {

// Returns how long `work` takes, including what it queues on the GPU.
double Milliseconds(Device device, const std::function<void()>& work);

struct Peaks {
  double bytes_per_second;       // The bytes read and written in a copy that is too large for the caches.
  double operations_per_second;  // The multiplications and additions in a large matrix product.
};

// Takes a fraction of a second. Measured peaks are within reach, unlike a data sheet's, and exist for every device.
Peaks MeasurePeaks(Device device, Precision precision);

}  // namespace framework
