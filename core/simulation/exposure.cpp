#include "core/simulation/exposure.h"

#include <algorithm>
#include <cmath>

#include "core/base/filters.h"
#include "core/base/parallel.h"

namespace rayfit {
namespace {

/// Adds a straight rod that comes in from outside, as mm of water.
void add_instrument(Image& water, Random& random) {
  std::uniform_real_distribution<double> uniform;
  const Vec2 size(water.width, water.height);
  const double tip_x = uniform(random);
  const Vec2 tip = size.cwiseProduct(Vec2(0.2 + 0.6 * tip_x, 0.2 + 0.6 * uniform(random)));
  const double angle = 2 * kPi * uniform(random);
  const Vec2 along(std::cos(angle), std::sin(angle));
  const double radius = size.mean() * (0.003 + 0.015 * uniform(random));
  for (int y = 0; y < water.height; ++y) {
    for (int x = 0; x < water.width; ++x) {
      const Vec2 offset = Vec2(x, y) - tip;
      const double distance = (offset - std::max(0.0, offset.dot(along)) * along).norm() / radius;
      if (distance < 1) water(x, y) += static_cast<float>(70 * std::sqrt(1 - distance * distance));
    }
  }
}

void add_noise(Image& image, double photons, Random& random) {
  const auto seed = random();
  const auto scale = static_cast<float>(1 / photons);
  parallel_for(image.height, 16, [&](int y) {
    Random own(seed + y);
    std::normal_distribution<float> normal;  // as good as Poisson's at these counts
    for (int x = 0; x < image.width; ++x)
      image(x, y) = std::max(0.0F, image(x, y) + normal(own) * std::sqrt(scale * image(x, y)));
  });
}

}  // namespace

XraySimulator::XraySimulator(Device& device, std::span<const Object> objects)
    : all_tissue_(device, objects, Tissue::all), bone_(device, objects, Tissue::bone) {
  // The densest voxel of a volume in no known units is taken for cortical bone, unless it is metal.
  for (const Object& object : objects) {
    const Volume& volume = *object.volume;
    const float densest = volume.material == Material::metal ? 12.0F : 1.5F;
    water_per_unit_.push_back(volume.units == Units::hu ? 1.0F : densest / std::max(volume.highest, 1e-9F));
  }
}

Image XraySimulator::expose(const Camera& camera, std::span<const std::optional<Rigid>> poses, const Exposure& exposure,
                            Random& random, std::span<const Frustum> titanium) const {
  Image water(camera.width(), camera.height());
  Image mineral = water;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (!poses[i]) continue;
    const auto add = [&](const Image& term, Image& sum) {
      for (std::size_t k = 0; k < sum.pixels.size(); ++k) sum.pixels[k] += water_per_unit_[i] * term.pixels[k];
    };
    add(all_tissue_.draw(camera, i, *poses[i]), water);
    add(bone_.draw(camera, i, *poses[i]), mineral);
  }
  for (int i = 0; i < exposure.instruments; ++i) add_instrument(water, random);
  if (!titanium.empty()) {
    PixelArray path = PixelArray::Zero(water.width, water.height);
    ProjectedParts(titanium, camera).add_to(path, {0, 0});
    PixelArray::Map(water.pixels.data(), water.width, water.height) += 6 * path;
    PixelArray::Map(mineral.pixels.data(), water.width, water.height) += 15 * path;
  }

  // Half of the photons at about 50 keV and half at 90, so the beam hardens. Coefficients are for each mm.
  Image beam(water.width, water.height);
  parallel_for(beam.height, 16, [&](int y) {
    for (int x = 0; x < beam.width; ++x) {
      beam(x, y) = 0.5F * (std::exp(-0.023F * water(x, y) - 0.025F * mineral(x, y)) +
                           std::exp(-0.017F * water(x, y) - 0.004F * mineral(x, y)));
    }
  });
  // Scatter comes from where the beam is both stopped and let through, and is spread far and wide.
  Image scattered = resample(beam, 32, 32, 0.5);
  for (float& value : scattered.pixels) value *= -std::log(std::max(value, 1e-9F)) / 3;
  scattered = resample(blur(scattered, 4), beam.width, beam.height, 0);
  if (exposure.blur_pixels > 0) beam = blur(beam, exposure.blur_pixels);
  for (std::size_t k = 0; k < beam.pixels.size(); ++k)
    beam.pixels[k] += static_cast<float>(exposure.scatter) * scattered.pixels[k];
  if (exposure.photons > 0) add_noise(beam, exposure.photons, random);
  for (float& value : beam.pixels) value = std::min(kWhite, kWhite * value);
  return beam;
}

std::array<Frustum, 3> screw_along(const Segment& path, double diameter_mm) {
  const double radius = diameter_mm / 2;
  const Vec3 shoulder = path.at(path.length() - radius);
  return {{{path.at(-2 * diameter_mm), path.entry, diameter_mm, diameter_mm},
           {path.entry, shoulder, radius, radius},
           {shoulder, path.tip, radius, radius / 2}}};
}

Rigid perturbed_pose(const Rigid& truth, const Shape& shape, double distance_mm, Random& random) {
  if (distance_mm <= 0 || shape.points.empty()) return truth;
  Vec6 step;
  step.head<3>() = random_normal_vector(random);
  step.tail<3>() = random_normal_vector(random) / std::max(60.0, shape.lengths.norm() / std::sqrt(12.0));
  const auto moved = [&] { return Rigid(motion_about(truth * shape.centroid, step) * truth); };
  for (int round = 0; round < 8; ++round) step *= distance_mm / mean_distance(moved(), truth, shape.points);
  return moved();
}

}  // namespace rayfit
