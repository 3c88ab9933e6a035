#include "core/registration/local_match.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/search/population.h"

namespace rayfit {
namespace {

// A large ball has more to go by, and a small one less bone that may have stayed behind.
constexpr std::array kRadiiMm{40.0, 28.0, 19.0};
constexpr double kReachMm = 13;
constexpr double kUsualPixelMm = 0.8;  // on the judging level; with finer ones all lengths shrink

// docs/method.md says on what these were fitted.
constexpr double kNatsPerGain = 0.62;
constexpr double kHeldNats = 5.5;
constexpr double kRelaxedNats = 4.5;
constexpr double kAbsentNats = -1.8;
constexpr double kTail = 1.25;          // the prior of a move d mm from the relaxed fit's is (1 + d²)^-kTail
constexpr double kExpectedShare = 0.2;  // of the whole's match, under which a ball counts as absent
constexpr double kHeldVariance = 0.4;
constexpr double kRelaxedVariance = 2.6;
constexpr double kHessianWeight = 1.2;
constexpr double kUnevenShare = 0.11;  // of a ball's move, by which its middle differs
constexpr double kAbsentMm = 3;

using Across = Eigen::Matrix<double, 3, 2>;

Across axes_across(const Camera& camera, const Vec3& point) {
  const Vec3 ray = camera.ray_to(point).normalized();
  return (Across() << ray.unitOrthogonal(), ray.cross(ray.unitOrthogonal())).finished();
}

/// A soft ball of bone, whose moves are translations in the world.
class Ball {
 public:
  Ball(ObjectLog& log, const Pyramid& whole, const Placed& placed, const Drawn& drawn, std::unique_ptr<Model> part,
       const Vec3& place)
      : part_(std::move(part)),
        pose_(placed.world_from_volume * placed.deformation.nearest_rigid(part_->shape().few_points())),
        centre_(pose_ * place),
        evaluator_(log, whole.for_part({part_.get(), placed.world_from_volume, placed.deformation}, drawn)),
        directions_(whole.has_parallax() ? Eigen::Matrix3Xd(Mat3::Identity())
                                         : Eigen::Matrix3Xd(axes_across(whole.views()[0].camera, centre_))) {}

  /// The moves that score best near each of `moves` and, if it `looks_far`, anywhere within reach. The best is first.
  std::vector<Vec3> optima(std::vector<Vec3> moves, double reach_mm, bool looks_far) {
    if (looks_far) add_peaks(reach_mm, moves);
    const Motion motion(part_->shape(), pose_, directions_, 1.15 * reach_mm);
    Random unused;
    Candidates initial;
    for (const Vec3& move : moves) initial.push_back({moved(move)});
    Population population({evaluator_, motion, unused}, initial);
    population.optimise(kJudging, 2);
    population.keep(best_distinct(population.candidates(), initial.size(), evaluator_.pixel_mm(kJudging) / 4,
                                  part_->shape(), evaluator_.views()));
    population.optimise(kFinest, 2);
    Candidates found = population.candidates();
    sort_best_first(found);
    moves.clear();
    for (const Candidate& optimum : found) moves.emplace_back(optimum.pose.translation() - pose_.translation());
    return moves;
  }

  std::vector<Score> scores(std::span<const Vec3> moves) {
    std::vector<Rigid> poses;
    for (const Vec3& move : moves) poses.push_back(moved(move));
    return evaluator_.scores(kFinest, poses);
  }

  Mat3 hessian(const Vec3& move) {
    return evaluator_.quadratics(kFinest, std::array{Probe{moved(move)}})[0].hessian.topLeftCorner<3, 3>();
  }

 private:
  [[nodiscard]] Rigid moved(const Vec3& move) const { return Eigen::Translation3d(move) * pose_; }

