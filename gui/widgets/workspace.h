#pragma once

#include <QStandardPaths>

#include "gui/document/display.h"
#include "gui/document/measurer.h"
#include "gui/document/remedies.h"
#include "gui/document/storage.h"

namespace rayfit::gui {

enum class Tool { move, mask, landmark, needle };

/// What all of a window's widgets look at.
struct Workspace {
  explicit Workspace(const std::string& device)
      : jobs(document, device),
        display(document, jobs, device),
        storage(document, QStandardPaths::writableLocation(QStandardPaths::AppDataLocation) + "/recovery") {}

  [[nodiscard]] bool can_edit() const { return document.is_open() && !jobs.is_running(); }

  /// Runs something that the user asked for, and reports whatever it throws.
  bool attempt(const std::function<void()>& work) {
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      Q_EMIT jobs.failed(worded(diagnostic_of(error), document.state().input));
      return false;
    }
  }

  Document document;
  Jobs jobs;
  Display display;
  Measurer measurer{document};
  Storage storage;
  Tool tool = Tool::move;
  FrameRange zoomed;  ///< the frames that the timeline and the curves span
};

}  // namespace rayfit::gui
