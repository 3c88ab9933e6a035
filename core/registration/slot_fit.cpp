#include "core/registration/slot_fit.h"

#include <deque>

#include "core/base/parallel.h"
#include "core/objective/tiled_views.h"
#include "core/registration/self_calibration.h"
#include "core/search/match.h"
#include "core/search/rivals.h"
#include "core/search/search.h"
#include "core/state/camera_blocks.h"

namespace rayfit {
namespace {

/// Every way in which the views' sources can lie.
std::vector<std::vector<View>> with_either_side(const std::vector<View>& views) {
  std::vector<std::vector<View>> all{views};
  for (std::size_t i = 0; i < views.size(); ++i) {
    const SlotGeometry& slot = views[i].slot.value();
    for (std::size_t k = 0, count = all.size(); k < count && slot.fits_side; ++k) {
      std::vector<View> other = all[k];
      other[i].camera = views[i].camera.moved(source_distance_scaling(views[i].camera, slot.source_to_axis_mm, -1));
      all.push_back(std::move(other));
    }
  }
  return all;
}

/// The registration of one object with the sources on given sides.
class Sides {
 public:
  Sides(const ObjectLog& log, Pyramid pyramid, const Object& object, const Settings& settings)
      : log_(log.aside()),
        evaluator_(log_, std::move(pyramid)),
        initial_pose_(object.initial_pose),
        motion_(motion_of(object, settings, evaluator_.shape(), evaluator_.views()[0].camera)),
        random_(settings.seed) {}

  [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }
  /// Best first.
  [[nodiscard]] const Candidates& found() const { return found_; }
  [[nodiscard]] const Evidence& match() const { return match_; }
  [[nodiscard]] double value() const { return value_; }
  /// The pose then, unless that spacing clearly lost.
  [[nodiscard]] const std::optional<Rigid>& with_other_spacing() const { return with_other_spacing_; }

  void search_by(const SearchStage& stage) { enter(search(space(), stage, initial_pose_)); }
  void optimise(const Rigid& pose) { enter(optimise_through_levels(space(), kCoarsest, {{motion_.constrain(pose)}})); }

  /// Tries another choice's best pose. A single view shows it as large from as far on the other side of the axis.
  void learn_from(const Sides& other) {
    const View& view = evaluator_.views()[0];
    Rigid pose = other.found()[0].pose;
    const Vec3 centroid = pose * evaluator_.shape().centroid;
    if (!match_.has_parallax && view.camera.axis().dot(other.evaluator().views()[0].camera.axis()) < 0)
      pose.translation() +=
          source_distance_scaling(view.camera, view.slot.value().source_to_axis_mm, -1) * centroid - centroid;
    optimise(pose);
  }

  /// Fits the best pose again, along with the distance and under either spacing. One scanner took all the views.
  void fit_fans() {
    // Equal steps are what DICOM states, and equal angles gain a few hundredths on any body that has breathed.
    constexpr double kLeastGainOfAngles = 1.1;
    const std::span<const View> views = evaluator_.views();
    const auto any_fits = [&](bool SlotGeometry::*what) {
      return std::ranges::any_of(views, [&](const View& view) { return view.fits_slot() && view.slot.value().*what; });
    };
    evaluator_.pyramid().set_focus(found_[0].pose);
    evaluator_.level(kFinest);
    const std::vector<Summary> ends =
        solve_each(evaluator_, any_fits(&SlotGeometry::fits_spacing) ? 2 : 1, [&](Evaluator& own, int is_by_angle) {
          State state({found_[0].pose}, views.size());
          state.add(std::make_shared<PoseBlock>(motion_.chart(found_[0].pose, views), motion_), 0);
          if (any_fits(&SlotGeometry::fits_distance)) state.add(std::make_shared<SourceDistanceBlock>(views), 0);
          for (std::size_t i = 0; i < views.size() && is_by_angle == 1; ++i) {
            if (views[i].slot.value().fits_spacing)
              state.origin.distortions.emplace(i, equal_angles_distortion(views[i].camera));
          }
          TiledViews images({&own}, 10);
          return solve(images, state, {kJudging, kFinest, 3});
        });
    const auto value_of = [&](const Summary& end) {
      return merit_of(end.nats() / kNatsPerScore, end.images.score.support, match_.has_parallax);
    };
    const bool has_angles = value_of(ends.back()) > kLeastGainOfAngles * std::abs(value_of(ends[0]));
    const Summary& best = has_angles ? ends.back() : ends[0];
    const Summary& other = has_angles ? ends[0] : ends.back();
    value_ = value_of(best);
    fitted_ = best.state;
    found_[0].pose = best.pose();
    if (is_in_contention(value_of(other) / value_)) with_other_spacing_ = other.pose();
  }

