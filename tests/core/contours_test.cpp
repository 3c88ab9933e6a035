#include "core/image/contours.h"

#include <gtest/gtest.h>

#include <numeric>

#include "core/base/error.h"
#include "core/image/silhouette.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

Contour polygon(const std::vector<Vec2>& corners, double z = 4, bool is_exclusive = false) {
  Contour contour{.is_exclusive = is_exclusive};
  for (const Vec2& corner : corners) contour.points.emplace_back(corner.x(), corner.y(), z);
  return contour;
}

Contour square(double low, double high, double z = 4, bool is_exclusive = false) {
  return polygon({{low, low}, {high, low}, {high, high}, {low, high}}, z, is_exclusive);
}

FilledContours filled(const std::vector<Contour>& contours) { return fill_contours(contours, {{30, 30, 10}}); }

double voxels_in(const std::vector<Contour>& contours) {
  const Volume mask = filled(contours).mask;
  return std::accumulate(mask.voxels.begin(), mask.voxels.end(), 0.0);
}

TEST(Contours, AHoleIsLeftOutHoweverItIsDrawn) {
  EXPECT_EQ(voxels_in({square(4.5, 14.5)}), 100);
  EXPECT_EQ(voxels_in({square(4.5, 14.5), square(7.5, 11.5)}), 84);
  EXPECT_EQ(voxels_in({square(7.5, 11.5, 4, true), square(4.5, 14.5, 4, true)}), 84);
  const Contour keyhole = polygon({{4.5, 4.5},
                                   {14.5, 4.5},
                                   {14.5, 14.5},
                                   {4.5, 14.5},
                                   {4.5, 9},
                                   {7.5, 9},
                                   {7.5, 11.5},
                                   {11.5, 11.5},
                                   {11.5, 7.5},
                                   {7.5, 7.5},
                                   {7.5, 9},
                                   {4.5, 9}});
  EXPECT_EQ(voxels_in({keyhole}), 84);
  EXPECT_EQ(voxels_in({square(4.5, 14.5), square(7.5, 11.5), square(8.5, 10.5)}), 88);
}

TEST(Contours, OnlyPlainContoursThatOverlapInPartAreTold) {
  EXPECT_TRUE(filled({square(4.5, 14.5), square(9.5, 19.5)}).has_crossings);
  EXPECT_FALSE(filled({square(4.5, 14.5, 4, true), square(9.5, 19.5, 4, true)}).has_crossings);
  EXPECT_FALSE(filled({square(4.5, 14.5), square(7.5, 11.5)}).has_crossings);
}

TEST(Contours, WhatIsBeyondTheGridIsCutOffAndATiltIsRefused) {
  EXPECT_EQ(voxels_in({square(24.5, 1e6)}), 25);
  EXPECT_TRUE(filled({square(4.5, 14.5, 40)}).mask.voxels.empty());
  Contour tilted = square(4.5, 14.5);
  tilted.points[2].z() += 3;
  EXPECT_THROW(filled({tilted}), InputError);
}

TEST(Silhouette, CoversTheMaskAndItsMargin) {
  const Volume mask = filled({square(9.5, 19.5)}).mask;
  const Camera camera = Camera::from_detector({14.5, 14.5, -996}, {-10, -10, 4}, Vec3::UnitX(), Vec3::UnitY(), 50, 50);
  const Image bare = silhouette(mask, Rigid::Identity(), camera);
  EXPECT_NEAR(std::accumulate(bare.pixels.begin(), bare.pixels.end(), 0.0), 100, 22);
  EXPECT_EQ(bare(25, 25), 1);
  EXPECT_EQ(bare(33, 25), 0);
  const Image wide = silhouette(mask, Rigid::Identity(), camera, 5);
  EXPECT_EQ(wide(33, 25), 1);
  EXPECT_EQ(wide(37, 25), 0);
}

}  // namespace
}  // namespace rayfit
