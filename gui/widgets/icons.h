#pragma once

#include <QIcon>

namespace rayfit::gui {

/// A line drawing for the action of that name; null if it has none.
QIcon icon_for(const QString& action);

}  // namespace rayfit::gui
