#include <numeric>

#include "core/image/filled_mesh.h"
#include "core/image/thin_tool.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// Each triangle has corners of its own, as in an STL file.
void add_box(Mesh& mesh, const Vec3& low, const Vec3& high) {
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    const int side = face % 2;
    for (const int corner : {0, 1, 3, 0, 3, 2}) {
      Vec3 share;
      share[axis] = side;
      share[(axis + 2 - side) % 3] = corner & 1;
      share[(axis + 1 + side) % 3] = corner >> 1;
      mesh.vertices.emplace_back(low + share.cwiseProduct(high - low));
    }
  }
  for (int first = 3 * static_cast<int>(mesh.triangles.size()); first < std::ssize(mesh.vertices); first += 3)
    mesh.triangles.push_back({first, first + 1, first + 2});
}

Mesh brick() {
  Mesh mesh;
  add_box(mesh, {100, 0, 0}, {120, 30, 10});
  return welded(mesh);
}

double filled_mm3(const Mesh& mesh, Material material = Material::metal) {
  const Volume volume = fill_mesh(mesh, material);
  return std::accumulate(volume.voxels.begin(), volume.voxels.end(), 0.0) * volume.spacing().prod();
}

TEST(Mesh, AnObliqueWireStaysSolidAsATool) {
  Mesh wire;
  add_box(wire, {0, 0, 0}, {250, 0.9, 0.9});
  wire = welded(wire);
  const Eigen::Quaterniond oblique = Eigen::Quaterniond::FromTwoVectors(Vec3::UnitX(), Vec3::Ones());
  for (Vec3& vertex : wire.vertices) vertex = oblique * vertex;
  const auto solid_share = [](const Volume& volume) {
    return static_cast<double>(std::ranges::count_if(volume.voxels, [](float own) { return own > 0.9F; })) /
           std::accumulate(volume.voxels.begin(), volume.voxels.end(), 0.0);
  };
  const Volume tool = fill_tool(wire, 0.3);
  EXPECT_GT(solid_share(tool), 0.4);
  EXPECT_LT(solid_share(fill_mesh(wire, Material::metal)), 0.05);
  EXPECT_LT((survey_volume(tool, true).shape.centroid - oblique * Vec3(125, 0.45, 0.45)).norm(), 0.5);
  EXPECT_LT(least_tool_mask_mm(tool), 0.9);
}

TEST(Mesh, IsFilledInItsOwnFrameWhicheverWayItsTrianglesFace) {
  Mesh mesh = brick();
  EXPECT_EQ(mesh.vertices.size(), 8U);
  EXPECT_NEAR(mesh.volume(), 6000, 1e-6);
  EXPECT_NEAR(filled_mm3(mesh), 6000, 30);
  EXPECT_LT((survey_volume(fill_mesh(mesh, Material::metal), true).shape.centroid - Vec3(110, 15, 5)).norm(), 0.3);
  for (auto& triangle : mesh.triangles) {
    std::swap(triangle[0], triangle[1]);
    if ((&triangle - mesh.triangles.data()) % 6 == 5) {
      EXPECT_NEAR(filled_mm3(mesh), 6000, 30);
    }
  }
  EXPECT_NEAR(mesh.volume(), -6000, 1e-6);
  EXPECT_LT(filled_mm3(mesh, Material::bone), 4000);
}

TEST(Mesh, PartsThatOverlapAreFilledOnce) {
  Mesh mesh;
  add_box(mesh, {0, 0, 0}, {20, 30, 10});
  add_box(mesh, {5, 5, 5}, {15, 15, 25});
  EXPECT_NEAR(filled_mm3(welded(mesh)), 7500, 40);
}

TEST(Mesh, TheGapBetweenPartsStaysEmptyOnceTheirTrianglesAgree) {
  Mesh mesh;
  add_box(mesh, {0, 0, 0}, {20, 30, 10});
  add_box(mesh, {0, 0, 20}, {20, 30, 30});
  for (const int facing_the_gap : {10, 11, 20, 21})
    std::swap(mesh.triangles[facing_the_gap][0], mesh.triangles[facing_the_gap][1]);
  mesh = welded(mesh);
  EXPECT_GT(filled_mm3(mesh), 17000);
  orient(mesh);
  EXPECT_NEAR(filled_mm3(mesh), 12000, 60);
}

TEST(Mesh, AHoleIsCapped) {
  Mesh mesh = brick();
  EXPECT_EQ(close_holes(mesh).count, 0);
  std::erase_if(mesh.triangles, [&](const std::array<int, 3>& corners) {
    return std::ranges::all_of(corners, [&](int corner) { return mesh.vertices[corner].z() == 10; });
  });
  EXPECT_LT(filled_mm3(mesh), 100);
  const Holes holes = close_holes(mesh);
  EXPECT_EQ(holes.count, 1);
  EXPECT_NEAR(holes.area, 600, 1e-6);
  EXPECT_NEAR(filled_mm3(mesh), 6000, 30);
}

