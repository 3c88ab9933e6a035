#pragma once

#include "core/base/names.h"
#include "core/image/survey.h"

namespace rayfit {

/// docs/accuracy.md describes each, with its sizes.
enum class TrialKind {
  // These keep the X-rays, and withhold or falsify something else.
  as_given,
  one_view,
  nominal,
  distorted,
  unknown,
  bent,
  wrong,
  // These get new X-rays, with an error of the model that the case does not state.
  plain,
  level,
  bend,
  breath,
  fragment,
  surgery,
  narrow,
  thick,
  short_scan,
  stretched,
  heavy,
  mixed,
  moved,
  drift,
  spoilt,  ///< each of those in turn
};
template <>
struct Names<TrialKind> {
  static constexpr std::array values{"as-given", "one-view", "nominal", "distorted", "unknown",   "bent",
                                     "wrong",    "plain",    "level",   "bend",      "breath",    "fragment",
                                     "surgery",  "narrow",   "thick",   "short",     "stretched", "heavy",
                                     "mixed",    "moved",    "drift",   "spoilt"};
};

inline bool is_spoilt(TrialKind kind) { return kind >= TrialKind::plain; }

struct KnownObject {
  Rigid world_from_volume;
  Shape shape;
};

}  // namespace rayfit
