#include "bench/workload.h"

#include <cmath>

#include "core/base/parallel.h"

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

Batch nearby_tasks(const Comparison& comparison, const Camera& camera, int count) {
  const Size3& size = comparison.volume->size();
  const Vec3 centre = Vec3(size[0], size[1], size[2]) / 2;
  Batch batch{{comparison}, std::vector<Task>(count)};
  parallel_for(count, 256, [&](int i) {
    const Vec3 wobble(std::sin(i), std::sin(1.7 * i), std::sin(2.3 * i));
    const Rigid pose = motion_about(centre, rotation_from_vector(wobble.reverse() / centre.x()), wobble);
    batch.tasks[i].shot = make_shot(camera, {pose, Mat3::Identity(), size}, {0, 0, camera.width(), camera.height()});
  });
  return batch;
}

Workload::Workload(Device& device, const Size3& size, int pixels) : device_(device) {
  const std::vector<float> voxels = dense_voxels(size);
  volume_ = std::move(
      device.upload({.voxels = voxels.data(), .stored_size = size, .size = size}, std::array{TissueRule{}})[0]);
  for (const double degrees : {11, -17}) {
    const Camera& camera = cameras_.emplace_back(bench_camera(size, pixels + 2, degrees));
    const auto drr = device.draw(make_passes(camera, {Affine::Identity(), Mat3::Identity(), size}, *volume_)).get();
    const TargetRecipe recipe{drr.get(),
                              nullptr,
                              {0, 0, camera.width(), camera.height()},
                              {.is_transmission = false},
                              {{camera.width(), camera.height(), TargetUse::scanning}}};
    targets_.push_back(std::move(device.make_targets({recipe}).get()[0]));
  }
}

Batch Workload::batch(int view, int poses) const {
  return nearby_tasks({volume_.get(), targets_[view].get(), nullptr, 1}, cameras_[view], poses);
}

void Workload::score(int views, int poses, Metric metric) {
  std::vector<Ticket<std::vector<Score>>> tickets(views);
  for (int view = 0; view < views; ++view) tickets[view] = device_.scores(batch(view, poses), metric);
  for (auto& ticket : tickets) ticket.get();
}

void Workload::differentiate() {
  std::array tickets{device_.gradients(batch(0, 1), Metric::patch_gradient),
                     device_.gradients(batch(1, 1), Metric::patch_gradient)};
  for (auto& ticket : tickets) ticket.get();
}

void Workload::scan(int poses) { device_.scan({batch(0, poses), {-16, -16, 33, 33}}).get(); }

}  // namespace rayfit::bench
