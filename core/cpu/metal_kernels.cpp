#include "core/cpu/metal_kernels.h"

#include <numbers>
#include <vector>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/metal_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rayfit::cpu::HWY_NAMESPACE {

namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }

/// Lanes beyond `count` hold 0, and are not read.
HWY_INLINE Vector load(const float* from, int count) {
  if (count >= kLanes) return hn::LoadU(Floats(), from);
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<float, kLanes> lanes{};
  std::copy_n(from, count, lanes.data());
  return hn::LoadU(Floats(), lanes.data());
#else
  return hn::MaskedLoad(hn::FirstN(Floats(), count), Floats(), from);
#endif
}

HWY_INLINE void store(Vector vector, float* to, int count) {
  if (count >= kLanes) return hn::StoreU(vector, Floats(), to);
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<float, kLanes> lanes{};
  hn::StoreU(vector, Floats(), lanes.data());
  std::copy_n(lanes.data(), count, to);
#else
  hn::BlendedStore(vector, hn::FirstN(Floats(), count), Floats(), to);
#endif
}

HWY_INLINE Vector at(const Ramp& ramp, Vector column, Vector row) {
  return hn::MulAdd(all(ramp.per_column), column, hn::MulAdd(all(ramp.per_row), row, all(ramp.first)));
}

HWY_INLINE Vector path_through(const FrustumRays& rays, Vector u, Vector v) {
  const Vector ox = at(rays.origin[0], u, v);
  const Vector oy = at(rays.origin[1], u, v);
  const Vector oz = at(rays.origin[2], u, v);
  const Vector dx = at(rays.direction[0], u, v);
  const Vector dy = at(rays.direction[1], u, v);
  const Vector dz = at(rays.direction[2], u, v);
  const Vector a = dx * dx + dy * dy + all(1e-5F);
  const Vector b = ox * dx + oy * dy - all(0.5F * rays.growth) * dz;
  const Vector c = ox * ox + oy * oy - all(rays.squared_radius) - all(rays.growth) * oz;
  const Vector root = hn::Sqrt(hn::Max(b * b - a * c, all(0)));
  // One division serves the side and the ends.
  const Vector z = dz + hn::CopySign(all(1e-6F), dz);
  const Vector per_both = all(1) / (a * z);
  const Vector at_from = hn::Neg(oz) * per_both * a;
  const Vector at_to = (all(rays.length) - oz) * per_both * a;
  const Vector per_a = per_both * z;
  return hn::Max(hn::Min((root - b) * per_a, hn::Max(at_from, at_to)) -
                     hn::Max(hn::Neg(root + b) * per_a, hn::Min(at_from, at_to)),
                 all(0));
}

void add_frustum(const FrustumRays& rays, float sign, int left, int top, const Rows<float>& path) {
  const int first_row = std::max(top, static_cast<int>(std::min(rays.from[1], rays.to[1]) - rays.margin[1]));
  const int last_row =
      std::min(top + path.height - 1, static_cast<int>(std::max(rays.from[1], rays.to[1]) + rays.margin[1]));
  for (int y = first_row; y <= last_row; ++y) {
    const std::array<int, 2> columns = rays.columns_in(y, y);
    const int end = std::min(columns[1] + 1, left + path.width);
    const auto odd_row = static_cast<float>(y & 1);
    for (int x = std::max(columns[0], left); x < end; x += kLanes) {
      const hn::Vec<Ints> column = hn::Iota(Ints(), x);
      const Vector odd = hn::ConvertTo(Floats(), hn::And(column, hn::Set(Ints(), 1)));
      const Vector u = hn::ConvertTo(Floats(), column) + all(0.5F) * odd +
                       all(0.25F * odd_row - 0.375F - static_cast<float>(rays.column));
      const Vector v = all(static_cast<float>(y - rays.row) - 0.125F + 0.5F * odd_row) - all(0.25F) * odd;
      float* own = path[y - top] + (x - left);
      store(hn::MulAdd(all(sign * rays.weight), path_through(rays, u, v), load(own, end - x)), own, end - x);
    }
  }
}

void saturate_paths(const Rows<float>& path, float opacity, float scale) {
  for (int y = 0; y < path.height; ++y) {
    for (int x = 0; x < path.width; x += kLanes) {
      const Vector p = all(opacity) * load(path[y] + x, path.width - x);
      const Vector rise = p * (all(1) + p * (all(0.5F) + p * all(1.0F / 6)));
      store(all(scale) * rise / (all(1) + rise), path[y] + x, path.width - x);
    }
  }
}

/// Of five samples that lie `step` apart.
HWY_INLINE Vector smooth_of(const float* first, std::ptrdiff_t step, int count) {
  return load(first, count) + load(first + 4 * step, count) +
         all(4) * (load(first + step, count) + load(first + 3 * step, count)) + all(6) * load(first + 2 * step, count);
}

HWY_INLINE Vector slope_of(const float* first, std::ptrdiff_t step, int count) {
  return load(first + 4 * step, count) - load(first, count) +
         all(2) * (load(first + 3 * step, count) - load(first + step, count));
}

