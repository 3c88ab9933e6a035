#pragma once

#include "core/evidence/evidence.h"
#include "core/evidence/reasons.h"

// From evidence to a verdict. Nothing here measures anything.
namespace rayfit {

enum class Verdict { trusted, doubtful, failed };

template <>
struct Names<Verdict> {
  static constexpr std::array values{"trusted", "doubtful", "failed"};
};

struct Judgement {
  Verdict verdict = Verdict::failed;
  std::vector<Reason> reasons;  ///< what most needs attention comes first

  [[nodiscard]] bool has(ReasonCode code) const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::vector<std::string> codes() const;
};

/// Where depth is weak, the verdict covers the pose across the first view's beam.
Judgement judge(const Evidence& evidence);

/// Such as "mean error at the named points is under 0.50 mm (95%, all axes)". The evidence must have a bound.
std::string bound_in_words(const Evidence& evidence);

/// Whether all but the error bound would let the pose be trusted. No other search can then do better.
bool is_sound_match(Evidence evidence);
/// The same for an implant in one view, whose silhouette leaves its twin and its mirror image open.
bool is_sound_but_for_twin(Evidence evidence);

/// A point stands or falls with the match, and by its own radius.
Verdict judge_point(Evidence evidence, const std::string& label);

/// What `judge` makes of one more of the evidence's `doubts`. It serves results of earlier releases too, whose evidence
/// is not whole.
Judgement with_doubt(Judgement judgement, const Reason& doubt);

// These tell which further measures a verdict will ask for.

/// In one view only perspective tells a bone from its mirror image, so a close call is decided on the finest level.
bool needs_mirror_lead(const Evidence& evidence);
/// Whether a deformation that promises this share of gain and this move, at first sight, is worth following.
bool may_hide_deformation(double gain, double move_mm, double pixel_mm);
bool fits_poorly(const PartMatch& part);
bool is_unmatched(const PartMatch& part);
/// Whether a part's move, and then a residual's, counts.
bool has_moved(const LocalMatch& part, double pixel_mm);
bool has_deformed(const NonRigidResidual& residual, double pixel_mm);
/// Whether a residual is more than noise and soft tissue make, and large enough to matter somewhere.
inline bool parts_move(const NonRigidResidual& residual, double pixel_mm) {
  return residual.unmatched || has_deformed(residual, pixel_mm);
}

/// Whether the spots are more likely the markers than not by far, and whether nothing leaves that in doubt.
bool are_markers_seen(const MarkerEvidence& markers);
bool are_markers_sure(const MarkerEvidence& markers, double max_error_mm);

}  // namespace rayfit
