#include "core/calibration/view_fit.h"

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/registration/contest.h"
#include "core/registration/inspection.h"
#include "core/registration/polarity.h"
#include "core/registration/rivals.h"
#include "core/search/climb.h"
#include "core/search/search.h"

namespace rayfit {
namespace {

bool is_mirrored(const Rigid& pose) { return pose.linear().determinant() < 0; }

/// A pose with the camera fitted to it, on the judging level.
struct Trial {
  Rigid initial_pose;
  Vec3 centre;
  Foothold top;
  std::vector<Vec2> pixels;  ///< of a few points of the bone, as stored
  double value = 0;          ///< the merit of the score less the priors' penalty

  /// The pose that casts nearly the same shadow in the camera as it was given.
  [[nodiscard]] Rigid pose() const {
    return motion_about(centre, FreeCameraBlock::step_of({top.parameters.data(), 6})).inverse() * start;
  }
};

/// Where a climb begins.
struct Opening {
  int first_level = 0;
  double pincushion = 0;
  double twist_degrees = 0;
};

class ViewFitter {
 public:
  ViewFitter(ObjectLog& log, const Model& model, const View& view, const std::optional<Rigid>& start, int seed)
      : start_(start),
        evaluator_(log, Pyramid(log.run().device(), model, {view}, upload_xrays(log.run().device(), {&view, 1}),
                                first_place(model, start, {&view, 1}))),
        motion_(model.shape()),
        random_(seed) {}

  void search_by(const Plan& plan) {
    if (plan.stages.empty()) consider({{start_.value()}});
    constexpr double kSettled = 13;
    constexpr double kTrustworthy = 11.5;
    std::vector<SearchStage> stages = plan.stages;
    if (view().camera_kind == CameraKind::unknown) stages.push_back(kExhaustiveSearch);
    for (SearchStage& stage : stages) {
      if (best_ && plan.minds_the_cost && !is_affordable(evaluator_, stage)) return;
      stage.tries_mirror_images = view().camera_kind == CameraKind::unknown;
      consider(search(space(), stage, start_));
      const Evidence match = match_of(evaluator_, best_.value().top.detail.by_view);
      // A search for faint bone is slow, and the next is slower still.
      if (match.significance > (stage.seeks_faint_bone ? kTrustworthy : kSettled)) return;
    }
  }

  CameraEvidence challenge(std::optional<double> rivals_within_degrees) {
    constexpr int kMostRounds = 3;
    CameraEvidence evidence{view().name, view().camera_kind == CameraKind::unknown};
    for (int round = 0; round < kMostRounds; ++round) {
      const Trial leader = best_.value();
      const Evidence match = match_of(evaluator_, leader.top.detail.by_view);
      evidence.significance = match.significance;
      if (!is_plausible(match)) break;
      const Rigid pose = leader.pose();
      const auto is_rival = [&](const Rigid& other) {
        return is_mirrored(other) == is_mirrored(pose) && is_distinct(evaluator_, pose, other) &&
               degrees_between(pose, other) <= rivals_within_degrees.value_or(360);
      };
      const Candidates rivals = probe_rivals(space(), pose);
      if (const auto rival = std::ranges::find_if(rivals, is_rival, &Candidate::pose); rival != rivals.end())
        others_.push_back(tried(rival->pose));
      others_.push_back(tried(probe_mirror_image(space(), pose).pose));

      evidence.rival_ratio = evidence.mirror_ratio = 0;
      for (const Trial& other : others_) {
        const double ratio = evaluator_.merit(other.top.detail.score) / evaluator_.merit(leader.top.detail.score);
        if (is_rival(other.pose()) && apart_mm(leader, other) > distinct_mm(evaluator_))
          evidence.rival_ratio = std::max(evidence.rival_ratio, ratio);
        if (is_mirrored(other.initial_pose) != is_mirrored(pose) && ratio > evidence.mirror_ratio) {
          evidence.mirror_ratio = ratio;
          evidence.mirror_apart_mm = apart_mm(leader, other);
        }
      }
      const auto may_lead = [&](const Trial& other) {
        return is_mirrored(other.initial_pose) == is_mirrored(pose)
                   ? degrees_between(pose, other.pose()) <= rivals_within_degrees.value_or(360)
                   : evidence.is_unknown;
      };
      const auto winner = std::ranges::max_element(
          others_, {}, [&](const Trial& other) { return may_lead(other) ? other.value : -HUGE_VAL; });
      if (!may_lead(*winner) || winner->value <= 1.01 * leader.value || round + 1 == kMostRounds) break;
      std::swap(*winner, *best_);
    }
    return evidence;
  }

  [[nodiscard]] ViewFit result(CameraEvidence evidence) const {
    const Trial& best = best_.value();
    ViewFit fit{view(), best.initial_pose, best.centre, best.top.parameters, std::move(evidence)};
    fit.view.polarity_is_guess = false;
    if (!is_mirrored(fit.pose)) return fit;
    // A mirrored body in this camera is the true one in the mirrored world's.
    const Rigid mirror(Mat3(Vec3(-1, 1, 1).asDiagonal()));
    fit.view.camera = fit.view.camera.moved(mirror);
    fit.pose = mirror * fit.pose;
    fit.centre = mirror * fit.centre;
    for (const int turned_over : {0, 4, 5, 6}) fit.parameters[turned_over] *= -1;
    return fit;
  }

 private:
  [[nodiscard]] const View& view() const { return evaluator_.views()[0]; }
  [[nodiscard]] SearchSpace space() { return {evaluator_, motion_, random_}; }

