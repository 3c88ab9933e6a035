#include "core/verdict/checks.h"

namespace rayfit {
namespace {

constexpr double kSeenLogOdds = 2;
constexpr double kTrustedLogOdds = 5.7;  // 300 to 1
constexpr double kRivalShare = 0.75;     // of the error that is accepted

std::string listed(const std::vector<std::string>& names) { return fmt::format("'{}'", fmt::join(names, "', '")); }

std::ptrdiff_t count_of(const MarkerEvidence& markers, MarkerState state) {
  return std::ranges::count(markers.each, state, &MarkerMatch::state);
}

void say_none_found(const MarkerEvidence& markers, Reasons& reasons) {
  std::vector<std::string> names;
  for (const MarkerMatch& one : markers.each) names.push_back(one.name);
  reasons.add(ReasonCode::marker_not_found, "The markers ({}) {}.", listed(names),
              count_of(markers, MarkerState::out_of_view) == std::ssize(names) ? "lie outside the images"
                                                                               : "cannot be found in the images");
}

void doubt_the_assignment(const MarkerEvidence& markers, double max_error_mm, Reasons& doubts) {
  if (!(markers.log_odds >= kTrustedLogOdds))
    doubts.add(ReasonCode::weak_match, "The odds that these spots are the markers are only {:.0f} to 1.",
               std::exp(markers.log_odds));
  if (!(markers.rival_mm <= kRivalShare * max_error_mm))
    doubts.add(
        ReasonCode::close_rival,
        "Other spots could be the markers, or another could have migrated. That would move the target by {:.1f} mm.",
        markers.rival_mm);
  const auto count = std::ssize(markers.each);
  const auto found = count_of(markers, MarkerState::found);
  // Any two seeds of a stranger would fit.
  const bool is_supported = markers.is_continued || markers.bone || found >= 4;
  if (2 * found <= count - count_of(markers, MarkerState::out_of_view) || found < std::min<std::ptrdiff_t>(count, 2) ||
      (found < count && !is_supported))
    doubts.add(ReasonCode::marker_not_found, "Only {} of the {} markers {} in place{}.", found, count,
               found == 1 ? "is" : "are", is_supported ? "" : ", and no match of the bone confirms that");
}

void remark_on_each(const MarkerEvidence& markers, Reasons& reasons) {
  for (const MarkerMatch& one : markers.each) {
    if (one.state == MarkerState::migrated)
      reasons.add(ReasonCode::marker_migrated,
                  "Marker '{}' has migrated by {:.1f} mm against the others, and hardly counts.", one.name,
                  one.residual_mm);
    if (!one.is_seen())
      reasons.add(ReasonCode::marker_not_found, "Marker '{}' {}.", one.name,
                  one.state == MarkerState::not_found ? "cannot be found in the images" : "lies outside the images");
  }
}

}  // namespace

bool are_markers_seen(const MarkerEvidence& markers) {
  return markers.log_odds >= kSeenLogOdds && count_of(markers, MarkerState::found) > 0;
}

bool are_markers_sure(const MarkerEvidence& markers, double max_error_mm) {
  Reasons doubts;
  doubt_the_assignment(markers, max_error_mm, doubts);
  return doubts.empty();
}

Judgement weigh_markers(const Evidence& evidence) {
  const MarkerEvidence& markers = evidence.markers.value();
  Reasons reasons;
  if (!are_markers_seen(markers)) {
    say_none_found(markers, reasons);
    return {Verdict::failed, reasons};
  }
  doubt_the_limits(evidence, reasons);
  doubt_the_plan(evidence, reasons);
  doubt_the_assignment(markers, evidence.max_error_mm, reasons);
  doubt_the_bound(evidence, reasons);
  const Verdict verdict = reasons.empty() ? Verdict::trusted : Verdict::doubtful;
  remark_on_each(markers, reasons);
  if (verdict == Verdict::trusted) {
    double most = 0;
    for (const MarkerMatch& one : markers.each)
      most = std::max(most, one.state == MarkerState::found ? one.residual_mm : 0);
    reasons.add(ReasonCode::checks_passed, "{} of the {} markers fit, to {:.1f} mm at worst.",
                count_of(markers, MarkerState::found), markers.each.size(), most);
  }
  reasons.add(ReasonCode::on_markers, "The pose is the markers', and holds for the tissue around them.{}",
              markers.bone ? fmt::format(" They lie {:.1f} mm and {:.1f} degrees from where the bone has them.",
                                         markers.bone->markers_off_mm.norm(), markers.bone->markers_off_degrees)
                           : "");
  if (evidence.depth_is_weak)
    reasons.add(ReasonCode::weak_depth, "Depth along the beam is weak, and the verdict leaves it out.");
  return {verdict, reasons};
}

void doubt_the_bone_by_markers(const Evidence& evidence, Reasons& doubts) {
  if (!evidence.markers) return;
  const MarkerEvidence& markers = *evidence.markers;
  if (markers.are_followed) {
    say_none_found(markers, doubts);
    doubts.back().text += " This is the bone's pose, against which the target may have moved.";
  } else if (markers.bone && are_markers_sure(markers, evidence.max_error_mm) &&
             markers.bone->markers_off_mm.norm() > evidence.max_error_mm) {
    doubts.add(ReasonCode::markers_disagree, "The markers lie {:.1f} mm from where this pose has them.",
               markers.bone->markers_off_mm.norm());
  }
}

void remark_on_markers(const Evidence& evidence, Reasons& reasons) {
  if (!evidence.markers || evidence.markers->are_followed) return;
  if (!are_markers_seen(*evidence.markers)) return say_none_found(*evidence.markers, reasons);
  remark_on_each(*evidence.markers, reasons);
}

}  // namespace rayfit
