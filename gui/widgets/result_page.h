#pragma once

#include <QColor>

#include "gui/document/document.h"

namespace rayfit::gui {

/// How an object stands in the frame on show.
struct Status {
  std::string word;  ///< empty if nothing has been done to it
  QColor colour;
};

Status status_of(const Document& document, int object);

/// The selected object's verdict, correction, needle, reasons, points, uncertainty and rivals, and the case's warnings
/// and assumptions, as rich text. Its links are `before`, `after`, `show#RIVAL` and `take#RIVAL`.
std::string result_page(const Document& document);

}  // namespace rayfit::gui
