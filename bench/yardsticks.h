#pragma once

#include <memory>
#include <span>

#include "core/backend/ray.h"

// GPU code that the product is measured against. No registration runs any of it.

namespace rayfit::bench {

/// Bilinear half-float fetches a second, from a texture that stays in the cache.
double texture_ceiling();

/// An optimizer step as it is usually first written: two end points for each ray from pageable memory, a trilinear
/// march, a conversion in one thread, and whole metric images back in blocking copies, to be summed by the host.
class NaiveStep {
 public:
  NaiveStep(std::span<const float> voxels, const Size3& size, int pixels);
  NaiveStep(const NaiveStep&) = delete;
  NaiveStep& operator=(const NaiveStep&) = delete;
  ~NaiveStep();

  /// One view's gradient correlation with the DRR that was scored before. The shot marches along z.
  double score(const Shot& shot);

  [[nodiscard]] std::size_t bytes_to_device() const { return 2 * sizeof(Float3) * pixels_ * pixels_; }
  [[nodiscard]] std::size_t bytes_to_host() const { return 3 * sizeof(float) * pixels_ * pixels_; }

 private:
  struct Buffers;

  Size3 size_;
  int pixels_;
  std::unique_ptr<Buffers> buffers_;
};

}  // namespace rayfit::bench
