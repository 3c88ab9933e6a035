#pragma once

#include <span>

#include "core/backend/patch_correlation.h"

namespace rayfit::cpu {

/// Several patches of a window side by side, so that the mathematics of one runs on all of them at once.
class PatchLanes {
 public:
  static constexpr int kLanes = 8;
  using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

  /// Takes up the patches from `next` on that can add to the score, as many as fit. Returns false if there is none.
  RAYFIT_HOST_DEVICE bool fill(const CastWindow& window, int plane_count, int& next, int end) {
    int lane = 0;
    for (; next < end && lane < kLanes; ++next) {
      const WindowPatch patch(window, next);
      if (patch.gain() == 0.0F || !is_drawn(patch)) continue;
      gain_[lane] = patch.gain();
      left_[lane] = patch.left();
      top_[lane] = patch.top();
      const PatchVector<float> target = patch.target();
      for (std::size_t i = 0; i < target.size(); ++i) target_[i][lane] = target[i];
      for (int plane = 0; plane < plane_count; ++plane) put(patch.block(plane), lane, planes_[plane]);
      if (window.background != nullptr) put(patch.background(), lane, background_);
      ++lane;
    }
    // With no gain and a blank DRR, a lane adds nothing.
    for (int spare = lane; spare < kLanes && lane > 0; ++spare) {
      gain_[spare] = 0;
      put({}, spare, planes_[kIntegral]);
    }
    return lane > 0;
  }

  [[nodiscard]] RAYFIT_HOST_DEVICE const Lanes& left() const { return left_; }
  [[nodiscard]] RAYFIT_HOST_DEVICE const Lanes& top() const { return top_; }
  [[nodiscard]] RAYFIT_HOST_DEVICE const Lanes& gain() const { return gain_; }
  [[nodiscard]] RAYFIT_HOST_DEVICE const PatchVector<Lanes>& target() const { return target_; }
  [[nodiscard]] RAYFIT_HOST_DEVICE const Lanes& at(int plane, int x, int y) const { return planes_[plane][y][x]; }
  [[nodiscard]] RAYFIT_HOST_DEVICE const Block<Lanes>& block(int plane) const { return planes_[plane]; }
  [[nodiscard]] RAYFIT_HOST_DEVICE const Block<Lanes>& background() const { return background_; }

 private:
  static RAYFIT_HOST_DEVICE bool is_drawn(const WindowPatch& patch) {
    for (int y = 0; y < kBlock; ++y) {
      for (int x = 0; x < kBlock; ++x) {
        if (patch.at(kIntegral, x, y) != 0.0F) return true;
      }
    }
    return false;
  }

  static RAYFIT_HOST_DEVICE void put(const Block<float>& block, int lane, Block<Lanes>& lanes) {
    for (int y = 0; y < kBlock; ++y) {
      for (int x = 0; x < kBlock; ++x) lanes[y][x][lane] = block[y][x];
    }
  }

  Lanes left_{};
  Lanes top_{};
  Lanes gain_{};
  PatchVector<Lanes> target_{};
  std::array<Block<Lanes>, kRayPlanes> planes_{};
  Block<Lanes> background_{};
};

template <class Result>
RAYFIT_HOST_DEVICE void correlate_in_lanes(const CastWindow& window, int begin, int end, std::span<float> sums) {
  PatchLanes patches;
  std::array<PatchLanes::Lanes, kFloatsIn<Result>> by_lane{};
  while (patches.fill(window, std::is_same_v<Result, Score> ? 1 : kRayPlanes, begin, end))
    correlate_patch<Result, PatchLanes::Lanes>(window, patches, by_lane);
  for (std::size_t k = 0; k < by_lane.size(); ++k) {
    for (int lane = 0; lane < PatchLanes::kLanes; ++lane) sums[k] += by_lane[k][lane];
  }
}

}  // namespace rayfit::cpu
