#include "core/calibration/cube.h"

#include <fmt/format.h>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/geometry/landmarks.h"

namespace rayfit {
namespace {

constexpr std::size_t kLeastBeads = 10;

/// Four clicks hardly tell the focal length, and not always the hand, so each is tried.
std::vector<Camera> cameras_from_clicks(const Image& image, std::span<const Vec3> beads,
                                        const std::map<int, Vec2>& clicks) {
  // The beads are scaled to the size of a bone, which is what a fit of landmarks expects.
  Eigen::AlignedBox3d box;
  for (const Vec3& bead : beads) box.extend(bead);
  const Affine scaled_from_world(Eigen::Scaling(200 / box.diagonal().norm()));
  std::vector<Landmark> landmarks;
  for (const auto& [bead, pixel] : clicks) landmarks.push_back({scaled_from_world * beads[bead], 0, pixel});

  std::vector<Camera> cameras;
  for (const double hand : {1, -1}) {
    for (const double widths : {1.2, 1.7, 2.3, 3.0, 4.0, 5.5, 8.0, 14.0}) {
      const double focal = widths * std::max(image.width, image.height);
      Mat34 projection;
      projection << hand * focal, 0, image.width / 2.0, 0, 0, focal, image.height / 2.0, 0, 0, 0, 1, 0;
      const Camera at_origin(projection, image.width, image.height);
      const Rigid pose = pose_from_landmarks(landmarks, {&at_origin, 1}).world_from_volume;
      cameras.emplace_back(projection * pose.matrix() * scaled_from_world.matrix(), image.width, image.height);
    }
  }
  return cameras;
}

class BeadMatcher {
 public:
  BeadMatcher(std::vector<Spot> spots, double radius, std::span<const Vec3> beads)
      : spots_(strongest(std::move(spots), beads.size())), index_(spots_), radius_(radius), beads_(beads) {}

  /// Matches the beads to spots and fits the camera to them in turn, ever more strictly.
  [[nodiscard]] std::optional<CubeFit> fit_from(Camera camera) const {
    constexpr int kRounds = 8;
    CubeFit fit{std::move(camera), {}};
    double reach = 0.025 * std::max(fit.camera.width(), fit.camera.height());
    for (int round = 0; round < kRounds; ++round) {
      const auto [points, pixels] = matches(fit.camera, reach);
      if (points.size() < kLeastBeads) return std::nullopt;
      try {
        fit.camera = camera_from_points(points, pixels, fit.camera.width(), fit.camera.height()).camera;
      } catch (const InputError&) {
        return std::nullopt;  // these matches lie in one plane
      }
      fit.residuals.clear();
      std::vector<double> misses;
      for (std::size_t i = 0; i < points.size(); ++i)
        misses.push_back(
            fit.residuals.emplace_back(SpotResidual{pixels[i], pixels[i] - fit.camera.project(points[i])}).miss.norm());
      reach = std::clamp(3.5 * median(misses), std::min(0.3, reach), reach);
    }
    return fit;
  }

 private:
  static std::vector<Spot> strongest(std::vector<Spot> spots, std::size_t beads) {
    spots.resize(std::min(spots.size(), 2 * beads));
    const double least = spots.empty() ? 0 : 0.2 * spots[spots.size() / 8].contrast;
    std::erase_if(spots, [&](const Spot& spot) { return spot.contrast < least; });
    return spots;
  }

  /// Beads whose projections touch shift each other's spots, and are left out.
  [[nodiscard]] std::pair<std::vector<Vec3>, std::vector<Vec2>> matches(const Camera& camera, double reach) const {
    std::vector<Spot> footprints;
    for (const Vec3& bead : beads_)
      footprints.push_back({camera.sees(bead, 1) ? camera.project(bead) : Vec2(-1e9, -1e9)});
    const SpotIndex crowd(footprints);
    std::pair<std::vector<Vec3>, std::vector<Vec2>> found;
    for (std::size_t i = 0; i < beads_.size(); ++i) {
      const std::vector<int> nearest = index_.near(footprints[i].pixel, reach);
      if (nearest.empty() || crowd.near(footprints[i].pixel, 3.5 * radius_).size() > 1) continue;
      const Vec2& pixel = spots_[nearest[0]].pixel;
      if (crowd.near(pixel, 2 * reach).at(0) != static_cast<int>(i)) continue;
      found.first.push_back(beads_[i]);
      found.second.push_back(pixel);
    }
    return found;
  }

  std::vector<Spot> spots_;
  SpotIndex index_;
  double radius_;
  std::span<const Vec3> beads_;
};

/// Whether much of the phantom is accounted for, with the clicked beads where they were clicked.
bool is_convincing(const CubeFit& fit, std::span<const Vec3> beads, const std::map<int, Vec2>& clicks) {
  const double side = std::max(fit.camera.width(), fit.camera.height());
  const auto shown = std::ranges::count_if(beads, [&](const Vec3& bead) { return fit.camera.sees(bead); });
  const auto is_as_clicked = [&](const auto& click) {
    return (fit.camera.project(beads[click.first]) - click.second).norm() < side / 60;
  };
  return 2 * std::ssize(fit.residuals) >= shown && root_mean_square(fit.residuals) < side / 500 &&
         std::ranges::all_of(clicks, is_as_clicked);
}

}  // namespace

CubeFit fit_cube(const Image& image, std::span<const Vec3> beads, const std::map<int, Vec2>& clicks) {
  if (beads.size() < kLeastBeads)
    throw InputError(fmt::format("a camera needs a phantom of {} beads or more, not {}", kLeastBeads, beads.size()));
  if (clicks.size() < 4) throw InputError(fmt::format("four beads must be clicked, not {}", clicks.size()));
  const std::vector<Camera> starts = cameras_from_clicks(image, beads, clicks);
  const std::vector<double> radii = spot_radii(image);
  std::vector<std::optional<CubeFit>> fits(2 * radii.size() * starts.size());
  parallel_for(2 * static_cast<int>(radii.size()), 1, [&](int i) {
    const BeadMatcher matcher(find_spots(image, radii[i / 2], i % 2 == 0), radii[i / 2], beads);
    for (std::size_t k = 0; k < starts.size(); ++k) fits[i * starts.size() + k] = matcher.fit_from(starts[k]);
  });
  std::erase_if(fits, [&](const std::optional<CubeFit>& fit) { return !fit || !is_convincing(*fit, beads, clicks); });
  if (fits.empty()) {
    throw InputError(
        "no cube was found in the image: no camera puts half of the framespec's beads on spots, with the clicked "
        "ones where they were clicked. Check the beads' numbers, and undo any distortion first");
  }
  return std::ranges::max_element(fits, {},
                                  [](const std::optional<CubeFit>& fit) {
                                    return std::pow(fit->residuals.size(), 2) /
                                           (root_mean_square(fit->residuals) + 0.01);
                                  })
      ->value();
}

}  // namespace rayfit
