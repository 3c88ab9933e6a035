#pragma once

#include <cstdint>

#include "core/backend/projection.h"

// From the paths of rays through matter to what a detector records. docs/datasets.md has the model.
namespace rayfit {

/// Tissue and bone are a CT's line integrals under `Tissue::all` and `Tissue::bone`. Metals are paths in mm.
enum Matter { kTissueMatter, kBoneMatter, kTitanium, kSteel, kMatters };

inline constexpr int kEnergyBins = 12;

/// All that one image is taken with.
struct Beam {
  std::array<float, kEnergyBins> shares;  ///< of the signal in air
  std::array<std::array<float, kMatters>, kEnergyBins> per_mm;
  float photons;  ///< for each pixel in air; 0 for no noise
  float scatter;
  float blur_pixels;
  Window open;  ///< what the collimator leaves
  std::uint64_t seed;

  [[nodiscard]] RAYFIT_HOST_DEVICE bool reaches(int x, int y) const {
    return x >= open.left && y >= open.top && x < open.left + open.width && y < open.top + open.height;
  }
};

/// Scatter is spread on a grid of this many cells across and down.
inline constexpr int kScatterCells = 32;

/// In their order. Each needs all of the one before.
enum class ExposureStage { attenuate, gather_scatter, spread_across, spread_down, blur_across, detect };
inline constexpr int kExposureStages = 6;

struct Exposures {
  const Beam* beams = nullptr;
  std::array<Strided, kMatters> paths{};  ///< by rows; any may be null
  int count = 0;
  int width = 0;
  int height = 0;
  float* scratch = nullptr;  ///< `scratch_floats()` for each image
  float* images = nullptr;   ///< 1 is the signal in air

