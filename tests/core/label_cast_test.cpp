#include "core/objective/label_grid.h"
#include "core/objective/renderer.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// `value(x, y, z)` on a grid about the origin.
template <class Value>
Volume grid_of(const Size3& size, const Vec3& spacing, const Value& value) {
  Volume volume{size, Affine(Eigen::Scaling(spacing)), {}, Units::density};
  volume.volume_from_voxel.pretranslate(-volume.centre());
  for (int z = 0; z < size[2]; ++z) {
    for (int y = 0; y < size[1]; ++y) {
      for (int x = 0; x < size[0]; ++x) volume.voxels.push_back(static_cast<float>(value(x, y, z)));
    }
  }
  measure_values(volume, Units::density);
  return volume;
}

LabelMap map_on(const Volume& volume, const std::vector<Volume>& layers) {
  LabelMapBuilder builder({volume.size, volume.volume_from_voxel});
  for (const Volume& layer : layers) builder.add(layer);
  return std::move(builder).finish({{"seven", 7}});
}

double difference(const Image& one, const Image& other) {
  const auto vector = [](const Image& image) {
    return Eigen::VectorXf::Map(image.pixels.data(), std::ssize(image.pixels));
  };
  return (vector(one) - vector(other)).norm() / vector(other).norm();
}

constexpr Size3 kLabelled{30, 26, 22};

using LabelCast = OnDevice;
RAYFIT_ON_BOTH_DEVICES(LabelCast);

TEST_P(LabelCast, EachChannelIsTheDrrOfItsLabelsAloneFromAnySide) {
  const Vec3 spacing(1.5, 2, 2.5);
  const auto density = [](int x, int y, int z) { return 1.2 + std::sin(0.3 * x + 0.2 * y - 0.4 * z); };
  const auto block = [](int x, int y, int z) { return x / 6 + 5 * (y / 6) + 25 * (z / 4); };
  const auto ball = [](int x, int y, int z) { return (Vec3(x, y, z) - Vec3(12, 12, 10)).norm() < 8 ? 500 : 0; };
  const Volume volume = grid_of(kLabelled, spacing, density);
  const LabelMap map = map_on(volume, {grid_of(kLabelled, spacing, block), grid_of(kLabelled, spacing, ball)});
  ASSERT_EQ(map.labels.size(), 150);
  const auto tensors = open_tensor_device(device().name());
  const Grid grid = upload_labelled(*tensors, volume, map, {{62}, {500}, {62, 63, 500}});
  const Camera far = awkward_camera(Vec3::Zero());
  const Camera wide = Camera::from_detector({1, 2, -3}, {-60, -60, 10}, {3, 0, 0}, {0, 3, 0}, 41, 41);
  Random random(1);
  for (int trial = 0; trial < 8; ++trial) {
    const Camera& camera = trial < 7 ? far : wide;
    Rigid pose = Rigid::Identity();
    if (trial < 7) pose.linear() = random_pose(random).linear();
    for (const Measure measure : {Measure::share, Measure::path}) {
      const auto alone = [&](const auto& is_in) {
        const Object object{"", std::make_shared<Volume>(grid_of(kLabelled, spacing, [&](int x, int y, int z) {
                              return !is_in(x, y, z) ? 0 : measure == Measure::path ? 1 : density(x, y, z);
                            }))};
        return Renderer(device(), {&object, 1}, Tissue::all).draw(camera, 0, pose);
      };
      const std::vector<Image> drawn = draw_labels(*tensors, grid, 3, camera, pose, measure);
      const Image round = alone([&](int x, int y, int z) { return ball(x, y, z) > 0; });
      EXPECT_LT(difference(drawn[0], alone([&](int x, int y, int z) { return block(x, y, z) == 62; })), 0.004);
      EXPECT_LT(difference(drawn[1], round), 0.004);
      EXPECT_LT(difference(drawn[2],
                           alone([&](int x, int y, int z) { return block(x, y, z) / 2 == 31 || ball(x, y, z) > 0; })),
                0.004);
      EXPECT_GT(difference(drawn[0], round), 0.3);
    }
  }
}

