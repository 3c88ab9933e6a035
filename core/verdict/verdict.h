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

  /// Lowers a trusted verdict to doubtful, and says why.
  void cast_doubt(Reason reason);
  [[nodiscard]] bool has(ReasonCode code) const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::vector<std::string> codes() const;
};

/// Limits in mm are for human anatomy. They shrink for a small animal's, or for lengths that are not in mm at all.
double scaled_mm(double limit_mm, double pixel_mm);

/// Whether the match stands out from chance at all. Below this, nothing else is worth measuring.
bool is_plausible(const Evidence& evidence);

/// Whether the match is near enough to a trusted one that a refinement might make it so.
bool is_promising(const Evidence& evidence);

/// Whether the match is so strong that a trusted pose needs no wider search to look for a better one.
bool is_decisive(const Evidence& evidence);
/// Whether a pose with this share of the result's score casts doubt on it.
bool is_close_rival(double ratio);

/// In one view only perspective tells a bone from its mirror image, so a close call is decided on the finest level.
bool needs_mirror_lead(const Evidence& evidence);

/// Whether a bend that promises this share of gain and this move, at first sight, is worth following.
bool may_hide_misfit(double gain, double move_mm, double pixel_mm);

// These take a part's match over the whole body's, and the significance that it would have if it fitted as well.
bool fits_poorly(double relative_match, double expected_significance);
bool is_unmatched(double relative_match, double expected_significance);

/// Whether a misfit's move counts.
bool has_bent(const NonRigidResidual& non_rigid, double pixel_mm);

/// Whether a misfit is more than noise and soft tissue make, and large enough to matter somewhere.
bool parts_move(const NonRigidResidual& non_rigid, double pixel_mm);

/// Whether only the body's shape is in doubt, which no wider search can mend.
bool is_found_but_bent(const Judgement& judgement, const Evidence& evidence);

/// Why a fitted camera cannot be trusted. `stands_alone` says that no other view can settle left and right for it.
std::vector<Reason> doubts_of_camera(const CameraEvidence& camera, bool stands_alone);

/// Where depth is weak, the verdict covers the pose across the first view's beam.
Judgement judge(const Evidence& evidence);

/// A correction that no couch would make shows a slip in the inputs, however well the images match. Weak depth along
/// `beam` has a narrower limit, beyond its interval, since it is the only sign of a wrong scale.
std::optional<Reason> doubt_of_plan(const Rigid& planned, const Rigid& found, const Evidence& evidence,
                                    const Vec3& beam);

}  // namespace rayfit
