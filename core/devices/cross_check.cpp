#include "core/devices/cross_check.h"

#include "core/geometry/rigs.h"
#include "core/geometry/shot.h"
#include "core/objective/model.h"
#include "core/scene/settings.h"
#include "core/simulation/phantom.h"

namespace rayfit {

DeviceDifference cross_check(Device& device, Device& reference) {
  const Volume volume = make_phantom({.voxel_mm = 3});
  const Camera camera = CArm{25, 10, 1100, 750, {3, 3}}.camera(pixels_across(32), pixels_across(28));
  const Rigid nudged(Eigen::Translation3d(1, -0.5, 0.7));
  std::vector<Image> drrs;
  std::vector<std::vector<double>> shares;
  for (Device* used : {&reference, &device}) {
    const Grid grid = upload_whole(*used, volume, Tissue::blend);
    drrs.push_back(used->download(*used->draw(grid.passes(camera, Rigid::Identity())).get()));
    const auto xray = used->upload(std::make_shared<Image>(drrs[0]));
    const Window whole{0, 0, camera.width(), camera.height()};
    const auto targets =
        used->make_targets({{xray.get(), nullptr, whole, {.is_transmission = false}, {{whole.width, whole.height}}}})
            .get();
    const Batch batch{{{grid.volume.get(), targets[0].get(), nullptr, 1}},
                      {{make_shot(camera, grid.placed(nudged), whole), 0}}};
    shares.emplace_back();
    for (const std::string& metric : names_of<Metric>())
      shares.back().push_back(share(used->scores(batch, from_name<Metric>(metric).value()).get()[0]));
  }
  const auto pixels = [&](int i) { return Eigen::VectorXf::Map(drrs[i].pixels.data(), std::ssize(drrs[i].pixels)); };
  const auto scores = [&](int i) { return Eigen::VectorXd::Map(shares[i].data(), std::ssize(shares[i])); };
  return {(pixels(1) - pixels(0)).norm() / pixels(0).norm(),
          (scores(1) - scores(0)).cwiseAbs().maxCoeff<Eigen::PropagateNaN>()};
}

}  // namespace rayfit
