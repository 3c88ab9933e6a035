#include "tests/core/support.h"

#include <cstdlib>

#include "core/geometry/rigs.h"

namespace rayfit {

void open_or_skip(const std::string& name, std::unique_ptr<Device>& device) {
  try {
    device = open_device(name).device;
  } catch (const InputError& error) {
    const char* required = std::getenv("RAYFIT_REQUIRE_GPU");
    if (name == "cpu" || (required != nullptr && std::string(required) == "1")) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

InFolder::InFolder() : folder_(Path(testing::TempDir()) / fmt::format("rayfit-{:x}", std::random_device()())) {
  create_directories(folder_);
}

testing::AssertionResult is_near(const Rigid& found, const Rigid& expected, double mm, double degrees) {
  const double shift = (found.translation() - expected.translation()).norm();
  const double turn = degrees_between(found, expected);
  return testing::AssertionResult(shift <= mm && turn <= degrees)
         << "apart by " << shift << " mm and " << turn << " degrees";
}

Camera awkward_camera(const Vec3& target, const Vec3& angles) {
  const Mat3 axes = rotation_from_angles(angles);
  return Camera::from_detector(target - axes * Vec3(12, -7, 400), target + axes * Vec3(52, -41, 200),
                               -0.9 * axes.col(0), 1.3 * axes.col(1), 97, 64);
}

Rigid random_pose(Random& random) {
  const Mat3 rotation = random_rotation(random);
  return motion_about(Vec3::Zero(), rotation, 300 * random_normal_vector(random));
}

KnownScene::KnownScene(Device& device, PhantomKind kind, int seed, double start_mm) {
  constexpr int kPixels = 160;
  const bool is_trunk = kind == PhantomKind::pelvis || kind == PhantomKind::spine;
  const double voxel_mm = is_trunk ? 2.5 : 1.2;
  const double pixel_mm = is_trunk ? 2 : 1.2;
  Random random(seed);
  const auto scanned = std::make_shared<const Volume>(make_phantom({kind, seed, voxel_mm, true}));
  const Object exposed{"", std::make_shared<Volume>(make_phantom({kind, seed, 0.8 * voxel_mm, false}))};
  const XraySimulator simulator(device, {&exposed, 1});
  shape = survey_volume(*scanned, false).shape;
  truth = motion_about(shape.centroid, rotation_from_vector(0.1 * random_normal_vector(random)),
                       Vec3(3, -2, 4) - shape.centroid);
  scene.objects = {{name_of(kind), scanned, perturbed_pose(truth, shape, start_mm, random)}};
  for (const double angle : {-20, 60}) {
    const Camera camera = CArm{angle, 5, 1100, 750, {pixel_mm, pixel_mm}}.camera(kPixels, kPixels);
    const Image xray =
        simulator.expose(camera, std::array{std::optional(truth)}, {.photons = 20000, .instruments = 1}, random);
    scene.views.push_back({.name = angle < 0 ? "front" : "side",
                           .camera = camera,
                           .image = std::make_shared<Image>(xray),
                           .depth = {650, 850}});
  }
}

double KnownScene::error_mm(const Outcome& outcome) const {
  const Rigid& found = outcome.objects[0].world_from_volume;
  return scene.views.size() == 1 ? projection_distance(found, truth, shape, scene.views)
                                 : mean_distance(found, truth, shape.points);
}

std::vector<Rigid> poses_around(const KnownScene& known, int count) {
  Random random(2);
  std::vector<Rigid> poses(count, Eigen::Translation3d(0, 0, 3000) * known.truth);
  for (int i = 0; i + 1 < count; ++i)
    poses[i] = perturbed_pose(known.truth, known.shape, i == 0 ? 0 : 2 + 20.0 * i / count, random);
  return poses;
}

Evaluating::Evaluating(Device& device, const KnownScene& known)
    : run(device),
      log(run, 0),
      model(device, known.scene.objects[0].volume),
      evaluator(log, Pyramid(device, model, known.scene.views, upload_xrays(device, known.scene.views), Vec3::Zero())),
      motion(model.shape()),
      random(1) {
  evaluator.pyramid().set_focus(known.truth);
}

Image AlteredDevice::download(const DeviceImage& image) {
  const Image drawn = cpu->download(image);
  return draws_nothing ? Image(drawn.width, drawn.height) : drawn;
}

Ticket<std::vector<ScoreGradient>> AlteredDevice::gradients(Batch batch, Metric metric) {
  std::vector<ScoreGradient> found = cpu->gradients(batch, metric).get();
  for (ScoreGradient& one : found) {
    if (forgotten_motion) one.gradient[*forgotten_motion] = 0;
  }
  return std::async(std::launch::deferred, [found] { return found; });
}

}  // namespace rayfit
