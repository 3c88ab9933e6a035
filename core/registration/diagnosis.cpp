#include "core/registration/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/registration/evidence.h"
#include "core/registration/search.h"
#include "core/registration/seeds.h"
#include "core/registration/verdict.h"

namespace rayfit {
namespace {

/// The evidence for the best pose near the given ones, if it fits much better than `to_beat`.
std::optional<Evidence> far_better_fit(const Workbench& bench, std::span<const Rigid> poses, double to_beat) {
  constexpr double kFarBetter = 1.3;
  Candidates seeds;
  for (const Rigid& pose : poses) {
    const Candidates own = seeds_near(bench, turned_poses(bench, pose, radians(20), radians(10)), 40);
    seeds.insert(seeds.end(), own.begin(), own.end());
  }
  const Candidates best = narrow(bench, {24, 6, 1}, std::move(seeds), [](const Candidate&) { return true; });
  if (best.empty() || best[0].value < kFarBetter * to_beat) return std::nullopt;
  Evidence evidence = measure_match(bench.matcher, best[0].pose);
  const Score total = bench.matcher.totals({.level = Matcher::kJudging}, std::span(&best[0].pose, 1))[0];
  evidence.significance = total.value / std::sqrt(std::max(total.spread, 1e-9F));
  return is_plausible(evidence) ? std::optional(evidence) : std::nullopt;
}

}  // namespace

std::vector<std::string> diagnose_geometry(const Model& model, std::span<const View> views,
                                           const std::optional<Rigid>& start) {
  const Shape& shape = model.shape();
  std::vector<std::string> findings;
  if (shape.lengths[0] < 4 || shape.lengths[0] > 2500) {
    findings.push_back(fmt::format("The units look wrong: the bone is {:.3g} mm long. Is the volume's spacing in mm?",
                                   shape.lengths[0]));
  }
  const Vec3 place = start ? Vec3(*start * shape.centroid) : expected_place(views);
  for (const View& view : views) {
    const double depth = view.camera.depth(place);
    const auto is_seen = [&](const Vec3& point) { return view.camera.sees(*start * point); };
    if (start && std::ranges::none_of(shape.points, is_seen)) {
      findings.push_back(fmt::format(depth <= 0
                                         ? fmt::runtime("At the start the volume is behind the source of view '{}'.")
                                         : fmt::runtime("At the start the volume is off the detector of view '{}'."),
                                     view.name));
    }
    if (depth > 0 && (depth < 150 || depth > 6000)) {
      findings.push_back(fmt::format(
          "The units look wrong: the object is {:.3g} mm from the source of view '{}'. Is the calibration in mm?",
          depth, view.name));
    }
  }
  return findings;
}

std::vector<std::string> diagnose_views(const Workbench& bench, std::span<const Rigid> poses, double best_value) {
  Matcher& matcher = bench.matcher;
  const Run::Stage stage(matcher.run(), "diagnosis");
  const std::vector<View> views = matcher.views();
  std::vector<std::string> findings;

  if (!std::ranges::all_of(views, &View::polarity_is_guess) && matcher.others().empty()) {
    for (int i = 0; i < matcher.view_count(); ++i) matcher.set_polarity_is_guess(i, true);
    const std::optional<Evidence> fit = far_better_fit(bench, poses, best_value);
    for (std::size_t i = 0; fit && i < views.size(); ++i) {
      if (fit->views[i].match >= 0 || views[i].polarity_is_guess) continue;
      findings.push_back(fmt::format("The polarity of view '{}' looks inverted: it fits far better as \"{}\".",
                                     views[i].name, name_of(opposite(views[i].intensity.polarity))));
    }
    for (int i = 0; i < matcher.view_count(); ++i) matcher.set_polarity_is_guess(i, views[i].polarity_is_guess);
  }

  for (int i = 0; i < matcher.view_count() && findings.empty(); ++i) {
    View mirrored = views[i];
    mirrored.camera = mirrored.camera.mirrored();
    matcher.set_view(i, mirrored);
    if (far_better_fit(bench, poses, best_value)) {
      findings.push_back(
          fmt::format("View '{}' looks mirrored: it fits far better with left and right exchanged.", views[i].name));
    }
    matcher.set_view(i, views[i]);
  }
  return findings;
}

}  // namespace rayfit
