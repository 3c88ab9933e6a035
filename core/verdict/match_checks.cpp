#include <algorithm>

#include "core/verdict/checks.h"

namespace rayfit {
namespace {

constexpr double kPromisingSignificance = 9;
constexpr double kTrustedSignificance = 11;
constexpr double kConfirmingSignificance = 12.5;  // on the finest level
constexpr double kTrustedViewSignificance = 7.5;
constexpr double kConstrainedShare = 0.5;  // of each limit on significance
constexpr double kTrustedMatch = 0.12;
constexpr double kLeastCoverage = 5;
constexpr double kResidualMm = 0.5;
constexpr double kResidualGain = 0.15;

constexpr double kRivalRatio = 0.8;
constexpr double kMirrorRatio = 0.9;
constexpr double kMirrorLead = 2;
constexpr double kCameraDeviations = 4;

double limit_for(const Evidence& evidence, double significance) {
  return evidence.is_constrained ? kConstrainedShare * significance : significance;
}

bool is_close_rival(double ratio) { return !(ratio <= kRivalRatio); }

void doubt_the_camera(const CameraEvidence& camera, Reasons& doubts) {
  if (!(camera.significance >= (camera.stands_alone ? kTrustedSignificance : kPromisingSignificance)))
    doubts.add(ReasonCode::weak_view,
               "View '{}' matches too weakly to fit its camera ({:.1f} standard deviations above chance).", camera.name,
               camera.significance);
  if (is_close_rival(camera.rival_ratio))
    doubts.add(ReasonCode::close_rival, "With its camera free, a different pose scores {:.0f}% as well in '{}'.",
               100 * camera.rival_ratio, camera.name);
  if (camera.is_unknown && !(camera.mirror_ratio <= kMirrorRatio)) {
    doubts.add(ReasonCode::front_or_back,
               "'{}' could as well be mirrored, or taken from the other side: that scores {:.0f}% as well, and moves "
               "the CT's points in the image by {:.1f} mm.",
               camera.name, 100 * camera.mirror_ratio, camera.mirror_apart_mm);
  } else if (!(camera.mirror_ratio <= (camera.stands_alone ? kMirrorRatio : 1))) {
    doubts.add(ReasonCode::close_mirror_image,
               "With its camera free, the volume's mirror image scores {:.0f}% as well in '{}'.",
               100 * camera.mirror_ratio, camera.name);
  }
  if (!(camera.deviations <= kCameraDeviations))
    doubts.add(ReasonCode::camera_far_off,
               "The camera of '{}' would be further off than a C-arm's can be ({:.0f} standard deviations).",
               camera.name, camera.deviations);
}

}  // namespace

bool is_no_match(const Evidence& evidence, Reasons& reasons) {
  if (std::ranges::all_of(evidence.views, [](const ViewEvidence& view) { return view.coverage < kLeastCoverage; })) {
    reasons.add(ReasonCode::blank_picture, "The score is flat: at this pose the DRR or the X-ray is blank.");
    return true;
  }
  if (!(evidence.significance >= limit_for(evidence, kPlausibleSignificance))) {
    reasons.add(ReasonCode::no_match, "No pose was found that matches better than chance ({:.1f} standard deviations).",
                evidence.significance);
    return true;
  }
  return false;
}

void doubt_the_match(const Evidence& evidence, Reasons& doubts) {
  for (const ViewEvidence& view : evidence.views) {
    if (evidence.views.size() == 1) break;
    if (!(view.significance >= limit_for(evidence, kTrustedViewSignificance))) {
      doubts.add(ReasonCode::weak_view, "The match in view '{}' is too weak ({:.1f} standard deviations above chance).",
                 view.name, view.significance);
    }
    if (!(view.residual_mm <= scaled_mm(kResidualMm, evidence.pixel_mm) || view.residual_gain <= kResidualGain ||
          rests_on_places(evidence))) {
      doubts.add(ReasonCode::views_disagree, "The views disagree: '{}' alone would move the object by {:.1f} mm.",
                 view.name, view.residual_mm);
    }
  }
  // Fine detail that bears a pose out is evidence that the search had no hand in.
  const bool is_confirmed = evidence.significance >= limit_for(evidence, kPromisingSignificance) &&
                            evidence.fine_significance >= limit_for(evidence, kConfirmingSignificance);
  if (!((is_confirmed || evidence.significance >= limit_for(evidence, kTrustedSignificance)) &&
        evidence.match >= kTrustedMatch)) {
    doubts.add(ReasonCode::weak_match,
               "The match is weak: {:.0f}% of the edges agree, {:.1f} standard deviations above chance.",
               100 * evidence.match, evidence.significance);
  }
}

void doubt_the_uniqueness(const Evidence& evidence, Reasons& doubts) {
  for (const Rival& rival : evidence.rivals) {
    if (!rival.is_twin || rival.is_ruled_out || !is_close_rival(rival.relative_score)) continue;
    doubts.add(ReasonCode::twin_pose,
               "The implant is nearly symmetric. Its twin pose, tilted the other way and {:.0f} degrees off, scores "
               "{:.0f}% as well.",
               rival.degrees, 100 * rival.relative_score);
    break;
  }
  if (is_close_rival(evidence.rival_ratio))
    doubts.add(ReasonCode::close_rival, "A different pose scores {:.0f}% as well.", 100 * evidence.rival_ratio);
  const bool beats_mirror =
      evidence.mirror_ratio <= kMirrorRatio || evidence.mirror_lead >= kMirrorLead || evidence.is_beyond_mirror();
  if (evidence.other_side_mm && !beats_mirror) {
    doubts.add(
        ReasonCode::front_or_back,
        "The source could as well be on the other side: that scores {:.0f}% as well, and moves the bone by {:.1f} mm.",
        100 * evidence.mirror_ratio, *evidence.other_side_mm);
  } else if (evidence.mirror_ratio * kMirrorRatio > 1 && !evidence.other_side_mm) {
    doubts.add(ReasonCode::mirrored,
               "The volume's mirror image scores {:.0f}% as well: the volume or the views look mirrored, or this is "
               "the other side's bone.",
               100 * evidence.mirror_ratio);
  } else if (!beats_mirror) {
    doubts.add(ReasonCode::close_mirror_image,
               "The volume's mirror image scores {:.0f}% as well, so left and right cannot be told apart.",
               100 * evidence.mirror_ratio);
  }
}

void remark_on_priors(const Evidence& evidence, Reasons& reasons) {
  const PriorEvidence& priors = evidence.priors;
  const auto ruled_out = std::ranges::find_if(
      evidence.rivals, [](const Rival& rival) { return rival.is_ruled_out && is_close_rival(rival.relative_score); });
  if (ruled_out != evidence.rivals.end()) {
    reasons.add(ReasonCode::rests_on_prior, "A pose {:.0f} degrees off scores {:.0f}% as well, but does not suit {}.",
                ruled_out->degrees, 100 * ruled_out->relative_score,
                priors.has_joint && priors.has_motion ? "the knee or the frames before"
                : priors.has_joint                    ? "the knee's other component"
                                                      : "the frames before");
  }
  if (priors.has_hand && !evidence.is_symmetric && evidence.mirror_ratio > kMirrorRatio &&
      !(evidence.mirror_lead >= kMirrorLead))
    reasons.add(ReasonCode::rests_on_prior, "Left and right were told apart in {}, and not by this match.",
                priors.has_joint ? "the knee's other component" : "the frames before");
  if (priors.is_depth_tied)
    reasons.add(ReasonCode::rests_on_prior,
                "Its depth follows the femoral component's, as the knee is taken not to shift sideways.");
}

void doubt_the_cameras(const Evidence& evidence, Reasons& doubts) {
  for (const CameraEvidence& camera : evidence.cameras) doubt_the_camera(camera, doubts);
}

bool needs_mirror_lead(const Evidence& evidence) {
  return !evidence.has_parallax && evidence.mirror_ratio > kMirrorRatio && evidence.mirror_ratio * kMirrorRatio <= 1;
}

}  // namespace rayfit