  /// After `fit_fans`.
  [[nodiscard]] View settled(std::size_t index) const {
    const View& view = evaluator_.views()[index];
    const Placement placement = fitted_.value().placement();
    ViewOutcome used = outcome_of(view);
    SlotGeometry& slot = used.slot.value();
    slot.is_fitted = true;
    used.camera = view.camera.moved(placement.world_from_camera_world[index]);
    slot.source_to_axis_mm = used.camera.depth(view.camera.point_at(view.camera.middle(), slot.source_to_axis_mm));
    if (placement.distortions.contains(index)) {
      used.distortion = std::make_shared<Distortion>(placement.distortions.at(index));
      slot.spacing = SlotSpacing::equal_angles;
    }
    return as_used(view, used);
  }

 private:
  [[nodiscard]] SearchSpace space() { return {evaluator_, motion_, random_}; }

  void enter(const Candidates& candidates) {
    std::ranges::copy(candidates, std::back_inserter(found_));
    sort_best_first(found_);
    std::vector<Score> by_view = evaluator_.scores_by_view(kJudging, found_.at(0).pose);
    for (std::size_t i = 0; i < by_view.size(); ++i) by_view[i].value *= sign_of(by_view[i], evaluator_.views()[i]);
    match_ = match_of(evaluator_, by_view);
  }

  ObjectLog log_;
  Evaluator evaluator_;
  std::optional<Rigid> initial_pose_;
  Motion motion_;
  Random random_;
  Candidates found_;
  Evidence match_;
  std::optional<State> fitted_;
  std::optional<Rigid> with_other_spacing_;
  double value_ = -HUGE_VAL;
};

/// Takes all choices through the plan's stages together, until the pose of one stands out.
void search_with_each(std::deque<Sides>& choices, const Plan& plan, const std::optional<Rigid>& initial_pose) {
  const auto with_each = [&](const auto& work) {
    parallel_jobs(static_cast<int>(choices.size()), [&](int i) { work(choices[i]); });
  };
  if (plan.stages.empty()) return with_each([&](Sides& choice) { choice.optimise(initial_pose.value()); });
  std::vector<SearchStage> stages = plan.stages;
  const auto everywhere = std::ranges::find_if(stages, [](const SearchStage& stage) { return !stage.capture_range; });
  if (everywhere != stages.end()) stages.insert(everywhere, {kLyingSearch, kLyingBoneSearch});
  for (const SearchStage& stage : stages) {
    if (plan.minds_the_cost && !stage.lies_along_travel && !is_affordable(choices[0].evaluator(), stage)) break;
    with_each([&](Sides& choice) { choice.search_by(stage); });
    if (std::ranges::any_of(choices, stage.settles ? is_convincing : is_decisive, &Sides::match)) break;
  }
  const Sides& best =
      *std::ranges::max_element(choices, {}, [](const Sides& choice) { return choice.found()[0].value; });
  with_each([&](Sides& choice) {
    if (&choice != &best) choice.learn_from(best);
  });
}

}  // namespace

SlotFit::SlotFit(const RunContext& context, Scene scene, std::vector<Plan> plans)
    : scene_(std::move(scene)), plans_(std::move(plans)) {
  const std::optional<std::size_t> anchor = largest_usable(context, scene_, plans_);
  if (!anchor) return;
  anchor_ = *anchor;
  std::vector<std::size_t> slots;
  std::vector<View> views;
  for (std::size_t i = 0; i < scene_.views.size(); ++i) {
    if (scene_.views[i].slot) slots.push_back(i);
    if (scene_.views[i].slot) views.push_back(scene_.views[i]);
  }
  // Each view doubles the choices, so only two are settled together.
  const auto [first, second] = widest_pair(views);
  const std::vector pair = first == second ? std::vector{slots[first]} : std::vector{slots[first], slots[second]};
  try {
    Object phantom = as_phantom(scene_.objects[anchor_]);
    const Candidates found = settle(context, phantom, plans_[anchor_], pair);
    phantom.bounds_about = phantom.initial_pose;
    phantom.initial_pose = found[0].pose;
    for (const std::size_t i : slots) {
      if (scene_.views[i].fits_slot()) settle(context, phantom, {.stages = {kNearSearch}}, {i});
    }
    Object& object = scene_.objects[anchor_];
    // Pieces may each lie elsewhere, and other views may see what these do not.
    if (object.whole || plans_[anchor_].stages.empty() || views.size() < scene_.views.size()) return;
    object = phantom;
    plans_[anchor_] = following();
    for (const Candidate& rival : std::span(found).subspan(1)) plans_[anchor_].rivals.push_back(rival.pose);
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): what follows stops at once, and says why
  }
}