/// A tray with a keel and a peg behind it, and X-rays of it that are cast through the boxes themselves.
/// `stem_mm` adds a stem, with its length in the mesh and then in the X-rays.
struct SimulatedImplant {
  SimulatedImplant(double opacity, bool is_symmetric, const std::vector<Vec3>& angles,
                   std::optional<Vec2> stem_mm = {}) {
    std::vector<Eigen::AlignedBox3d> boxes{{Vec3(-35, -22, 0), Vec3(35, 22, 5)},
                                           {Vec3(-16, -12, -30), Vec3(16, -6, 0)},
                                           {Vec3(-4, 8, -14), Vec3(4, 16, 0)}};
    if (!is_symmetric) boxes.emplace_back(Vec3(18, -20, 5), Vec3(32, 10, 25));
    Mesh mesh;
    for (const Eigen::AlignedBox3d& box : boxes) add_box(mesh, box.min(), box.max());
    if (stem_mm) {
      const auto stem = [](double length) { return Eigen::AlignedBox3d(Vec3(-24, 2, -length), Vec3(-17, 9, 0)); };
      add_box(mesh, stem(stem_mm->x()).min(), stem(stem_mm->x()).max());
      boxes.push_back(stem(stem_mm->y()));
    }
    const Rigid start = motion_about(Vec3::Zero(), rotation_from_angles({3, -2, 4}), {3, 2, -2});
    scene.objects.push_back({"tray", std::make_shared<Volume>(fill_mesh(welded(mesh), Material::metal)), start});
    Random random(1);
    std::normal_distribution<float> noise(0, 0.01F);
    for (const Vec3& turn : angles) {
      const Mat3 rotation = rotation_from_angles(turn);
      constexpr int kPixels = 320;
      const Camera camera =
          Camera::from_detector(rotation * Vec3(0, -800, 0), rotation * Vec3(-80, 200, 80), rotation * Vec3(0.5, 0, 0),
                                rotation * Vec3(0, 0, -0.5), kPixels, kPixels);
      auto image = std::make_shared<Image>(kPixels, kPixels);
      for (int y = 0; y < kPixels; ++y) {
        for (int x = 0; x < kPixels; ++x) {
          const Eigen::Array3d ray = camera.ray(Vec2(x, y)).normalized();
          double path = 0;
          for (const Eigen::AlignedBox3d& box : boxes) {
            const Eigen::Array3d low = (box.min() - camera.source()).array() / ray;
            const Eigen::Array3d high = (box.max() - camera.source()).array() / ray;
            path += std::max(0.0, low.max(high).minCoeff() - low.min(high).maxCoeff());
          }
          (*image)(x, y) = static_cast<float>(1 - std::exp(-opacity * path)) + noise(random);
        }
      }
      scene.views.push_back(
          {.name = "view", .camera = camera, .image = image, .intensity = {Polarity::attenuation, false}});
    }
  }

  ObjectOutcome registered(Device& device) const {
    return Engine(device).run(scene, {.search = Search::wide}).objects[0];
  }

  Scene scene;
};

class Implants : public OnDevice {
 protected:
  const std::vector<Vec3> biplane_{{15, 0, 20}, {-10, 0, 100}};
};

TEST_P(Implants, AreFoundWithTheirOpacity) {
  for (const double opacity : {0.04, 0.4}) {
    const ObjectOutcome found = SimulatedImplant(opacity, false, biplane_).registered(device());
    EXPECT_TRUE(is_near(found.world_from_volume, Rigid::Identity(), 0.3, 1));
    EXPECT_THAT(found.codes(), testing::ElementsAre("checks-passed"));
    EXPECT_NEAR(std::log2(found.evidence.opacity / opacity), 0, 1.1);
  }
}

TEST_P(Implants, ASymmetricOneIsTrustedInTwoViewsAndHasATwinInOne) {
  const ObjectOutcome in_two = SimulatedImplant(0.4, true, biplane_).registered(device());
  EXPECT_THAT(in_two.codes(), testing::ElementsAre("checks-passed", "symmetric"));
  const ObjectOutcome in_one = SimulatedImplant(0.4, true, {{8, 0, 80}}).registered(device());
  EXPECT_EQ(in_one.verdict, Verdict::doubtful);
  EXPECT_THAT(in_one.codes(), testing::Contains("twin-pose"));
  EXPECT_LT(degrees_between(in_one.world_from_volume, Rigid::Identity()), 2);
}

TEST_P(Implants, OneWhoseStemHasAnotherLengthIsNotTrusted) {
  EXPECT_EQ(SimulatedImplant(0.4, false, biplane_, Vec2(50, 50)).registered(device()).verdict, Verdict::trusted);
  for (const double longer_mm : {-5, 7}) {
    const ObjectOutcome found = SimulatedImplant(0.4, false, biplane_, Vec2(50 - longer_mm, 50)).registered(device());
    EXPECT_THAT(found.codes(), testing::ElementsAre("parts-move"));
    EXPECT_NEAR(found.evidence.mesh_end.value_or(MeshEnd{}).longer_mm, longer_mm, 1.5);
  }
  EXPECT_NE(SimulatedImplant(0.4, false, biplane_, Vec2(70, 50)).registered(device()).verdict, Verdict::trusted);
}

TEST_P(Implants, OneOfAnotherSizeIsNotTrusted) {
  for (const double scale : {0.96, 1.04}) {
    SimulatedImplant implant(0.4, false, biplane_);
    auto resized = std::make_shared<Volume>(*implant.scene.objects[0].volume);
    resized->volume_from_voxel.prescale(scale);
    implant.scene.objects[0].volume = resized;
    EXPECT_NE(implant.registered(device()).verdict, Verdict::trusted) << scale;
  }
}

TEST_P(Implants, TheOtherSidesIsNotTrusted) {
  SimulatedImplant implant(0.4, false, biplane_);
  auto mirrored = std::make_shared<Volume>(*implant.scene.objects[0].volume);
  mirrored->volume_from_voxel.prescale(Vec3(-1, 1, 1));
  implant.scene.objects[0].volume = mirrored;
  EXPECT_NE(implant.registered(device()).verdict, Verdict::trusted);
}

RAYFIT_ON_BOTH_DEVICES(Implants);

}  // namespace
}  // namespace rayfit
