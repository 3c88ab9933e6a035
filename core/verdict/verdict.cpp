#include "core/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/verdict/checks.h"

namespace rayfit {
namespace {

void add_remarks(const Evidence& evidence, Reasons& reasons) {
  if (evidence.is_round)
    reasons.add(ReasonCode::symmetric,
                "The implant is round. Its rotation about its own axis cannot be seen, and the verdict leaves it out.");
  if (evidence.is_symmetric)
    reasons.add(ReasonCode::symmetric,
                "The implant is its own mirror image, so a mirrored calibration would not show.");
  if (evidence.other_side_mm)
    reasons.add(ReasonCode::cameras_fitted,
                "The source's side was fitted to a single view, so a mirrored volume would not show.");
  if (evidence.is_constrained)
    reasons.add(ReasonCode::held_by_whole, "The match of the whole CT has settled which bone this is.");
  if (evidence.depth_is_weak && evidence.uncertainty && !has_loose_world(evidence)) {
    reasons.add(ReasonCode::weak_depth,
                "Depth along the beam of '{}' is weak ({:.1f} mm), and the verdict leaves it out.",
                evidence.views[0].name, evidence.uncertainty->depth_mm);
  }
  if (std::ranges::any_of(evidence.cameras, &CameraEvidence::is_unknown)) {
    reasons.add(
        ReasonCode::cameras_fitted,
        "The camera was unknown. The images fix where the CT's points fall in them, but hardly the distance from "
        "the source, which trades against the focal length.");
  } else if (has_loose_world(evidence)) {
    reasons.add(
        ReasonCode::cameras_fitted,
        "The cameras were self-calibrated. The verdict covers where the CT lies against the images; its pose in "
        "the world is no surer than the cameras were.");
  } else if (!evidence.cameras.empty()) {
    reasons.add(ReasonCode::cameras_fitted, "The distortion was fitted along with the pose.");
  }
}

Judgement weigh_measures(const Evidence& evidence) {
  if (evidence.rests_on_markers()) return weigh_markers(evidence);
  if (evidence.views.empty()) return {evidence.is_unchecked_pose ? Verdict::doubtful : Verdict::failed};
  Reasons reasons;
  doubt_the_limits(evidence, reasons);
  if (is_no_match(evidence, reasons)) return {Verdict::failed, reasons};
  doubt_the_cameras(evidence, reasons);
  doubt_the_plan(evidence, reasons);
  doubt_the_match(evidence, reasons);
  doubt_the_uniqueness(evidence, reasons);
  doubt_the_precision(evidence, reasons);
  doubt_the_mesh(evidence, reasons);
  doubt_the_bone_by_markers(evidence, reasons);
  doubt_the_bound(evidence, reasons);
  const Verdict verdict = reasons.empty() ? Verdict::trusted : Verdict::doubtful;
  if (verdict == Verdict::trusted) {
    const std::string rivals = fmt::format(" The best rival scores {:.0f}% as well, and the mirror image {:.0f}%.",
                                           100 * evidence.rival_ratio, 100 * evidence.mirror_ratio);
    reasons.add(ReasonCode::checks_passed, "{:.0f}% of the edges agree, {:.0f} standard deviations above chance.{}",
                100 * evidence.match, evidence.significance, evidence.is_constrained ? "" : rivals);
  }
  remark_on_moves(evidence, reasons);
  remark_on_markers(evidence, reasons);
  remark_on_priors(evidence, reasons);
  add_remarks(evidence, reasons);
  return {verdict, reasons};
}

}  // namespace

bool Judgement::has(ReasonCode code) const { return std::ranges::count(reasons, code, &Reason::code) > 0; }

std::vector<std::string> Judgement::texts() const {
  std::vector<std::string> all;
  for (const Reason& reason : reasons) all.push_back(reason.text);
  return all;
}

std::vector<std::string> Judgement::codes() const {
  std::vector<std::string> all;
  for (const Reason& reason : reasons) all.push_back(name_of(reason.code));
  return all;
}

Judgement judge(const Evidence& evidence) {
  Judgement judgement = weigh_measures(evidence);
  std::vector<Reason>& reasons = judgement.reasons;
  if (judgement.verdict != Verdict::trusted) {
    reasons.insert(reasons.begin(), evidence.diagnosis.begin(), evidence.diagnosis.end());
    reasons.insert(reasons.end(), evidence.advice.begin(), evidence.advice.end());
  }
  return std::accumulate(evidence.doubts.begin(), evidence.doubts.end(), judgement, with_doubt);
}

std::string bound_in_words(const Evidence& evidence) {
  return fmt::format("mean error {} is under {:.2f} mm (95%, {})",
                     evidence.places.empty()
                         ? (evidence.rests_on_markers() ? "at the markers" : "over the bone in view")
                         : "at the named points",
                     evidence.bound.value().mm, evidence.depth_is_weak ? "across the beams" : "all axes");
}

bool is_sound_match(Evidence evidence) {
  evidence.places.clear();
  evidence.non_rigid.reset();
  evidence.mesh_end.reset();
  evidence.bound.emplace();
  return judge(evidence).verdict == Verdict::trusted;
}

bool is_sound_but_for_twin(Evidence evidence) {
  if (!evidence.is_metal || evidence.has_parallax) return false;
  std::erase_if(evidence.rivals, [](const Rival& rival) { return rival.is_twin; });
  evidence.rival_ratio = evidence.rivals.empty() ? 0 : evidence.rivals[0].relative_score;
  evidence.priors.has_hand = true;
  return is_sound_match(evidence);
}

Verdict judge_point(Evidence evidence, const std::string& label) {
  std::erase_if(evidence.places, [&](const LocalMatch& place) { return place.label != label; });
  if (evidence.bound && !evidence.places.empty()) evidence.bound->mm = evidence.places[0].radius_mm;
  return judge(evidence).verdict;
}

Judgement with_doubt(Judgement judgement, const Reason& doubt) {
  judgement.verdict = std::max(judgement.verdict, Verdict::doubtful);
  std::erase_if(judgement.reasons, [](const Reason& given) { return given.code == ReasonCode::checks_passed; });
  judgement.reasons.insert(judgement.reasons.begin(), doubt);
  return judgement;
}

}  // namespace rayfit
