#include "core/registration/view_fit.h"

#include "core/base/statistics.h"
#include "core/objective/tiled_views.h"
#include "core/search/hypotheses.h"
#include "core/search/match.h"
#include "core/search/rivals.h"
#include "core/search/search.h"
#include "core/solve/solver.h"

namespace rayfit {
namespace {

bool is_mirrored(const Rigid& pose) { return pose.linear().determinant() < 0; }

std::optional<CameraErrors> errors_of(const View& view) {
  if (view.camera_kind == CameraKind::exact) return std::nullopt;
  if (view.camera_kind == CameraKind::nominal)
    return {{.shift_mm = 10, .turn_degrees = 2, .focal_share = 0.025, .principal_share = 0.02}};
  return {{.shift_mm = 1000,
           .turn_degrees = 1000,
           .focal_share = view.has_pixel_spacing ? 0.2 : 0.4,
           .principal_share = 0.15}};
}

/// A pose with the camera fitted to it, on the judging level.
struct Trial {
  ViewFit fit;
  Score score;
  double value = 0;          ///< the merit of the score less the priors' penalty
  std::vector<Vec2> pixels;  ///< of a few points of the bone, as stored

  /// The pose that has nearly the same projection in the camera as it was given.
  [[nodiscard]] Rigid pose() const {
    return motion_about(fit.centre, CameraBlock::step_of(fit.camera)).inverse() * fit.pose;
  }
};

class ViewFitter {
 public:
  ViewFitter(ObjectLog& log, const Model& model, const View& view, const std::optional<Rigid>& initial_pose, int seed)
      : initial_pose_(initial_pose),
        evaluator_(log, Pyramid(log.run().device(), model, {view}, upload_xrays(log.run().device(), {&view, 1}),
                                first_place(model, initial_pose, {&view, 1}))),
        motion_(model.shape()),
        random_(seed) {}

  void search_by(const Plan& plan) {
    if (plan.stages.empty()) consider({{initial_pose_.value()}});
    constexpr double kSettledSparsely = 15;
    constexpr double kSettled = 13;
    constexpr double kTrustworthy = 11.5;
    std::vector<SearchStage> stages = plan.stages;
    if (view().camera_kind == CameraKind::unknown && !initial_pose_) {
      if (plan.minds_the_cost) stages.insert(stages.begin(), kSparseSearch);
      stages.push_back(kExhaustiveSearch);
    }
    bool has_searched = false;
    for (SearchStage& stage : stages) {
      if (has_searched && plan.minds_the_cost && !is_affordable(evaluator_, stage)) return;
      stage.tries_mirror_images = view().camera_kind == CameraKind::unknown;
      const Candidates found = search(space(), stage, initial_pose_);
      // A chance match would size the levels for its own depth.
      if (stage.is_sparse &&
          !is_promising({.significance = std::abs(measure_match(evaluator_, found.at(0).pose).significance)}))
        continue;
      consider(found);
      has_searched = !stage.is_sparse;
      const Evidence match = match_of(evaluator_, {&best_.value().score, 1});
      // A search for faint bone is slow, and the next is slower still.
      if (match.significance > (stage.is_sparse ? kSettledSparsely : stage.seeks_faint_bone ? kTrustworthy : kSettled))
        return;
    }
  }

  CameraEvidence challenge(std::optional<double> rivals_within_degrees) {
    constexpr int kMostRounds = 3;
    CameraEvidence evidence{view().name, view().camera_kind == CameraKind::unknown,
                            view().camera_kind == CameraKind::nominal};
    for (int round = 0; round < kMostRounds; ++round) {
      const Trial chosen = best_.value();
      const Evidence match = match_of(evaluator_, {&chosen.score, 1});
      evidence.significance = match.significance;
      if (!is_plausible(match)) break;
      const Rigid pose = chosen.pose();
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
        const double ratio = evaluator_.merit(other.score) / evaluator_.merit(chosen.score);
        if (is_rival(other.pose()) && apart_mm(chosen, other) > distinct_mm(evaluator_))
          evidence.rival_ratio = std::max(evidence.rival_ratio, ratio);
        if (is_mirrored(other.fit.pose) != is_mirrored(pose) && ratio > evidence.mirror_ratio) {
          evidence.mirror_ratio = ratio;
          evidence.mirror_apart_mm = apart_mm(chosen, other);
        }
      }
      const auto may_lead = [&](const Trial& other) {
        return is_mirrored(other.fit.pose) == is_mirrored(pose)
                   ? degrees_between(pose, other.pose()) <= rivals_within_degrees.value_or(360)
                   : evidence.is_unknown;
      };
      const auto winner = std::ranges::max_element(
          others_, {}, [&](const Trial& other) { return may_lead(other) ? other.value : -HUGE_VAL; });
      if (!may_lead(*winner) || winner->value <= 1.01 * chosen.value || round + 1 == kMostRounds) break;
      std::swap(*winner, *best_);
    }
    return evidence;
  }

