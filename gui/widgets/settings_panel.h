#pragma once

#include "gui/widgets/workspace.h"

class QWidget;

namespace rayfit::gui {

/// A form with every setting of a case.
QWidget* make_settings_panel(Workspace& workspace);

}  // namespace rayfit::gui
