#include "core/registration/ball.h"

#include <algorithm>
#include <cmath>

#include "core/search/population.h"

namespace rayfit {
namespace {

using Across = Eigen::Matrix<double, 3, 2>;

Across axes_across(const Camera& camera, const Vec3& point) {
  const Vec3 ray = camera.ray_to(point).normalized();
  return (Across() << ray.unitOrthogonal(), ray.cross(ray.unitOrthogonal())).finished();
}

float between_pixels(const Image& map, float x, float y) {
  const int column = static_cast<int>(x);
  const float* above = map.row(static_cast<int>(y)) + column;
  const float* below = above + map.width;
  const float across = x - static_cast<float>(column);
  const float upper = above[0] + across * (above[1] - above[0]);
  return upper + (y - static_cast<float>(static_cast<int>(y))) * (below[0] + across * (below[1] - below[0]) - upper);
}

/// A move on a lattice of half steps.
struct Site {
  Eigen::Vector3f halves;
  float value = 0;
};

/// At least the `count` best of the sites within so many steps.
template <class Value>
std::vector<Site> best_sites(int steps, bool in_space, int count, const Value& value_at) {
  const int most = 2 * steps - 1;
  std::vector<Site> sites;
  float least = -HUGE_VALF;
  for (int z = in_space ? -most : 0; z <= (in_space ? most : 0); ++z) {
    for (int y = -most; y <= most; ++y) {
      for (int x = -most; x <= most; ++x) {
        if (x * x + y * y + z * z > most * most) continue;
        const Eigen::Vector3f halves = Eigen::Vector3i(x, y, z).cast<float>();
        if (const float value = value_at(halves); value > least) sites.push_back({halves, value});
      }
    }
    if (std::ssize(sites) < 2 * count) continue;
    std::ranges::nth_element(sites, sites.begin() + count, std::greater{}, &Site::value);
    least = sites[count].value;
    sites.resize(count);
  }
  return sites;
}

}  // namespace

Ball::Ball(const Evaluator& whole, const Placed& placed, const Drawn& drawn, std::unique_ptr<Model> part,
           const Vec3& place)
    : log_(whole.log().aside()),
      part_(std::move(part)),
      pose_(placed.world_from_volume * placed.deformation.nearest_rigid(part_->shape().few_points())),
      centre_(pose_ * place),
      evaluator_(log_, whole.pyramid().for_part({part_.get(), placed.world_from_volume, placed.deformation}, drawn)),
      directions_(whole.pyramid().has_parallax() ? Eigen::Matrix3Xd(Mat3::Identity())
                                                 : Eigen::Matrix3Xd(axes_across(whole.views()[0].camera, centre_))) {}

std::vector<Vec3> Ball::optima(double reach_mm, bool looks_far) {
  Candidates initial{{pose_}};
  if (looks_far) {
    for (const Vec3& move : peaks(reach_mm)) initial.push_back({moved(move)});
  }
  const Motion motion(part_->shape(), pose_, directions_, 1.15 * reach_mm);
  Random unused;
  Population population({evaluator_, motion, unused}, initial);
  population.optimise(kJudging, 2);
  population.keep(best_distinct(population.candidates(), initial.size(), evaluator_.pixel_mm(kJudging) / 4,
                                part_->shape(), evaluator_.views()));
  population.optimise(kFinest, 2);
  Candidates found = population.candidates();
  sort_best_first(found);
  std::vector<Vec3> moves;
  for (const Candidate& optimum : found) moves.emplace_back(optimum.pose.translation() - pose_.translation());
  return moves;
}

std::vector<Quadratic> Ball::quadratics(std::span<const Vec3> moves) {
  std::vector<Probe> probes;
  for (const Vec3& move : moves) probes.push_back({moved(move)});
  return evaluator_.quadratics(kFinest, probes);
}

// A view sees only the shift across its beam, so one map for each view gives the score of every move in space.
[[gnu::flatten]] std::vector<Vec3> Ball::peaks(double reach_mm) {
  constexpr int kPeaks = 4;
  constexpr double kMostSteps = 9;
  constexpr float kApartHalves = 3;
  const double step_mm = std::max(1.15 * evaluator_.pixel_mm(kJudging), reach_mm / kMostSteps);
  const int steps = static_cast<int>(std::ceil(reach_mm / step_mm - 1e-6));
  const int side = 2 * steps + 1;
  std::vector<Across> axes;
  std::vector<Image> maps(evaluator_.view_count(), Image(side, side));
  std::vector<Probe> probes;
  std::vector<float*> cells;
  for (int view = 0; view < evaluator_.view_count(); ++view) {
    axes.push_back(axes_across(evaluator_.views()[view].camera, centre_));
    for (int cell = 0; cell < side * side; ++cell) {
      const Vec2 shift = Eigen::Array2i(cell % side, cell / side).cast<double>() - steps;
      if (shift.norm() > steps + 0.5) continue;
      probes.push_back({moved(step_mm * axes.back() * shift), view});
      cells.push_back(&maps[view].pixels[cell]);
    }
  }
  auto cell = cells.begin();
  for (const Score& score : evaluator_.scores(kJudging, probes)) **cell++ = score.value;

  Mat3 steps_from_halves = Mat3::Zero();
  steps_from_halves.leftCols(directions_.cols()) = directions_ / 2;
  std::vector<Eigen::Matrix<float, 2, 3>> cells_from_halves;
  for (const Across& across : axes)
    cells_from_halves.emplace_back((across.transpose() * steps_from_halves).cast<float>());
  constexpr int kRuledOutByEach = 125;
  std::vector<Site> sites =
      best_sites(steps, directions_.cols() == 3, kPeaks * kRuledOutByEach + 1, [&](const Eigen::Vector3f& halves) {
        float sum = 0;
        for (std::size_t view = 0; view < maps.size(); ++view) {
          const Eigen::Array2f at = (cells_from_halves[view] * halves).array() + static_cast<float>(steps);
          sum += between_pixels(maps[view], at.x(), at.y());
        }
        return sum;
      });
  std::vector<Vec3> moves;
  for (Site taken{Eigen::Vector3f::Zero()}; std::ssize(moves) < kPeaks;) {
    std::erase_if(sites, [&](const Site& site) {
      return (site.halves - taken.halves).squaredNorm() < kApartHalves * kApartHalves;
    });
    if (sites.empty()) break;
    taken = std::ranges::max(sites, {}, &Site::value);
    moves.emplace_back(step_mm * steps_from_halves * taken.halves.cast<double>());
  }
  return moves;
}

}  // namespace rayfit