  [[nodiscard]] RAYFIT_HOST_DEVICE int pixels() const { return width * height; }
  [[nodiscard]] RAYFIT_HOST_DEVICE std::size_t scratch_floats() const {
    return pixels() + 2 * kScatterCells * kScatterCells;
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE int items(ExposureStage stage) const {
    return stage == ExposureStage::attenuate || stage >= ExposureStage::blur_across ? pixels()
                                                                                    : kScatterCells * kScatterCells;
  }
};

/// SplitMix64's finaliser: a counter gives each pixel its own random bits, in any order and on any device.
RAYFIT_HOST_DEVICE std::uint64_t scrambled(std::uint64_t seed, std::uint64_t counter) {
  std::uint64_t bits = seed + (counter + 1) * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31U);
}

/// Poisson's distribution, or for many photons the normal one that it tends to.
RAYFIT_HOST_DEVICE float counted(float mean, std::uint64_t bits) {
  constexpr float kMany = 30;
  constexpr float kUnit = 1.0F / (1U << 23U);
  const float first = (static_cast<float>(static_cast<std::uint32_t>(bits >> 41U)) + 0.5F) * kUnit;
  const float second = static_cast<float>(static_cast<std::uint32_t>(bits & 0x7FFFFFU)) * kUnit;
  if (!(mean < kMany)) return mean + sqrtf(-2.0F * mean * logf(first)) * cosf(6.2831853F * second);
  float count = 0;
  for (float chance = expf(-mean), below = chance; below < first && (count < mean || chance > 1e-8F); below += chance)
    chance *= mean / ++count;
  return count;
}

/// `value(i)` through a Gaussian about `at`. The ends are repeated, as the body goes on beyond the field.
template <class Value>
RAYFIT_HOST_DEVICE float blurred(const Value& value, int at, int count, float sigma) {
  float sum = value(at);
  if (!(sigma > 0)) return sum;
  const float fall = expf(-0.5F / (sigma * sigma));
  float total = 1;
  float weight = 1;
  float ratio = fall;
  for (int k = 1; static_cast<float>(k - 1) < 3 * sigma; ++k, ratio *= fall * fall) {
    weight *= ratio;
    sum += weight * (value(at > k ? at - k : 0) + value(at + k < count ? at + k : count - 1));
    total += 2 * weight;
  }
  return sum / total;
}

RAYFIT_HOST_DEVICE float transmitted(const Exposures& batch, int index, int pixel) {
  const Beam& beam = batch.beams[index];
  std::array<float, kMatters> paths{};
  for (int matter = 0; matter < kMatters; ++matter)
    paths[matter] = batch.paths[matter].first == nullptr ? 0.0F : batch.paths[matter][index][pixel];
  float signal = 0;
  for (int bin = 0; bin < kEnergyBins; ++bin) {
    if (beam.shares[bin] == 0) continue;
    float exponent = 0;
    for (int matter = 0; matter < kMatters; ++matter) exponent += beam.per_mm[bin][matter] * paths[matter];
    signal += beam.shares[bin] * expf(-exponent);
  }
  return signal;
}

/// Scatter comes from where the beam is both stopped and let through.
RAYFIT_HOST_DEVICE float scatter_of_cell(const Exposures& batch, const Beam& beam, const float* primary, int cell) {
  constexpr int kSamples = 4;
  constexpr float kUsualExponent = 3.3F;  // of 150 mm of water
  float sum = 0;
  for (int i = 0; i < kSamples * kSamples; ++i) {
    const int x =
        (2 * (cell % kScatterCells * kSamples + i % kSamples) + 1) * batch.width / (2 * kSamples * kScatterCells);
    const int y =
        (2 * (cell / kScatterCells * kSamples + i / kSamples) + 1) * batch.height / (2 * kSamples * kScatterCells);
    const float passed = primary[y * batch.width + x];
    if (beam.reaches(x, y) && passed > 0 && passed < 1) sum -= passed * logf(passed);
  }
  return sum * beam.scatter / (kUsualExponent * kSamples * kSamples);
}

RAYFIT_HOST_DEVICE float scatter_at(const Exposures& batch, const float* cells, int x, int y) {
  const auto place = [](int pixel, int pixels) {
    const float at = (static_cast<float>(pixel) + 0.5F) * kScatterCells / static_cast<float>(pixels) - 0.5F;
    return fminf(fmaxf(at, 0.0F), kScatterCells - 1.001F);
  };
  const float column = place(x, batch.width);
  const float row = place(y, batch.height);
  const float* upper = cells + static_cast<std::ptrdiff_t>(row) * kScatterCells + static_cast<int>(column);
  const float* lower = upper + kScatterCells;
  return bilinear({upper[0], upper[1], lower[0], lower[1], column - floorf(column), row - floorf(row)});
}

/// One of a stage's `items`. The image holds the primary beam until the last stage.
RAYFIT_HOST_DEVICE void expose_item(const Exposures& batch, ExposureStage stage, int index, int item) {
  constexpr float kScatterSigma = 4;
  const Beam& beam = batch.beams[index];
  float* image = batch.images + static_cast<std::size_t>(index) * batch.pixels();
  float* across = batch.scratch + index * batch.scratch_floats();
  float* cells = across + batch.pixels();
  float* cells_across = cells + std::ptrdiff_t{kScatterCells} * kScatterCells;
  const int column = item % kScatterCells;
  const int row = item / kScatterCells;
  const int x = item % batch.width;
  const int y = item / batch.width;
  switch (stage) {
    case ExposureStage::attenuate:
      image[item] = transmitted(batch, index, item);
      break;
    case ExposureStage::gather_scatter:
      cells[item] = scatter_of_cell(batch, beam, image, item);
      break;
    case ExposureStage::spread_across:
      cells_across[item] =
          blurred([&](int i) { return cells[row * kScatterCells + i]; }, column, kScatterCells, kScatterSigma);
      break;
    case ExposureStage::spread_down:
      cells[item] =
          blurred([&](int i) { return cells_across[i * kScatterCells + column]; }, row, kScatterCells, kScatterSigma);
      break;
    case ExposureStage::blur_across:
      across[item] = blurred([&](int i) { return beam.reaches(i, y) ? image[y * batch.width + i] : 0.0F; }, x,
                             batch.width, beam.blur_pixels);
      break;
    case ExposureStage::detect:
      const float signal =
          blurred([&](int i) { return across[i * batch.width + x]; }, y, batch.height, beam.blur_pixels) +
          scatter_at(batch, cells, x, y);
      image[item] =
          beam.photons > 0 ? counted(signal * beam.photons, scrambled(beam.seed, item)) / beam.photons : signal;
      break;
  }
}

/// Which pixels show each of some channels of paths.
struct Masks {
  const Beam* beams = nullptr;
  Strided paths;
  int count = 0;
  int channels = 0;
  int width = 0;
  int height = 0;
  float least_mm = 0;
  std::uint8_t* masks = nullptr;  ///< 1 or 0
  std::size_t stride = 0;         ///< from one image's to the next's
};

RAYFIT_HOST_DEVICE void mark_pixel(const Masks& batch, int index, int pixel) {
  const bool is_seen = batch.beams[index].reaches(pixel % batch.width, pixel / batch.width);
  const std::size_t pixels = static_cast<std::size_t>(batch.width) * batch.height;
  for (std::size_t at = pixel; at < batch.channels * pixels; at += pixels)
    batch.masks[index * batch.stride + at] = is_seen && batch.paths[index][at] >= batch.least_mm ? 1 : 0;
}

}  // namespace rayfit
