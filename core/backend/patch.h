#pragma once

#include <array>
#include <cmath>

#include "core/base/host_device.h"

// Every metric works on a grid of square patches. `Real` is a float, or on the CPU a vector with a patch in each lane.
namespace rayfit {

/// Patch (i, j) covers pixels from (4i + 1, 4j + 1), so an image of n patches across has 4n + 2 pixels: Sobel needs
/// one more on each side.
inline constexpr int kPatch = 4;
inline constexpr int kPatchPixels = kPatch * kPatch;
inline constexpr int kBlock = kPatch + 2;

RAYFIT_HOST_DEVICE int pixels_across(int patches) { return kPatch * patches + 2; }
RAYFIT_HOST_DEVICE int patches_across(int pixels) { return pixels < 2 ? 0 : (pixels - 2) / kPatch; }

/// A patch's pixels with their border, by rows.
template <class Real>
using Block = std::array<std::array<Real, kBlock>, kBlock>;

/// A patch's Sobel vectors: first all x components by rows, then all y components.
template <class Real>
using PatchVector = std::array<Real, std::size_t{2} * kPatchPixels>;

RAYFIT_HOST_DEVICE Block<float> load_block(const float* corner, int stride) {
  Block<float> block{};
  for (int y = 0; y < kBlock; ++y) {
    for (int x = 0; x < kBlock; ++x) block[y][x] = corner[y * stride + x];
  }
  return block;
}

template <class Real>
RAYFIT_HOST_DEVICE PatchVector<Real> sobel(const Block<Real>& block) {
  PatchVector<Real> patch;
  for (int y = 0; y < kPatch; ++y) {
    const auto& above = block[y];
    const auto& here = block[y + 1];
    const auto& below = block[y + 2];
    for (int x = 0; x < kPatch; ++x) {
      const Real falling = below[x + 2] - above[x];
      const Real rising = above[x + 2] - below[x];
      patch[y * kPatch + x] = 0.125F * (falling + rising) + 0.25F * (here[x + 2] - here[x]);
      patch[kPatchPixels + y * kPatch + x] = 0.125F * (falling - rising) + 0.25F * (below[x + 1] - above[x + 1]);
    }
  }
  return patch;
}

/// Takes derivatives by the Sobel vectors back to derivatives by the pixels.
template <class Real>
RAYFIT_HOST_DEVICE Block<Real> transposed_sobel(const PatchVector<Real>& patch) {
  Block<Real> block{};
  for (int y = 0; y < kPatch; ++y) {
    for (int x = 0; x < kPatch; ++x) {
      const Real across = 0.25F * patch[y * kPatch + x];
      const Real down = 0.25F * patch[kPatchPixels + y * kPatch + x];
      block[y + 2][x + 2] += 0.5F * (across + down);
      block[y][x] -= 0.5F * (across + down);
      block[y][x + 2] += 0.5F * (across - down);
      block[y + 2][x] -= 0.5F * (across - down);
      block[y + 1][x + 2] += across;
      block[y + 1][x] -= across;
      block[y + 2][x + 1] += down;
      block[y][x + 1] -= down;
    }
  }
  return block;
}

template <class Real>
RAYFIT_HOST_DEVICE Real dot(const PatchVector<Real>& a, const PatchVector<Real>& b) {
  std::array<Real, 4> sums{};  // four chains, as each sum waits for the last
  for (int i = 0; i < 2 * kPatchPixels; i += 4) {
    sums = {sums[0] + a[i] * b[i], sums[1] + a[i + 1] * b[i + 1], sums[2] + a[i + 2] * b[i + 2],
            sums[3] + a[i + 3] * b[i + 3]};
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// The patch less its mean Sobel vector, which a slow change of brightness would set.
template <class Real>
RAYFIT_HOST_DEVICE PatchVector<Real> centred(PatchVector<Real> patch) {
  Real mean_x{};
  Real mean_y{};
  for (int i = 0; i < kPatchPixels; ++i) {
    mean_x += patch[i];
    mean_y += patch[kPatchPixels + i];
  }
  for (int i = 0; i < kPatchPixels; ++i) {
    patch[i] -= mean_x * (1.0F / kPatchPixels);
    patch[kPatchPixels + i] -= mean_y * (1.0F / kPatchPixels);
  }
  return patch;
}

}  // namespace rayfit
