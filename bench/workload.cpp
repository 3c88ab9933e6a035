#include "bench/workload.h"

#include <cmath>

#include "core/base/parallel.h"
#include "core/registration/target.h"

namespace rayfit::bench {

std::vector<float> dense_voxels(const Size3& size) {
  std::vector<float> voxels(voxel_count(size));
  parallel_for(size[2], 1, [&](int z) {
    for (int y = 0; y < size[1]; ++y) {
      for (int x = 0; x < size[0]; ++x) {
        voxels[voxel_index(size, x, y, z)] =
            0.5F + static_cast<float>((x / 5 * 7 + y / 7 * 13 + z / 6 * 29 + x / 9 * (y / 11)) % 32) / 64;
      }
    }
  });
  return voxels;
}

Camera bench_camera(const Size3& size, int pixels, double degrees) {
  const Mat3 axes = rotation_from_vector(radians(degrees) * Vec3::UnitY());
  const Vec3 centre = Vec3(size[0] - 1, size[1] - 1, size[2] - 1) / 2;
  const double pitch = 0.75 * size[0] / pixels;
  const Vec3 first_pixel = centre - pitch * (pixels - 1) / 2 * (axes.col(0) + axes.col(1));
  return Camera::from_detector(centre - 2 * size[0] * axes.col(2), first_pixel, pitch * axes.col(0),
                               pitch * axes.col(1), pixels, pixels);
}

Workload::Workload(Device& device, const Size3& size, int pixels) : device_(device) {
  const std::vector<float> voxels = dense_voxels(size);
  volume_ = device.upload(VolumeUpload{.voxels = voxels.data(), .stored_size = size, .size = size});
  for (const double degrees : {11, -17}) {
    const Camera& camera = cameras_.emplace_back(bench_camera(size, pixels + 2, degrees));
    Image drr(camera.width(), camera.height());
    device.render(make_passes(camera, Affine::Identity(), *volume_), drr.pixels);
    device.finish();
    targets_.push_back(device.upload(Target(drr, {}, TargetUse::scanning).view()));
  }
}

std::vector<Shot> Workload::shots(const Camera& camera, int count) const {
  const Vec3 centre = Vec3(volume_->size()[0], volume_->size()[1], volume_->size()[2]) / 2;
  std::vector<Shot> shots(count);
  parallel_for(count, 256, [&](int i) {
    const Vec3 wobble(std::sin(i), std::sin(1.7 * i), std::sin(2.3 * i));
    const Rigid pose = motion_about(centre, rotation_from_vector(wobble.reverse() / centre.x()), wobble);
    shots[i] = make_shot(camera, pose, {0, 0, camera.width(), camera.height()});
  });
  return shots;
}

void Workload::score(int views, int poses, Metric metric) {
  std::vector<std::vector<Score>> scores(views, std::vector<Score>(poses));
  for (int view = 0; view < views; ++view) {
    device_.score({volume_.get(), targets_[view].get(), 1, shots(cameras_[view], poses)}, metric, scores[view]);
  }
  device_.finish();
}

void Workload::scan(int poses) {
  std::vector<BestShift> best(poses);
  device_.scan({volume_.get(), targets_[0].get(), 1, shots(cameras_[0], poses)},
               std::vector(poses, ShiftRange{-16, -16, 33, 33}), false, best);
  device_.finish();
}

}  // namespace rayfit::bench
