#pragma once

#include <QString>

#include "core/case/case.h"
#include "core/case/remedies.h"

namespace rayfit::gui {

/// In the window's commands and fields.
const Remedies& remedies();

/// The message with its remedy, and with the case's objects and views by the names that the window shows.
QString worded(Diagnostic diagnostic, const Case& input = {});
QString worded(const Reason& reason, const Case& input);

}  // namespace rayfit::gui