  /// A view sees only the shift across its beam, so one map for each view gives the score of every move in space.
  Candidates scan(double step_mm, int steps) {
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

    Candidates all;
    const int deep = directions_.cols() == 3 ? 2 * steps : 0;
    for (int z = -deep; z <= deep; ++z) {
      for (int y = -2 * steps; y <= 2 * steps; ++y) {
        for (int x = -2 * steps; x <= 2 * steps; ++x) {
          const Vec3 move = directions_ * Vec3(x, y, z).head(directions_.cols()) / 2;
          if (move.norm() > steps - 0.01) continue;
          double sum = 0;
          for (std::size_t view = 0; view < maps.size(); ++view)
            sum += between_pixels(maps[view], (axes[view].transpose() * move).array() + steps);
          all.push_back({moved(step_mm * move), sum});
        }
      }
    }
    return all;
  }

  static double between_pixels(const Image& map, const Vec2& at) {
    const Eigen::Vector2i low = at.cast<int>();
    const Vec2 part = at - low.cast<double>();
    const auto in_row = [&](int y) { return std::lerp<double>(map(low.x(), y), map(low.x() + 1, y), part.x()); };
    return std::lerp(in_row(low.y()), in_row(low.y() + 1), part.y());
  }

  void add_peaks(double reach_mm, std::vector<Vec3>& moves) {
    constexpr int kPeaks = 3;
    constexpr double kMostSteps = 9;
    const double step_mm = std::max(1.15 * evaluator_.pixel_mm(kJudging), reach_mm / kMostSteps);
    Candidates all = scan(step_mm, static_cast<int>(std::ceil(reach_mm / step_mm - 1e-6)));
    const auto move_of = [&](const Candidate& one) { return Vec3(one.pose.translation() - pose_.translation()); };
    for (std::size_t known = 0, wanted = moves.size() + kPeaks; moves.size() < wanted;) {
      for (; known < moves.size(); ++known)
        std::erase_if(all, [&](const Candidate& one) { return (move_of(one) - moves[known]).norm() < 1.5 * step_mm; });
      if (all.empty()) return;
      moves.push_back(move_of(std::ranges::max(all, {}, &Candidate::value)));
    }
  }

  std::unique_ptr<Model> part_;
  Rigid pose_;
  Vec3 centre_;
  Evaluator evaluator_;
  Eigen::Matrix3Xd directions_;
};

/// Each of `nats` gains what the images say for its move, and the last what they say for none of them. Returns how
/// firmly they fix a move.
Mat3 weigh(Ball& ball, std::span<const Vec3> moves, double whole_share, std::span<double> nats) {
  const std::vector<Score> scores = ball.scores(moves);
  double spread = 0.01;
  for (const Score& score : scores) spread += score.spread / static_cast<double>(scores.size());
  // Strong edges err more, but less than in proportion.
  const double weight = std::pow(spread, -0.25);
  for (std::size_t i = 0; i < scores.size(); ++i) nats[i] += kNatsPerGain * weight * scores[i].value;
  nats.back() += kNatsPerGain * weight * kExpectedShare * whole_share * scores[0].support;
  return kHessianWeight * weight *
         ball.hessian(moves[std::ranges::max_element(scores, {}, &Score::value) - scores.begin()]);
}

/// Hidden or overlaid bone adds little to the score wherever it lies. It is not absent if it adds still less elsewhere.
void limit_absence(std::span<const Vec3> moves, double apart_mm, std::span<double> nats) {
  constexpr double kMarginNats = 3;
  double elsewhere = -HUGE_VAL;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    if (moves[i].norm() > apart_mm) elsewhere = std::max(elsewhere, nats[i]);
  }
  nats.back() = std::min(nats.back(), std::max(elsewhere, nats[0]) + kMarginNats);
}

}  // namespace

LocalMatcher::LocalMatcher(Evaluator& whole, Placed placed, double share, bool looks_far)
    : whole_(whole),
      placed_(std::move(placed)),
      scale_(std::min(1.0, whole.pixel_mm(kJudging) / kUsualPixelMm)),
      drawn_(whole.pyramid().draw_all(placed_)),
      share_(share),
      looks_far_(looks_far) {}

