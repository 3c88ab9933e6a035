#pragma once

#include "gui/document/document.h"

namespace rayfit::gui {

/// A few quantities of one unit along a track.
struct Curves {
  std::string title;
  std::vector<std::string> names;
  std::vector<int> objects;  ///< whose verdicts they rest on
  /// A value for each name, or none where an object is not seen.
  std::function<std::vector<double>(int frame)> at;
};

/// Each joint's angles and translations, then each object's rotation and translation from its first pose, and its
/// residuals. They hold until the document changes.
std::vector<Curves> curves_of(const Document& document);

}  // namespace rayfit::gui