TEST_P(LabelCast, RegionsThatAreWiderThanABundleOfRaysLoseNothing) {
  const Size3 size{300, 70, 61};
  const Vec3 spacing = Vec3::Constant(0.5);
  const auto density = [](int x, int y, int z) { return 1.2 + std::sin(0.3 * x + 0.2 * y - 0.4 * z); };
  const auto label = [](int x, int y, int z) { return x == 170 && y == 30 && z == 23 ? 3 : 1 + (x + y > 130 ? 1 : 0); };
  const Volume volume = grid_of(size, spacing, density);
  const LabelMap map = map_on(volume, {grid_of(size, spacing, label)});
  const auto tensors = open_tensor_device(device().name());
  const Grid grid = upload_labelled(*tensors, volume, map, {{1}, {2}, {3}});
  for (const Vec3& way : {Vec3(1, 0.05, 0.02), Vec3(0.2, -1, 0.1), Vec3(0.1, 0.3, 1)}) {
    const Vec3 beam = way.normalized();
    const Vec3 across = 0.4 * beam.unitOrthogonal();
    const Vec3 down = beam.cross(across);
    const Camera camera = Camera::from_detector(-600 * beam, -75 * (across + down), across, down, 150, 150);
    for (const Measure measure : {Measure::share, Measure::path}) {
      const std::vector<Image> drawn = draw_labels(*tensors, grid, 3, camera, Rigid::Identity(), measure);
      for (int own = 1; own <= 3; ++own) {
        const Object alone{"", std::make_shared<Volume>(grid_of(size, spacing, [&](int x, int y, int z) {
                             return label(x, y, z) != own ? 0 : measure == Measure::path ? 1 : density(x, y, z);
                           }))};
        EXPECT_LT(
            difference(drawn[own - 1], Renderer(device(), {&alone, 1}, Tissue::all).draw(camera, 0, Rigid::Identity())),
            own == 3 ? 0.02 : 0.002);
      }
    }
  }
}

TEST(LabelMaps, OneOnAnotherGridKeepsItsNumbersAndItsPlace) {
  const Volume volume = grid_of({20, 20, 20}, Vec3::Ones(), [](int, int, int) { return 1; });
  Volume coarse = grid_of({4, 4, 4}, Vec3::Constant(4), [](int x, int, int) { return x < 1 ? 7 : 90; });
  coarse.volume_from_voxel.prescale(Vec3(-1, 1, 1));
  const LabelMap map = map_on(volume, {coarse});
  EXPECT_EQ(map.labels, (std::vector<Label>{{7, "seven"}, {90, "label90"}}));
  std::vector<int> row;
  for (const int x : {1, 2, 13, 14, 17, 18})
    row.push_back(map.labels_of_region[map.regions[voxel_index(volume.size, x, 9, 9)]][0]);
  EXPECT_EQ(row, (std::vector{0, 90, 90, 7, 7, 0}));

  const LabelMap twice = map_on(volume, {coarse, coarse});
  EXPECT_EQ(twice.labels.size(), 4);
  EXPECT_EQ(twice.labels.back().value, label_in_layer(90, 1));
}

TEST(LabelMaps, WhatIsNoMapOfThisScanIsRefused) {
  const Volume volume =
      grid_of({20, 20, 20}, Vec3::Ones(), [](int x, int y, int z) { return 1 + x + 20 * y + 400 * z; });
  expect_refusal([&] { map_on(volume, {volume}); }, "is it a label map?");
  Volume other = grid_of({4, 4, 4}, Vec3::Ones(), [](int x, int, int) { return x / 2.0; });
  expect_refusal([&] { map_on(volume, {other}); }, "whole numbers");
  other.volume_from_voxel.pretranslate(Vec3(0, 0, 13));
  expect_refusal([&] { map_on(volume, {other}); }, "another scan");
}

}  // namespace
}  // namespace rayfit