  [[nodiscard]] ViewFit result(CameraEvidence evidence) const {
    ViewFit fit = best_.value().fit;
    fit.errors = errors_of(view());
    fit.evidence = std::move(evidence);
    fit.view.polarity_is_guess = false;
    if (!is_mirrored(fit.pose)) return fit;
    // A mirrored body in this camera is the true one in the mirrored world's.
    const Rigid mirror(Mat3(Vec3(-1, 1, 1).asDiagonal()));
    fit.view.camera = fit.view.camera.moved(mirror);
    fit.pose = mirror * fit.pose;
    fit.centre = mirror * fit.centre;
    for (const int turned_over : {0, 4, 5, 6}) fit.camera[turned_over] *= -1;
    return fit;
  }

 private:
  [[nodiscard]] const View& view() const { return evaluator_.views()[0]; }
  [[nodiscard]] SearchSpace space() { return {evaluator_, motion_, random_}; }

  /// With a free camera, poses that differ may still put every point on the same pixel.
  [[nodiscard]] double apart_mm(const Trial& chosen, const Trial& other) const {
    const Camera& camera = view().camera;
    std::vector<double> distances;
    for (std::size_t i = 0; i < chosen.pixels.size(); ++i) {
      const double distance = (other.pixels[i] - chosen.pixels[i]).norm();
      if (camera.sees(camera.point_at(chosen.pixels[i], 1)))
        distances.push_back(std::isfinite(distance) ? distance : camera.width());
    }
    return distances.empty() ? HUGE_VAL
                             : quantile(distances, 0.7) * camera.pixel_size(camera.depth(chosen.fit.centre)).mean();
  }

  Trial tried(const Rigid& pose) {
    const ObjectLog::Stage stage(evaluator_.log(), "cameras");
    ViewFit fit{view(), errors_of(view()).value_or(CameraErrors{}), pose,
                pose * motion_.chart(pose, evaluator_.views()).pivot};
    fit.errors->shift_mm = fit.errors->turn_degrees =
        1000;  // alone, a view cannot tell its own motion from the object's
    State state({pose}, 1);
    fit.add_blocks(0, state);
    const auto* lens = dynamic_cast<const DistortionBlock*>(state.blocks.back().kind.get());

    // The coarser levels have a wider capture range, but gas and soft tissue may lead them astray. A distortion can
    // move the rim out of that range, so usual ones are tried too.
    struct Opening {
      int first_level = 0;
      double pincushion = 0;
      double twist_degrees = 0;
    };
    constexpr std::array<Opening, 5> kOpenings{
        {{kJudging}, {kMiddle}, {kCoarsest}, {kMiddle, 0.05, 2}, {kMiddle, 0.05, -2}}};
    const int tiles_across = lens != nullptr ? 14 : 8;
    const std::vector<Summary> ends = solve_each(evaluator_, lens != nullptr ? 5 : 2, [&](Evaluator& own, int i) {
      State opened = state;
      if (lens != nullptr)
        opened.blocks.back().values = lens->values_of(kOpenings[i].pincushion, kOpenings[i].twist_degrees);
      TiledViews images({&own}, tiles_across);
      return solve(images, opened, {.first_level = kOpenings[i].first_level, .steps = 10});
    });
    const auto value_of = [&](const Summary& end) {
      return merit_of(end.nats() / kNatsPerScore, end.images.score.support, false);
    };
    Summary best = *std::ranges::max_element(ends, {}, value_of);
    // One that is still on its way to the best fit would pass for a rival of it.
    TiledViews images({&evaluator_}, tiles_across);
    if (best.stop == Stop::out_of_steps) best = solve(images, best.state, {.steps = 10});
    fit.take_values(best.state.blocks);
    Trial trial{fit, best.images.score, value_of(best)};
    const Placement fitted = best.state.placement();
    for (const Vec3& point : evaluator_.shape().few_points()) {
      const Vec2 pixel = view().camera.project(fitted.world_from_camera_world[0].inverse() * (pose * point));
      trial.pixels.push_back(lens != nullptr ? fitted.distortions.at(0).stored(pixel) : pixel);
    }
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

  std::optional<Rigid> initial_pose_;
  Evaluator evaluator_;
  Motion motion_;
  Random random_;
  std::optional<Trial> best_;
  std::vector<Trial> others_;
};

}  // namespace

void ViewFit::add_blocks(std::size_t index, State& state) const {
  if (errors) {
    ParameterBlock& block = state.add(std::make_shared<CameraBlock>(view.camera, centre, *errors), index);
    block.values = camera.head(block.free_size());
  }
  if (!view.fits_distortion) return;
  const double pixel_mm = view.camera.pixel_size(std::max(view.camera.depth(centre), 10.0)).mean();
  state.add(std::make_shared<DistortionBlock>(view.camera, pixel_mm), index).values.head(distortion.size()) =
      distortion;
}

std::span<const ParameterBlock> ViewFit::take_values(std::span<const ParameterBlock> blocks) {
  std::size_t next = errors ? 1 : 0;
  if (errors) camera.head(blocks[0].free_size()) = blocks[0].values;
  if (view.fits_distortion) distortion = blocks[next++].values;
  return blocks.subspan(next);
}

ViewFit fit_view(ObjectLog& log, const Model& model, const View& view, const std::optional<Rigid>& initial_pose,
                 const Plan& plan, int seed, std::optional<double> rivals_within_degrees) {
  ViewFitter fitter(log, model, view, initial_pose, seed);
  fitter.search_by(plan);
  return fitter.result(fitter.challenge(rivals_within_degrees));
}

}  // namespace rayfit