LocalPosterior LocalMatcher::match(const Vec3& place, const Component& held, const Component& relaxed) const {
  ObjectLog log = whole_.log().aside();
  const Mat3 turn = placed_.world_from_volume.linear();
  const Vec3 ray = whole_.views()[0].camera.ray_in(placed_.world_from_volume, place);
  const Mat3 seen =
      Mat3::Identity() - (whole_.pyramid().has_parallax() ? 0 : 1 / ray.squaredNorm()) * ray * ray.transpose();

  constexpr std::size_t kGiven = 2;
  std::vector<Vec3> moves{Vec3::Zero(), turn * seen * relaxed.mean};
  std::vector<std::unique_ptr<Ball>> balls(kRadiiMm.size());
  parallel_for(static_cast<int>(balls.size()), 1, [&](int i) {
    std::unique_ptr<Model> part = placed_.model->part(place, scale_ * kRadiiMm[i]);
    if (!part->shape().points.empty())
      balls[i] = std::make_unique<Ball>(log, whole_.pyramid(), placed_, drawn_, std::move(part), place);
  });
  std::erase(balls, nullptr);
  Vec3 hint = moves[1];
  const double reach_mm = (looks_far_ ? 1 : 0.25) * scale_ * kReachMm;
  for (const std::unique_ptr<Ball>& ball : balls) {
    const std::vector<Vec3> optima = ball->optima({Vec3::Zero(), hint}, reach_mm, looks_far_);
    hint = optima[0];
    for (const Vec3& optimum : optima) {
      const auto is_alike = [&](const Vec3& known) { return (known - optimum).norm() < 0.7 * scale_; };
      if (std::none_of(moves.begin() + kGiven, moves.end(), is_alike)) moves.push_back(optimum);
    }
  }

  std::vector<double> nats(moves.size() + 1);
  const Mat3 anywhere = std::pow(scale_ * kAbsentMm, 2) * Mat3::Identity();
  Mat3 hessian = anywhere.inverse();
  for (const std::unique_ptr<Ball>& ball : balls) hessian += weigh(*ball, moves, share_, nats);
  if (looks_far_) limit_absence(moves, scale_ * kAbsentMm, nats);
  for (std::size_t i = 0; i < moves.size(); ++i) {
    // One that has run out of reach has found no optimum.
    const bool is_optimum = i < kGiven || moves[i].norm() < reach_mm;
    nats[i] -= is_optimum ? kTail * std::log1p(((moves[i] - moves[1]) / scale_).squaredNorm()) : HUGE_VAL;
  }
  nats[0] += kHeldNats;
  nats[1] += kRelaxedNats;
  nats.back() += kAbsentNats;

  LocalPosterior posterior{{{0, Vec3::Zero(), kHeldVariance * held.covariance},
                            {0, turn.transpose() * moves[1], kRelaxedVariance * relaxed.covariance}}};
  for (const Vec3& move : std::span(moves).subspan(kGiven)) {
    posterior.mixture.push_back(
        {0, turn.transpose() * move,
         turn.transpose() * hessian.inverse() * turn + (kUnevenShare * move).squaredNorm() * Mat3::Identity()});
  }
  posterior.mixture.push_back({0, Vec3::Zero(), anywhere});
  const double highest = std::ranges::max(nats);
  double total = 0;
  for (double& own : nats) total += own = std::exp(own - highest);
  for (std::size_t i = 0; i < nats.size(); ++i) {
    Component& one = posterior.mixture[i];
    one = {nats[i] / total, seen * one.mean, seen * one.covariance * seen};
  }
  posterior.absence = posterior.mixture.back().weight;
  posterior.move = mode_of(posterior.mixture, 1.5 * scale_);
  posterior.smooth_move = posterior.mixture[1].mean;
  return posterior;
}

double radius_beside(const LocalPosterior& own, const LocalPosterior& neighbour) {
  constexpr double kMovedAlike = 0.1;
  std::vector<Component> mixture = own.mixture;
  for (Component& one : mixture) one.weight *= 1 - kMovedAlike * (1 - neighbour.absence);
  for (const Component& one : std::span(neighbour.mixture).first(neighbour.mixture.size() - 1)) {
    const bool has_stayed = one.mean.isZero(0);
    mixture.push_back({kMovedAlike * one.weight,
                       has_stayed ? one.mean : one.mean - neighbour.smooth_move + own.smooth_move,
                       own.mixture[0].covariance});
  }
  return radius_about(mixture, own.move);
}

double LocalMatcher::radius_mm() const { return scale_ * kRadiiMm[0]; }

}  // namespace rayfit
