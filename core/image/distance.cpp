#include "core/image/distance.h"

#include <algorithm>
#include <cmath>

namespace rayfit {

std::vector<float> distances_to(const std::vector<std::uint8_t>& mask, const Size3& size, bool wanted, int reach) {
  const auto far = static_cast<float>(reach);
  std::vector<float> squared(mask.size());
  std::ranges::transform(mask, squared.begin(), [&](std::uint8_t own) { return (own != 0) == wanted ? 0 : far * far; });
  // Squared distances add up axis by axis. Whole rows are compared at once, which vectorises.
  const auto spread = [&](std::size_t run, int count) {
    const std::vector<float> before = squared;
    const std::size_t block = run * count;
    for (std::size_t first = 0; first < squared.size(); first += block) {
      float* to = &squared[first];
      const float* from = &before[first];
      for (int apart = 1; apart < std::min(count, reach); ++apart) {
        const auto step = static_cast<float>(apart * apart);
        const std::size_t offset = apart * run;
        for (std::size_t i = 0; i + offset < block; ++i) to[i] = std::min(to[i], from[i + offset] + step);
        for (std::size_t i = offset; i < block; ++i) to[i] = std::min(to[i], from[i - offset] + step);
      }
    }
  };
  spread(1, size[0]);
  spread(size[0], size[1]);
  spread(static_cast<std::size_t>(size[0]) * size[1], size[2]);
  for (float& value : squared) value = std::sqrt(value);
  return squared;
}

}  // namespace rayfit
