#include "framework/layers/vision/pooler.hpp"

#include "framework/compute/host_kernels.hpp"
#include "framework/compute/planes.hpp"
#include "framework/core/buffer.hpp"
#include "framework/error.hpp"
#include "framework/kit/arithmetic.hpp"
#include "framework/kit/launch.hpp"
#include "framework/layers/vision/stochastic_pooling.hpp"

namespace framework {

struct Pooler::Stages {
  Pooler along_rows;
  Blob between;
  Pooler down_columns;

  Blob& Between(Device device, const Blob& bottom) {
    between.data_buffer()->SetFormat(device, bottom.format(device));
    between.diff_buffer()->SetFormat(device, bottom.format(device));
    return between;
  }
};

template <class Function>
void Pooler::WithCells(const Function& function) {
  if (window_cells() <= 256) {
    function(small_cells_);
  } else {
    function(large_cells_);
  }
}

void Pooler::Reshape(PoolingMethod method, const Blob& bottom, const PoolingAxis& rows, const PoolingAxis& columns,
                     bool gives_mask) {
  method_ = method;
  rows_ = rows;
  columns_ = columns;
  if (window_cells() > kLargestSize) {
    throw Error(Text("a window has ", window_cells(), " cells; the limit is ", kLargestSize));
  }
  constexpr std::int64_t kLargeWindow = 49;
  const bool is_separable = method == PoolingMethod::kAverage || (method == PoolingMethod::kMaximum && !gives_mask);
  if (is_separable && window_cells() >= kLargeWindow && rows.kernel > 1 && columns.kernel > 1) {
    if (!stages_) stages_ = std::make_shared<Stages>();
    stages_->between.Reshape({bottom.num(), bottom.channels(), rows.in, columns.out});
    stages_->along_rows.Reshape(method, bottom, {.in = rows.in, .out = rows.in}, columns);
    stages_->down_columns.Reshape(method, stages_->between, rows, {.in = columns.out, .out = columns.out});
    return;
  }
  stages_.reset();
  if (method == PoolingMethod::kMaximum || method == PoolingMethod::kSample) {
    WithCells([&](auto& cells) { cells.Resize(GeometryOn(Device::kCpu, bottom).top.count()); });
  }
}

std::int64_t Pooler::saved_bytes() const {
  if (stages_) return stages_->along_rows.saved_bytes() + stages_->between.count() * std::int64_t{sizeof(float)};
  return small_cells_.size() + large_cells_.size() * std::int64_t{sizeof(std::int32_t)};
}

// A plain plane gets a block of threads to itself, so it has to be larger for that to pay.
bool Pooler::AveragesPlanes(Device device, const Blob& bottom) const {
  const auto is_whole = [](const PoolingAxis& axis) {
    return axis.out == 1 && axis.pad == 0 && axis.kernel == axis.in && axis.divisor != PoolingDivisor::kOne;
  };
  const std::int64_t least = bottom.format(device).layout == Layout::kPlain ? 256 : 16;
  return method_ == PoolingMethod::kAverage && is_whole(rows_) && is_whole(columns_) && window_cells() >= least;
}

template <class T>
void Pooler::FindMaxima(Device device, const PoolingGeometry& geometry, const T* x, T* y, float* mask) {
  if constexpr (std::is_same_v<T, float>) {
    const bool may_suit = device == Device::kCpu && mask == nullptr && window_cells() <= 256;
    if (may_suit && cpu::FindMaxima(geometry, x, y, small_cells_.Overwrite(device))) return;
  }
  const auto launch = [&]<int kSide, class Cell>(Array<Cell>& cells) {
    Launch(device, geometry.top, MaxPool<T, Cell, kSide>{geometry, x, y, cells.Overwrite(device), mask});
  };
  if (SquareSide() == 2) return launch.template operator()<2>(small_cells_);
  if (SquareSide() == 3) return launch.template operator()<3>(small_cells_);
  WithCells([&](auto& cells) { launch.template operator()<0>(cells); });
}

template <class T>
void Pooler::SendToChosenCells(Device device, const PoolingGeometry& geometry, const T* dy, T* dx) {
  const auto by_blocks = [&]<int kSide>() {
    const ChosenCellGradientByBlocks<T, kSide> kernel{geometry, dy, small_cells_.Read(device), dx};
    Launch(device, kernel.Domain(), kernel);
  };
  const int side = rows_.stride == 2 && columns_.stride == 2 ? SquareSide() : 0;
  if (side == 2) return by_blocks.template operator()<2>();
  if (side == 3) return by_blocks.template operator()<3>();
  WithCells([&]<class Cell>(Array<Cell>& cells) {
    Launch(device, geometry.bottom, ChosenCellGradient<T, Cell>{geometry, dy, cells.Read(device), dx});
  });
}

void Pooler::Forward(Device device, LayerContext& context, std::uint64_t seed, const Blob& bottom, Blob& top,
                     Blob* mask) {
  if (AveragesPlanes(device, bottom)) {
    return WithType(top.format(device).type, [&]<class T>() {
      Launch(device, ChannelSums::Over(PlanesOf(bottom, device), context.workspace()),
             ChannelMeans<T, T>{
                 {}, bottom.data<T>(device), 1.0 / static_cast<double>(window_cells()), top.mutable_data<T>(device)});
    });
  }
  if (stages_) {
    Blob& between = stages_->Between(device, bottom);
    stages_->along_rows.Forward(device, context, seed, bottom, between);
    return stages_->down_columns.Forward(device, context, seed, between, top);
  }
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
    FindMaxima(device, geometry, x, y, mask != nullptr ? mask->mutable_data(device) : nullptr);
  });
}

void Pooler::Backward(Device device, const Blob& top, Blob& bottom) {
  if (AveragesPlanes(device, bottom)) {
    return WithType(top.format(device).type, [&]<class T>() {
      Launch(device, PlanesOf(bottom, device),
             PlaneAverageGradient<T>{top.diff<T>(device), 1 / static_cast<float>(window_cells()),
                                     bottom.mutable_diff<T>(device)});
    });
  }
  if (stages_) {
    Blob& between = stages_->Between(device, bottom);
    stages_->down_columns.Backward(device, top, between);
    return stages_->along_rows.Backward(device, between, bottom);
  }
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
    SendToChosenCells(device, geometry, dy, dx);
  });
}

PoolingGeometry Pooler::GeometryOn(Device device, const Blob& bottom) const {
  return PoolingGeometry::Of(bottom.num(), bottom.channels(), bottom.format(device).layout, rows_, columns_);
}

}  // namespace framework
