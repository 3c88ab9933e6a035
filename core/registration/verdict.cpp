#include "core/registration/verdict.h"

#include <fmt/format.h>

#include <algorithm>

namespace rayfit {
namespace {

// docs/verdict.md gives the meaning of these limits.
constexpr double kPlausibleSignificance = 6;
constexpr double kTrustedSignificance = 11;
constexpr double kTrustedViewSignificance = 7.5;
constexpr double kDecisiveSignificance = 17;
constexpr double kTrustedMatch = 0.12;
constexpr double kLeastCoverage = 5;
constexpr double kRivalRatio = 0.8;
constexpr double kMirrorRatio = 0.9;
constexpr double kOneViewMirrorRatio = 0.97;
constexpr double kPullMm = 0.5;
constexpr double kPullGain = 0.15;
constexpr double kWidestMm = 1.5;
constexpr double kWidestDegrees = 3;

std::vector<std::string> doubts_about_views(const Evidence& evidence, std::span<const View> views) {
  std::vector<std::string> doubts;
  for (std::size_t i = 0; i < views.size() && views.size() > 1; ++i) {
    const ViewEvidence& view = evidence.views[i];
    if (view.significance < kTrustedViewSignificance) {
      doubts.push_back(fmt::format("View '{}' does not bear the pose out ({:.1f} standard deviations above chance).",
                                   views[i].name, view.significance));
    }
    if (view.pull_mm > kPullMm && view.pull_gain > kPullGain) {
      doubts.push_back(fmt::format(
          "The views disagree: '{}' alone would move the object by {:.1f} mm. If the calibration is only nominal, try "
          "--refine-cameras.",
          views[i].name, view.pull_mm));
    }
  }
  return doubts;
}

std::vector<std::string> doubts_about(const ObjectOutcome& outcome, std::span<const View> views, bool depth_is_weak) {
  const Evidence& evidence = outcome.evidence;
  std::vector<std::string> doubts = doubts_about_views(evidence, views);
  if (evidence.significance < kTrustedSignificance || evidence.match < kTrustedMatch) {
    doubts.push_back(
        fmt::format("The match is weak: {:.0f}% of the edges agree, {:.1f} standard deviations above chance.",
                    100 * evidence.match, evidence.significance));
  }
  if (evidence.rival_ratio > kRivalRatio) {
    doubts.push_back(fmt::format("A different pose scores {:.0f}% as well.", 100 * evidence.rival_ratio));
  }
  if (evidence.mirror_ratio > (views.size() > 1 ? kMirrorRatio : kOneViewMirrorRatio)) {
    doubts.push_back(fmt::format("The volume's mirror image scores {:.0f}% as well{}.", 100 * evidence.mirror_ratio,
                                 evidence.mirror_ratio * kMirrorRatio > 1
                                     ? ": the volume or the views look mirrored, or this is the other side's bone"
                                     : ", so left and right cannot be told apart"));
  }
  if (!outcome.uncertainty) {
    doubts.emplace_back("The pose was not checked against its rivals.");
    return doubts;
  }
  const Uncertainty& uncertainty = *outcome.uncertainty;
  const double mm = std::max(uncertainty.across_mm, depth_is_weak ? 0 : uncertainty.depth_mm);
  if (!(mm <= kWidestMm && uncertainty.worst_degrees <= kWidestDegrees)) {
    doubts.push_back(fmt::format("The optimum is not sharp: the pose is loose by {:.1f} mm and {:.1f} degrees.", mm,
                                 uncertainty.worst_degrees));
  }
  return doubts;
}

}  // namespace

bool is_plausible(const Evidence& evidence) { return evidence.significance >= kPlausibleSignificance; }

bool is_decisive(const Evidence& evidence) { return evidence.significance >= kDecisiveSignificance; }

void judge(ObjectOutcome& outcome, std::span<const View> views, bool depth_is_weak) {
  const Evidence& evidence = outcome.evidence;
  outcome.verdict = Verdict::failed;
  if (std::ranges::all_of(evidence.views, [](const ViewEvidence& view) { return view.coverage < kLeastCoverage; })) {
    outcome.reasons = {"The score is flat: at this pose the DRR or the X-ray is blank."};
    return;
  }
  if (!is_plausible(evidence)) {
    outcome.reasons = {fmt::format("No pose was found that matches better than chance ({:.1f} standard deviations).",
                                   evidence.significance)};
    return;
  }
  outcome.reasons = doubts_about(outcome, views, depth_is_weak);
  outcome.verdict = outcome.reasons.empty() ? Verdict::trusted : Verdict::doubtful;
  if (outcome.verdict == Verdict::trusted) {
    outcome.reasons.push_back(fmt::format(
        "{:.0f}% of the edges agree, {:.0f} standard deviations above chance. The best rival scores {:.0f}% as well, "
        "and the mirror image {:.0f}%.",
        100 * evidence.match, evidence.significance, 100 * evidence.rival_ratio, 100 * evidence.mirror_ratio));
  }
  if (depth_is_weak && outcome.uncertainty) {
    outcome.reasons.push_back(
        fmt::format("Depth along the beam of '{}' is weak ({:.1f} mm), and the verdict leaves it out.", views[0].name,
                    outcome.uncertainty->depth_mm));
  }
}

void cast_doubt(ObjectOutcome& outcome, const std::string& reason) {
  if (outcome.verdict == Verdict::trusted) outcome.verdict = Verdict::doubtful;
  outcome.reasons.insert(outcome.reasons.begin(), reason);
}

}  // namespace rayfit
