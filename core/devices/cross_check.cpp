#include "core/devices/cross_check.h"

#include "core/geometry/rigs.h"
#include "core/geometry/shot.h"
#include "core/registration/matcher.h"
#include "core/registration/model.h"
#include "core/registration/settings.h"
#include "core/registration/target.h"
#include "core/simulation/phantom.h"

namespace rayfit {

DeviceDifference cross_check(Device& device, Device& reference) {
  const Volume volume = make_phantom({.voxel_mm = 3});
  const Camera camera = CArm{25, 10, 1100, 750, {3, 3}}.camera(pixels_across(32), pixels_across(28));
  const Rigid nudged(Eigen::Translation3d(1, -0.5, 0.7));
  std::vector<Image> drrs;
  std::vector<std::vector<double>> shares;
  for (Device* used : {&reference, &device}) {
    int binning = 1;
    const Grid grid = upload_whole(*used, volume, Tissue::blend, binning);
    used->render(make_passes(camera, grid.voxel_from_volume, *grid.volume),
                 drrs.emplace_back(camera.width(), camera.height()).pixels);
    used->finish();
    const auto target = used->upload(Target(drrs[0], {}, TargetUse::scoring).view());
    const Shot shot = make_shot(camera, grid.voxel_from_volume * nudged, {0, 0, camera.width(), camera.height()});
    shares.emplace_back();
    for (const std::string& metric : names_of<Metric>()) {
      Score score;
      used->score({grid.volume.get(), target.get(), 1, {&shot, 1}}, from_name<Metric>(metric).value(), {&score, 1});
      used->finish();
      shares.back().push_back(share(score));
    }
  }
  const auto pixels = [&](int i) { return Eigen::VectorXf::Map(drrs[i].pixels.data(), std::ssize(drrs[i].pixels)); };
  const auto scores = [&](int i) { return Eigen::VectorXd::Map(shares[i].data(), std::ssize(shares[i])); };
  return {(pixels(1) - pixels(0)).norm() / pixels(0).norm(),
          (scores(1) - scores(0)).cwiseAbs().maxCoeff<Eigen::PropagateNaN>()};
}

}  // namespace rayfit
