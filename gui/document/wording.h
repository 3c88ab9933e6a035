#pragma once

#include <QString>

#include "core/case/case.h"

namespace rayfit::gui {

/// A message of the engine or a reader, with the window's commands and fields in place of flags and keys, and the
/// case's objects and views by their names.
QString in_window_words(const std::string& message, const Case& input);

}  // namespace rayfit::gui