void blurred_gradients(const Rows<const float>& drawn, const Rows<const float>& factor,
                       const GradientRows<float>& out) {
  // Whole planes, as a row that is read while its stores are under way stalls the processor.
  thread_local std::vector<float> planes;
  const std::ptrdiff_t stride = drawn.width + 2 * kLanes;
  planes.resize(std::max<std::size_t>(planes.size(), 2 * stride * factor.height));
  const Rows<float> smooth{planes.data(), 2 * stride};
  const Rows<float> slope{planes.data() + stride, 2 * stride};
  for (int y = 0; y < factor.height; ++y) {
    for (int x = 0; x < drawn.width; x += kLanes) {
      store(smooth_of(drawn[y] + x, drawn.stride, drawn.width - x), smooth[y] + x, kLanes);
      store(slope_of(drawn[y] + x, drawn.stride, drawn.width - x), slope[y] + x, kLanes);
    }
  }
  for (int y = 0; y < factor.height; ++y) {
    for (int x = 0; x < factor.width; x += kLanes) {
      const Vector own = all(1.0F / 128) * load(factor[y] + x, factor.width - x);
      store(own * slope_of(smooth[y] + x, 1, kLanes), out.x[y] + x, factor.width - x);
      store(own * smooth_of(slope[y] + x, 1, kLanes), out.y[y] + x, factor.width - x);
    }
  }
}

double cauchy_change(const GradientRows<const float>& seen, const GradientRows<const float>& drawn,
                     const GradientRows<const float>& before, float scale) {
  // A sum of logarithms is the logarithm of a product, whose exponent is kept apart.
  constexpr int kMantissaBits = 23;
  const hn::Vec<Ints> one = hn::BitCast(Ints(), all(1));
  Vector product = all(1);
  hn::Vec<Ints> exponents = hn::Zero(Ints());
  const Vector squared = all(scale * scale);
  for (int y = 0; y < drawn.x.height; ++y) {
    for (int x = 0; x < drawn.x.width; x += kLanes) {
      const int count = drawn.x.width - x;
      const Vector across = load(seen.x[y] + x, count) - load(drawn.x[y] + x, count);
      const Vector down = load(seen.y[y] + x, count) - load(drawn.y[y] + x, count);
      const Vector across_before = load(before.x[y] + x, count);
      const Vector down_before = load(before.y[y] + x, count);
      const hn::Vec<Ints> bits =
          hn::BitCast(Ints(), product * ((squared + across * across + down * down) /
                                         (squared + across_before * across_before + down_before * down_before)));
      exponents += hn::ShiftRight<kMantissaBits>(bits - one);
      product = hn::BitCast(Floats(), hn::Or(hn::And(bits, hn::Set(Ints(), (1 << kMantissaBits) - 1)), one));
    }
  }
  std::array<float, kLanes> lanes{};
  store(product, lanes.data(), kLanes);
  double whole = 1;
  for (const float lane : lanes) whole *= lane;
  return std::log(whole) + std::numbers::ln2 * hn::GetLane(hn::SumOfLanes(Ints(), exponents));
}

double dot_of(const GradientRows<const float>& one, const GradientRows<const float>& other) {
  Vector across = all(0);
  Vector down = all(0);
  for (int y = 0; y < one.x.height; ++y) {
    for (int x = 0; x < one.x.width; x += kLanes) {
      const int count = one.x.width - x;
      across = hn::MulAdd(load(one.x[y] + x, count), load(other.x[y] + x, count), across);
      down = hn::MulAdd(load(one.y[y] + x, count), load(other.y[y] + x, count), down);
    }
  }
  return hn::GetLane(hn::SumOfLanes(Floats(), across + down));
}

}  // namespace
}  // namespace rayfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rayfit::cpu {

HWY_EXPORT(add_frustum);
HWY_EXPORT(saturate_paths);
HWY_EXPORT(blurred_gradients);
HWY_EXPORT(cauchy_change);
HWY_EXPORT(dot_of);

void add_frustum(const FrustumRays& rays, float sign, int left, int top, const Rows<float>& path) {
  HWY_DYNAMIC_DISPATCH(add_frustum)(rays, sign, left, top, path);
}

void saturate_paths(const Rows<float>& path, float opacity, float scale) {
  HWY_DYNAMIC_DISPATCH(saturate_paths)(path, opacity, scale);
}

void blurred_gradients(const Rows<const float>& drawn, const Rows<const float>& factor,
                       const GradientRows<float>& out) {
  HWY_DYNAMIC_DISPATCH(blurred_gradients)(drawn, factor, out);
}

double cauchy_change(const GradientRows<const float>& seen, const GradientRows<const float>& drawn,
                     const GradientRows<const float>& before, float scale) {
  return HWY_DYNAMIC_DISPATCH(cauchy_change)(seen, drawn, before, scale);
}

double dot_of(const GradientRows<const float>& one, const GradientRows<const float>& other) {
  return HWY_DYNAMIC_DISPATCH(dot_of)(one, other);
}

}  // namespace rayfit::cpu
#endif
