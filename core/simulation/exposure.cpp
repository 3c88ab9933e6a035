#include "core/simulation/exposure.h"

#include <algorithm>
#include <cmath>

#include "core/backend/tensor_device.h"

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
  PixelArray metal = PixelArray::Zero(water.width, water.height);
  if (!titanium.empty()) ProjectedParts(titanium, camera).add_to(metal, {0, 0});

  const Beam tube = make_beam(exposure, water.width, water.height, exposure.photons > 0 ? random() : 0);
  Image beam(water.width, water.height);
  Exposures one{&tube, {{{water.pixels.data()}, {mineral.pixels.data()}, {metal.data()}}}, 1, beam.width, beam.height};
  std::vector<float> scratch(one.scratch_floats());
  one.scratch = scratch.data();
  one.images = beam.pixels.data();
  make_cpu_tensor_device()->expose(one, nullptr);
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
