#pragma once

#include <QColor>

#include "gui/document/document.h"

namespace rayfit::gui {

/// How an object stands in the frame on show.
struct Status {
  std::string word;  ///< empty if nothing has been done to it
  QColor colour;
};

/// It is green only if all that the object is for is in order too: its set-up, its screws and a needle.
Status status_of(const Document& document, int object);

/// The selected object's verdict, correction, needle, reasons, points, uncertainty and rivals, and the case's
/// assumptions, as rich text. Its links are `before`, `after`, `show#RIVAL` and `take#RIVAL`.
std::string result_page(const Document& document, const Measures* measures = nullptr);

}  // namespace rayfit::gui