Candidates SlotFit::settle(const RunContext& context, const Object& object, const Plan& plan,
                           const std::vector<std::size_t>& views) {
  ObjectLog log(*context.run, static_cast<int>(anchor_));
  const ObjectLog::Stage stage(log, "slot cameras");
  Device& device = context.run->device();
  const std::shared_ptr<const Model> model = context.models_of({&object, 1})[0];
  std::vector<View> own;
  for (const std::size_t i : views) own.push_back(scene_.views[i]);
  const SharedXrays xrays = upload_xrays(device, own);
  // Levels that suit the axis are the same from either side, so their scores compare.
  const Vec3 on_axis = own[0].camera.point_at(own[0].camera.middle(), own[0].slot.value().source_to_axis_mm);
  std::deque<Sides> choices;
  for (std::vector<View>& sides : with_either_side(own))
    choices.emplace_back(log, Pyramid(device, *model, std::move(sides), xrays, on_axis), object, context.settings);
  search_with_each(choices, plan, object.initial_pose);
  double highest = 0;
  for (const Sides& choice : choices) highest = std::max(highest, choice.found()[0].value);
  parallel_jobs(static_cast<int>(choices.size()), [&](int i) {
    if (is_in_contention(choices[i].found()[0].value / highest) || highest == 0) choices[i].fit_fans();
  });

  const Sides& best = *std::ranges::max_element(choices, {}, &Sides::value);
  const Rigid& pose = best.found()[0].pose;
  if (const std::optional<Rigid>& other = best.with_other_spacing())
    step_to_other_spacing_ = *other * model->shape().centroid - pose * model->shape().centroid;
  // In a single view the other side is the mirror image, which every registration tests.
  for (const Sides& other : choices) {
    const Rigid& its = other.found()[0].pose;
    if (where_views_cross(scene_.views) && std::isfinite(other.value()) && is_distinct(other.evaluator(), its, pose))
      rivals_.push_back({its, other.value() / std::max(best.value(), 1e-9),
                         mean_distance(pose, its, model->shape().points), degrees_between(pose, its)});
  }
  constexpr double kTurnedOverDegrees = 90;
  if (!where_views_cross(scene_.views) && choices.size() > 1 && object.initial_pose &&
      degrees_between(*object.initial_pose, pose) > kTurnedOverDegrees) {
    doubts_.push_back({ReasonCode::front_or_back,
                       "The pose is turned over from the initial one. A mirrored volume would fit like that too, with "
                       "the source on the other side."});
  }
  for (std::size_t i = 0; i < views.size(); ++i) scene_.views[views[i]] = best.settled(i);
  return best.found();
}

void SlotFit::add_evidence(Outcome& outcome) const {
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    Evidence& evidence = outcome.objects[i].evidence;
    std::ranges::copy(doubts_, std::back_inserter(evidence.doubts));
    // The bone stays on its pixels under either spacing, so this is no error across the beams.
    if (std::optional<Uncertainty>& within = evidence.uncertainty) {
      within->shift_mm = (within->shift_mm.cwiseAbs2() + step_to_other_spacing_.cwiseAbs2()).cwiseSqrt();
      within->depth_mm = std::hypot(within->depth_mm, outcome.views[0].camera.axis().dot(step_to_other_spacing_));
    }
    // The others stand on cameras that are no surer than this one's pose.
    for (const Rival& rival : rivals_) {
      evidence.rival_ratio = std::max(evidence.rival_ratio, rival.relative_score);
      if (i == anchor_ && is_in_contention(rival.relative_score)) evidence.rivals.push_back(rival);
    }
    std::ranges::stable_sort(evidence.rivals, std::greater{}, &Rival::relative_score);
  }
}

}  // namespace rayfit
