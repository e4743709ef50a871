#include "framework/layers/vision/pooler.hpp"

#include "framework/error.hpp"
#include "framework/kit/launch.hpp"
#include "framework/layers/vision/stochastic_pooling.hpp"

namespace framework {

template <class Function>
void Pooler::WithCells(const Function& function) {
  if (window_cells() <= 256) {
    function(small_cells_);
  } else {
    function(large_cells_);
  }
}

void Pooler::Reshape(PoolingMethod method, const Blob& bottom, const PoolingAxis& rows, const PoolingAxis& columns) {
  method_ = method;
  rows_ = rows;
  columns_ = columns;
  if (window_cells() > kLargestSize) {
    throw Error(Text("a window has ", window_cells(), " cells; the limit is ", kLargestSize));
  }
  if (method == PoolingMethod::kMaximum || method == PoolingMethod::kSample) {
    WithCells([&](auto& cells) { cells.Resize(GeometryOn(Device::kCpu, bottom).top.count()); });
  }
}

void Pooler::Forward(Device device, const LayerContext& context, std::uint64_t seed, const Blob& bottom, Blob& top,
                     Blob* mask) {
  const PoolingGeometry geometry = GeometryOn(device, bottom);
  const Indices windows{top.count(), window_cells()};
  if (method_ == PoolingMethod::kExpectation) {
    Launch(device, windows, ExpectedPool{geometry, bottom.data(device), top.mutable_data(device)});
    return;
  }
  if (method_ == PoolingMethod::kSample) {
    WithCells([&]<class Cell>(Array<Cell>& cells) {
      Launch(device, windows,
             SampledPool<Cell>{geometry, seed, context.pass_on(device), bottom.data(device), top.mutable_data(device),
                               cells.Overwrite(device)});
    });
    return;
  }
  WithType(top.format(device).type, [&]<class T>() {
    const T* x = bottom.data<T>(device);
    T* y = top.mutable_data<T>(device);
    if (method_ == PoolingMethod::kAverage) {
      Launch(device, geometry.top, AveragePool<T>{geometry, x, y});
      return;
    }
    float* indices = mask != nullptr ? mask->mutable_data(device) : nullptr;
    WithCells([&]<class Cell>(Array<Cell>& cells) {
      Launch(device, geometry.top, MaxPool<T, Cell>{geometry, x, y, cells.Overwrite(device), indices});
    });
  });
}

void Pooler::Backward(Device device, const Blob& top, Blob& bottom) {
  const PoolingGeometry geometry = GeometryOn(device, bottom);
  if (method_ == PoolingMethod::kExpectation) {
    Launch(device, Indices{bottom.count(), window_cells()},
           ExpectedPoolGradient{geometry, bottom.data(device), top.diff(device), bottom.mutable_diff(device)});
    return;
  }
  WithType(top.format(device).type, [&]<class T>() {
    const T* dy = top.diff<T>(device);
    T* dx = bottom.mutable_diff<T>(device);
    if (method_ == PoolingMethod::kAverage) {
      Launch(device, geometry.bottom, AveragePoolGradient<T>{geometry, dy, dx});
      return;
    }
    WithCells([&]<class Cell>(Array<Cell>& cells) {
      Launch(device, geometry.bottom, ChosenCellGradient<T, Cell>{geometry, dy, cells.Read(device), dx});
    });
  });
}

PoolingGeometry Pooler::GeometryOn(Device device, const Blob& bottom) const {
  const Layout layout = bottom.format(device).layout;
  return {{bottom.num(), bottom.channels(), rows_.in, columns_.in, layout},
          {bottom.num(), bottom.channels(), rows_.out, columns_.out, layout},
          rows_,
          columns_};
}

}  // namespace framework