  /// With a free camera, poses that differ may still put every point on the same pixel.
  [[nodiscard]] double apart_mm(const Trial& leader, const Trial& other) const {
    const Camera& camera = view().camera;
    std::vector<double> distances;
    for (std::size_t i = 0; i < leader.pixels.size(); ++i) {
      const double distance = (other.pixels[i] - leader.pixels[i]).norm();
      if (camera.sees(camera.source() + camera.ray(leader.pixels[i])))
        distances.push_back(std::isfinite(distance) ? distance : camera.width());
    }
    return distances.empty() ? HUGE_VAL
                             : quantile(distances, 0.7) * camera.pixel_pitch().mean() * camera.depth(leader.centre);
  }

  Trial tried(const Rigid& pose) {
    const ObjectLog::Stage stage(evaluator_.log(), "cameras");
    // The coarser levels reach further, but gas and soft tissue may lead them astray. A distortion can move the rim too
    // far for a climb from none, so usual ones are tried too.
    std::vector<Opening> openings{{kJudging}, {kMiddle}};
    if (view().fits_distortion) openings.insert(openings.end(), {{kCoarsest}, {kMiddle, 0.05, 2}, {kMiddle, 0.05, -2}});
    evaluator_.level(kJudging);
    std::vector<Trial> trials(openings.size());
    parallel_for(static_cast<int>(openings.size()), 1, [&](int i) {
      ObjectLog log = evaluator_.log().aside();
      Evaluator own(log, evaluator_);
      trials[i] = climbed(own, pose, openings[i]);
    });
    return std::ranges::max(trials, {}, &Trial::value);
  }

  Trial climbed(Evaluator& evaluator, const Rigid& pose, const Opening& opening) const {
    constexpr int kSteps = 10;
    Trial trial{pose, pose * motion_.chart(pose, evaluator_.views()).pivot, {}};
    CameraErrors errors = errors_of(view());
    errors.shift_mm = errors.turn_degrees = 1000;  // alone, a view cannot tell its own motion from the object's
    ParameterBlocks blocks;
    add_blocks(view(), 0, trial.centre, errors, blocks);
    const auto* lens = dynamic_cast<const DistortionBlock*>(blocks.back().get());
    TiledProblem problem({&evaluator}, {pose}, std::move(blocks), lens != nullptr ? 14 : 8);
    trial.top.parameters = Vector::Zero(problem.size());
    if (lens != nullptr)
      trial.top.parameters.tail(lens->size()) = lens->parameters_of(opening.pincushion, opening.twist_degrees);
    for (int level = opening.first_level; level <= kJudging; ++level)
      trial.top = optimise(problem, level, trial.top.parameters, kSteps);
    const Placement fitted = problem.placement(trial.top.parameters);
    for (const Vec3& point : evaluator.shape().few_points()) {
      const Vec2 pixel = view().camera.project(fitted.world_from_camera_world[0].inverse() * (pose * point));
      trial.pixels.push_back(lens != nullptr ? fitted.distortions.at(0).stored(pixel) : pixel);
    }
    Score net = trial.top.detail.score;
    net.value -= static_cast<float>(problem.penalty(trial.top.parameters).value / kNatsPerScore);
    trial.value = evaluator.merit(net);
    return trial;
  }

  /// `found` is best first.
  void consider(const Candidates& found) {
    constexpr double kWorthFitting = 0.7;
    constexpr std::size_t kMostFitted = 3;
    std::vector<Rigid> poses;
    for (const Candidate& candidate : found) {
      if (poses.empty() || (poses.size() < kMostFitted && candidate.value > kWorthFitting * found[0].value &&
                            is_distinct(evaluator_, poses[0], candidate.pose)))
        poses.push_back(candidate.pose);
    }
    const Evidence match = measure_match(evaluator_, poses.at(0));
    if (!best_ || std::abs(match.value()) > best_->value / 2) {
      // Scores compare only on the same levels.
      const bool has_turned = correct_polarities(evaluator_.pyramid(), match);
      if (suit_levels(evaluator_, poses[0]) || has_turned) {
        if (best_) poses.push_back(best_->pose());
        best_.reset();
        others_.clear();
      }
    }
    for (const Rigid& pose : poses) {
      Trial trial = tried(pose);
      if (best_ && trial.value > best_->value) std::swap(trial, *best_);
      best_ ? others_.push_back(std::move(trial)) : void(best_ = std::move(trial));
    }
  }

  std::optional<Rigid> start_;
  Evaluator evaluator_;
  Motion motion_;
  Random random_;
  std::optional<Trial> best_;
  std::vector<Trial> others_;
};

}  // namespace

CameraErrors errors_of(const View& view) {
  if (view.camera_kind == CameraKind::exact) return {1e-3, 1e-4, 1e-6, 1e-6};
  if (view.camera_kind == CameraKind::nominal)
    return {.shift_mm = 10, .turn_degrees = 2, .focal_share = 0.025, .principal_share = 0.02};
  return {.shift_mm = 1000,
          .turn_degrees = 1000,
          .focal_share = view.has_pixel_spacing ? 0.2 : 0.4,
          .principal_share = 0.15};
}

void add_blocks(const View& view, int index, const Vec3& centre, const CameraErrors& errors, ParameterBlocks& blocks) {
  blocks.push_back(std::make_unique<FreeCameraBlock>(index, view.camera, centre, errors));
  if (view.fits_distortion)
    blocks.push_back(std::make_unique<DistortionBlock>(
        index, view.camera, view.camera.pixel_pitch().mean() * std::max(view.camera.depth(centre), 10.0)));
}

ViewFit fit_view(ObjectLog& log, const Model& model, const View& view, const std::optional<Rigid>& start,
                 const Plan& plan, int seed, std::optional<double> rivals_within_degrees) {
  ViewFitter fitter(log, model, view, start, seed);
  fitter.search_by(plan);
  return fitter.result(fitter.challenge(rivals_within_degrees));
}

}  // namespace rayfit
