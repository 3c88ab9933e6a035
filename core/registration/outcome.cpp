#include "core/registration/outcome.h"

#include "core/image/undistortion.h"

namespace rayfit {

void ObjectOutcome::give_verdict() {
  static_cast<Judgement&>(*this) = judge(evidence);
  for (auto& [label, point] : points) point.verdict = judge_point(evidence, label);
}

ObjectOutcome ObjectOutcome::as_pose_alone() const {
  ObjectOutcome alone = *this;
  if (has(ReasonCode::points_follow))
    alone.cast_doubt({ReasonCode::parts_move, "The pose does not hold at the points, whose bone has moved."});
  return alone;
}

View as_used(View view, const ViewOutcome& used) {
  view.camera = used.camera;
  view.intensity = used.intensity;
  if (used.slot) view.slot = used.slot;
  if (view.distortion || !used.distortion) return view;
  view.distortion = used.distortion;
  const Undistortion undistortion(*used.distortion);
  view.image = std::make_shared<Image>(undistortion.apply(*view.image));
  view.mask = std::make_shared<Image>(undistortion.coverage(view.mask.get()));
  return view;
}

}  // namespace rayfit
