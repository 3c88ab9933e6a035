#include "core/registration/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/search/match.h"
#include "core/search/search.h"
#include "core/search/seeds.h"

namespace rayfit {
namespace {

constexpr Neighbourhood kDiagnosed{.turn_degrees = 20, .shift_mm = 40, .spacing_degrees = 10};
constexpr Survivors kDiagnosisSurvivors{.coarsest = 24, .middle = 6, .judging = 1};

/// The evidence for the best pose near the given ones, if it fits much better than `to_beat`.
std::optional<Evidence> far_better_fit(const SearchSpace& space, std::span<const Rigid> poses, double to_beat) {
  constexpr double kFarBetter = 1.3;
  Candidates seeds;
  for (const Rigid& pose : poses) {
    const Candidates own =
        seeds_near(space, turned_poses(space, pose, kDiagnosed), kDiagnosed.shift_mm, kDiagnosisSurvivors.coarsest);
    seeds.insert(seeds.end(), own.begin(), own.end());
  }
  const Candidates best = narrow(space, kDiagnosisSurvivors, seeds);
  if (best.empty() || best[0].value < kFarBetter * to_beat) return std::nullopt;
  Evidence evidence = measure_match(space.evaluator, best[0].pose);
  evidence.significance = significance_of(space.evaluator.scores(kJudging, std::span(&best[0].pose, 1))[0]);
  return is_plausible(evidence) ? std::optional(evidence) : std::nullopt;
}

}  // namespace

std::vector<Reason> diagnose_geometry(const Model& model, std::span<const View> views,
                                      const std::optional<Rigid>& initial_pose) {
  const Shape& shape = model.shape();
  std::vector<Reason> findings;
  if (shape.lengths[0] < 4 || shape.lengths[0] > 2500) {
    findings.push_back({ReasonCode::wrong_units,
                        fmt::format("The units look wrong: the bone is {:.3g} mm long. Is the volume's spacing in mm?",
                                    shape.lengths[0])});
  }
  const Vec3 place = initial_pose ? Vec3(*initial_pose * shape.centroid) : expected_place(views);
  for (const View& view : views) {
    const double depth = view.camera.depth(place);
    const auto is_seen = [&](const Vec3& point) { return view.camera.sees(*initial_pose * point); };
    if (initial_pose && std::ranges::none_of(shape.points, is_seen)) {
      findings.push_back(
          {ReasonCode::start_outside_beam,
           fmt::format(depth <= 0 ? fmt::runtime("At its initial pose the volume is behind the source of view '{}'.")
                                  : fmt::runtime("At its initial pose the volume is off the detector of view '{}'."),
                       view.name)});
    }
    if (depth > 0 && (depth < 150 || depth > 6000)) {
      findings.push_back(
          {ReasonCode::wrong_units,
           fmt::format(
               "The units look wrong: the object is {:.3g} mm from the source of view '{}'. Is the calibration in mm?",
               depth, view.name)});
    }
  }
  return findings;
}

std::vector<Reason> diagnose_views(const SearchSpace& space, std::span<const Rigid> poses, double best_value) {
  const ObjectLog::Stage stage(space.evaluator.log(), "diagnosis");
  const std::span<const View> views = space.evaluator.views();
  const auto fit_with = [&](std::vector<View> changed) {
    Evaluator evaluator(space.evaluator.log(), space.evaluator.pyramid().with_views(std::move(changed)));
    return far_better_fit({evaluator, space.motion, space.random}, poses, best_value);
  };
  std::vector<Reason> findings;

  if (!std::ranges::all_of(views, &View::polarity_is_guess) && space.evaluator.pyramid().others().empty()) {
    std::vector<View> guessed(views.begin(), views.end());
    for (View& view : guessed) view.polarity_is_guess = true;
    const std::optional<Evidence> fit = fit_with(guessed);
    for (std::size_t i = 0; fit && i < views.size(); ++i) {
      if (fit->views[i].match >= 0 || views[i].polarity_is_guess) continue;
      findings.push_back({ReasonCode::inverted_polarity,
                          fmt::format("The polarity of view '{}' looks inverted: it fits far better as \"{}\".",
                                      views[i].name, name_of(opposite(views[i].intensity.polarity)))});
    }
  }

  for (std::size_t i = 0; i < views.size() && findings.empty(); ++i) {
    std::vector<View> mirrored(views.begin(), views.end());
    mirrored[i].camera = views[i].camera.mirrored();
    if (!fit_with(mirrored)) continue;
    findings.push_back(
        {ReasonCode::mirrored_view,
         fmt::format("View '{}' looks mirrored: it fits far better with left and right exchanged.", views[i].name)});
  }
  return findings;
}

}  // namespace rayfit
