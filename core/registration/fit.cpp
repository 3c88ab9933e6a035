#include "core/registration/fit.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/registration/diagnosis.h"
#include "core/registration/evidence.h"
#include "core/registration/rivals.h"
#include "core/registration/seeds.h"
#include "core/registration/uncertainty.h"
#include "core/registration/verdict.h"

namespace rayfit {
namespace {

const Query kJudging{.level = Matcher::kJudging};

/// Where the levels should suit the object: at its start, unless that is nowhere near the beams.
Vec3 first_place(const Model& model, const Object& object, std::span<const View> views) {
  if (!object.start) return expected_place(views);
  Vec3 place = *object.start * model.shape().centroid;
  const bool near_beams = std::ranges::all_of(views, [&](const View& view) { return view.camera.sees(place, 2); });
  return near_beams ? place : expected_place(views);
}

std::vector<Reach> reaches_of(Search search, Role role, bool has_start) {
  if (role == Role::lost && search != Search::wide) return {Reach::everywhere};
  if (!has_start || search == Search::global) return {Reach::everywhere, Reach::thorough};
  if (role == Role::followed) return {Reach::start, Reach::near, Reach::wide};
  if (role == Role::awaited) return {Reach::near, Reach::wide};
  if (search == Search::wide) return {Reach::near, Reach::wide, Reach::wide_faint};
  return {Reach::near, Reach::wide, Reach::wide_faint, Reach::everywhere, Reach::thorough};
}

bool sees_depth(std::span<const View> views) {
  std::vector<Camera> cameras;
  for (const View& view : views) cameras.push_back(view.camera);
  return where_views_cross(cameras).has_value();
}

}  // namespace

Fit::Fit(Run& run, Model& model, const Object& object, const std::vector<View>& views, const Settings& settings)
    : settings_(settings),
      start_(object.start),
      role_(object.role),
      matcher_(run, model, views, first_place(model, object, views), {}),
      motion_(settings, model.shape(), object.start, views[0].camera),
      random_(settings.seed),
      has_pose_(object.start.has_value()) {
  outcome_.name = object.name;
  outcome_.world_from_volume = start_.value_or(Rigid(Eigen::Translation3d(matcher_.place() - model.shape().centroid)));
}

void Fit::update(const std::vector<View>& views, std::vector<Placed> others) {
  for (int i = 0; i < matcher_.view_count(); ++i) {
    const View& own = matcher_.views()[i];
    if (own.camera.projection() != views[i].camera.projection() || own.intensity != views[i].intensity) {
      matcher_.set_view(i, views[i]);
    }
    matcher_.set_polarity_is_guess(i, views[i].polarity_is_guess);
  }
  if (!others.empty() || !matcher_.others().empty()) matcher_.set_others(std::move(others));
}

void Fit::keep_cameras(const Fit& refiner) {
  settings_.refine_cameras = false;
  cameras_ = refiner.cameras_;
}

void Fit::sketch() {
  if (!start_ || matcher_.shape().points.empty()) return;
  // A neighbouring frame places these well enough.
  outcome_.verdict = Verdict::doubtful;
  if (role_ == Role::held || role_ == Role::followed) return;
  try {
    if (settings_.search == Search::local) {
      adopt(*start_);
    } else {
      contend(search(bench(), Reach::near, start_));
    }
    outcome_.verdict = is_plausible(outcome_.evidence) ? Verdict::doubtful : Verdict::failed;
  } catch (const Interrupted&) {
    outcome_.verdict = Verdict::failed;  // `solve` will be interrupted too, and say so
  }
}

void Fit::solve() {
  if (role_ == Role::held) return;
  outcome_ = {.name = outcome_.name, .world_from_volume = outcome_.world_from_volume};
  contenders_.clear();
  if (matcher_.shape().points.empty()) {
    outcome_.reasons = {"The volume is empty, so its DRR is blank. Check its units, region and label."};
    outcome_.level_place = matcher_.place();
    return;
  }
  Run& run = matcher_.run();
  try {
    settings_.search == Search::local ? solve_locally() : solve_by_search();
    if (outcome_.verdict != Verdict::trusted && run.wants_diagnosis()) diagnose();
  } catch (const Interrupted&) {
    // An escalation that was cut short leaves the last verdict's pose; otherwise the latest step is the best known.
    if (outcome_.reasons.empty()) {
      if (const Step* last = run.last_step()) {
        outcome_.world_from_volume = last->world_from_volume;
        outcome_.score = last->score;
        outcome_.verdict = Verdict::doubtful;
      }
    }
    cast_doubt(outcome_, run.cancelled() ? "The run was stopped early: this is the best pose so far."
                                         : "The time budget ran out: this is the best pose so far.");
  }
  // A wider search may have ended elsewhere, and a history should end at the result.
  if (const Step* last = run.last_step();
      last == nullptr || last->world_from_volume.matrix() != outcome_.world_from_volume.matrix()) {
    const Run::Stage stage(run, "verdict");
    run.report(Matcher::kFinest, outcome_.score, outcome_.world_from_volume);
  }
  outcome_.level_place = matcher_.place();
  outcome_.level_focus = matcher_.focus();
}

void Fit::solve_locally() {
  adopt(outcome_.world_from_volume);
  for (int level = Matcher::kCoarsest; level < Matcher::kFinest; ++level) polish(level, {1.0, 0.03, 150});
  contend(score_poses(matcher_, kJudging, std::span(&outcome_.world_from_volume, 1)));
  if (is_plausible(outcome_.evidence)) {
    const Candidates rivals = probe_rivals(bench(), outcome_.world_from_volume);
    contenders_.insert(contenders_.end(), rivals.begin(), rivals.end());
  }
  conclude();
}

void Fit::solve_by_search() {
  const std::optional<Rigid> from = has_pose_ ? std::optional(outcome_.world_from_volume) : std::nullopt;
  std::vector<Reach> reaches = reaches_of(settings_.search, role_, has_pose_);
  while (settings_.search == Search::automatic && reaches.size() > 1 && !is_affordable(matcher_, reaches.back()))
    reaches.pop_back();
  bool is_judged = false;
  for (const Reach reach : reaches) {
    if (contend(search(bench(), reach, reach <= Reach::near ? from : start_ ? start_ : from))) is_judged = false;
    if (is_judged && reach != reaches.back()) {
      weigh_rivals();
      deliver_verdict();
      if (is_settled(reach)) return;
    }
    if (is_judged || (!is_plausible(outcome_.evidence) && reach != reaches.back())) continue;
    suit_levels_to_pose();
    is_followed_ = reach == Reach::start;
    if (is_plausible(outcome_.evidence)) challenge();
    conclude();
    is_judged = !is_followed_;
    if (is_settled(reach)) return;
  }
  // A wider search that found nothing better may still have found a closer rival.
  weigh_rivals();
  deliver_verdict();
  if (settings_.search == Search::automatic && role_ == Role::sought && reaches.back() != Reach::thorough &&
      outcome_.verdict != Verdict::trusted) {
    outcome_.reasons.emplace_back(
        "The widest search is slow on this device, and was left out; --search global runs it.");
  }
}

bool Fit::is_settled(Reach reach) const {
  return outcome_.verdict == Verdict::trusted &&
         (reach >= Reach::wide || role_ == Role::followed || is_decisive(outcome_.evidence));
}

bool Fit::contend(const Candidates& candidates) {
  const std::optional<Rigid> before = contenders_.empty() ? std::nullopt : std::optional(contenders_[0].pose);
  contenders_.insert(contenders_.end(), candidates.begin(), candidates.end());
  sort_best_first(contenders_);
  const bool changed = !before || is_distinct(matcher_, *before, contenders_[0].pose);
  if (changed) adopt(contenders_[0].pose);
  return changed;
}

void Fit::adopt(const Rigid& pose) {
  outcome_ = {.name = outcome_.name, .world_from_volume = Rigid(pose), .evidence = measure_match(matcher_, pose)};
  has_pose_ = true;
  bool flipped = false;
  for (int i = 0; i < matcher_.view_count(); ++i) {
    View view = matcher_.views()[i];
    if (!view.polarity_is_guess || outcome_.evidence.views[i].match >= 0) continue;
    view.intensity = resolve_intensity(*view.image, opposite(view.intensity.polarity),
                                       view.log_is_guess ? std::nullopt : std::optional(view.intensity.log));
    matcher_.set_view(i, std::move(view));
    flipped = true;
  }
  if (flipped) rescore();
}

void Fit::rescore() {
  for (Candidate& contender : contenders_)
    contender = score_poses(matcher_, kJudging, std::span(&contender.pose, 1))[0];
  outcome_.evidence = measure_match(matcher_, outcome_.world_from_volume);
}

void Fit::suit_levels_to_pose() {
  constexpr double kTolerated = 1.25;
  const Vec3 place = outcome_.world_from_volume * matcher_.shape().centroid;
  const Camera& camera = matcher_.views()[0].camera;
  const double ratio = camera.depth(place) / camera.depth(matcher_.place());
  if (!is_plausible(outcome_.evidence) || ratio <= 0 || (ratio < kTolerated && ratio > 1 / kTolerated)) return;
  matcher_.set_place(place);
  rescore();
}

void Fit::challenge() {
  // A rival that wins is challenged in its turn.
  constexpr int kMostRounds = 3;
  for (int round = 0; round < kMostRounds; ++round) {
    if (!contend(probe_rivals(bench(), outcome_.world_from_volume, is_followed_))) return;
    is_followed_ = false;
  }
  const Candidates last = probe_rivals(bench(), outcome_.world_from_volume);
  contenders_.insert(contenders_.end(), last.begin(), last.end());
}

void Fit::polish(int level, const Precision& precision) {
  const Run::Stage stage(matcher_.run(), "refinement");
  const Query query{.level = level, .metric = settings_.metric};
  outcome_.world_from_volume = refine(bench(), query, settings_.optimizer, precision, outcome_.world_from_volume).pose;
}

void Fit::conclude() {
  Rigid& pose = outcome_.world_from_volume;
  const bool plausible = is_plausible(outcome_.evidence);
  matcher_.set_focus(pose);
  if (settings_.refine_cameras && matcher_.view_count() > 1 && plausible) {
    // The bounds hold for the cameras as given, however often this runs.
    if (given_views_.empty()) given_views_ = matcher_.views();
    for (int i = 1; i < matcher_.view_count() && cameras_; ++i) {
      View view = matcher_.views()[i];
      view.camera = given_views_[i].camera;
      matcher_.set_view(i, std::move(view));
    }
    cameras_ = refine_cameras(bench(), settings_, pose);
    pose = cameras_->pose;
    rescore();
  } else if (plausible || settings_.search == Search::local) {
    polish(Matcher::kFinest, {0.4, 0.02, 120});
  }

  const Run::Stage stage(matcher_.run(), "verdict");
  const Query chosen{.level = Matcher::kFinest, .metric = settings_.metric};
  outcome_.score = share(matcher_.totals(chosen, std::span(&pose, 1))[0]);
  outcome_.evidence = measure_match(matcher_, pose);
  if (is_plausible(outcome_.evidence)) {
    const Vec3 centre = pose * matcher_.shape().centroid;
    if (!is_followed_) outcome_.evidence.mirror_ratio = probe_mirror_image(bench(), pose) / judged_value();
    measure_pulls(bench(), pose, outcome_.evidence);
    Mat6 covariance = pose_covariance(bench(), pose, centre, std::nullopt);
    if (cameras_) covariance += cameras_->covariance;
    outcome_.uncertainty = intervals_of(covariance, centre, matcher_.views()[0].camera);
    test_locks();
  }
  weigh_rivals();
  deliver_verdict();
}

double Fit::judged_value() const {
  double value = 0;
  for (const ViewEvidence& view : outcome_.evidence.views) value += view.match * view.coverage;
  return std::max(value, 1e-9);
}

void Fit::weigh_rivals() {
  constexpr double kWorthReporting = 0.6;
  constexpr double kNearlyFlat = 0.93;
  constexpr std::size_t kMostReported = 5;
  const Rigid& pose = outcome_.world_from_volume;
  sort_best_first(contenders_);
  outcome_.rivals.clear();
  outcome_.evidence.rival_ratio = 0;
  for (const Candidate& rival : contenders_) {
    const auto is_new = [&](const Rival& known) { return is_distinct(matcher_, known.world_from_volume, rival.pose); };
    if (!is_distinct(matcher_, pose, rival.pose) || !std::ranges::all_of(outcome_.rivals, is_new)) continue;
    const double ratio = rival.value / judged_value();
    if (ratio > kWorthReporting && ratio < kNearlyFlat && is_on_same_hill(matcher_, pose, rival)) continue;
    outcome_.evidence.rival_ratio = std::max(outcome_.evidence.rival_ratio, ratio);
    if (ratio < kWorthReporting || outcome_.rivals.size() == kMostReported) return;
    outcome_.rivals.push_back({rival.pose, ratio, mean_distance(pose, rival.pose, matcher_.shape().points),
                               degrees_between(pose, rival.pose)});
  }
}

void Fit::test_locks() {
  doubt_about_locks_.clear();
  if (settings_.freedom == Freedom::all) return;
  const Rigid& pose = outcome_.world_from_volume;
  const Motion unlocked({}, matcher_.shape(), std::nullopt, matcher_.views()[0].camera);
  const Candidate freed =
      narrow({matcher_, unlocked, random_}, {1, 1, 1}, {{pose, 0}}, [](const Candidate&) { return true; })[0];
  if (freed.value <= judged_value() || !is_distinct(matcher_, pose, freed.pose)) return;
  doubt_about_locks_ = fmt::format(
      "The locked axes hide an error: with all six free, a pose {:.1f} degrees and {:.1f} mm away fits better.",
      degrees_between(pose, freed.pose), mean_distance(pose, freed.pose, matcher_.shape().points));
}

void Fit::deliver_verdict() {
  judge(outcome_, matcher_.views(), cameras_ || !sees_depth(matcher_.views()));
  if (motion_.is_at_bound(outcome_.world_from_volume)) {
    cast_doubt(outcome_, "The pose lies on a bound of its motion, so a better one may lie beyond.");
  }
  if (outcome_.uncertainty && !doubt_about_locks_.empty()) cast_doubt(outcome_, doubt_about_locks_);
  if (cameras_ && cameras_->at_bound) cast_doubt(outcome_, "A camera would have to move beyond its bounds.");
}

void Fit::diagnose() {
  const auto add = [&](const std::vector<std::string>& findings) {
    outcome_.reasons.insert(outcome_.reasons.begin(), findings.begin(), findings.end());
  };
  add(diagnose_geometry(matcher_.model(), matcher_.views(), start_));
  if (settings_.search == Search::local) {
    // The views are more likely sound than the start.
    outcome_.reasons.emplace_back("A local search needs a start within a few mm; try --search auto.");
    return;
  }
  std::vector<Rigid> poses{outcome_.world_from_volume};
  if (start_) poses.push_back(*start_);
  const std::vector<View> views = matcher_.views();
  try {
    add(diagnose_views(bench(), poses, judged_value()));
  } catch (const Interrupted&) {
    update(views, matcher_.others());
    throw;
  }
}

}  // namespace rayfit
