#pragma once

#include <QAction>

namespace rayfit::gui {

/// A window with each action's key, and what the mouse does.
void show_keys(const QList<QAction*>& actions, QWidget* parent);

/// A window with the manual that is installed. Throws InputError if there is none.
void show_manual(QWidget* parent);

}  // namespace rayfit::gui
