#include "core/registration/outcome.h"

#include "core/image/undistortion.h"

namespace rayfit {

View as_used(View view, const ViewOutcome& used) {
  view.camera = used.camera;
  view.intensity = used.intensity;
  if (view.distortion || !used.distortion) return view;
  view.distortion = used.distortion;
  const Undistortion undistortion(*used.distortion);
  view.image = std::make_shared<Image>(undistortion.apply(*view.image));
  view.mask = std::make_shared<Image>(undistortion.coverage(view.mask.get()));
  return view;
}

}  // namespace rayfit
