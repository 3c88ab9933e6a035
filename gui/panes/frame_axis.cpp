#include "gui/panes/frame_axis.h"

#include <QMouseEvent>

namespace rayfit::gui {

FrameAxis::FrameAxis(Workspace& workspace) : workspace_(workspace) {
  connect(&workspace.document, &Document::rearranged, this, [this] { workspace_.zoomed = {}; });
  connect(&workspace.document, &Document::changed, this, [this] {
    const int frame = workspace_.document.wanted_frame();
    if (!span().contains(frame)) show_span(frame < span().first ? frame : frame + 1 - span().size(), span().size());
    update();
  });
}

FrameRange FrameAxis::span() const {
  return {workspace_.zoomed.first, std::min(workspace_.zoomed.last, workspace_.document.contents()->frames() - 1)};
}

void FrameAxis::show_span(int first, int size) {
  first = std::clamp(first, 0, workspace_.document.contents()->frames() - size);
  workspace_.zoomed = {first, first + size - 1};
  window()->update();
}

void FrameAxis::mouseMoveEvent(QMouseEvent* event) {
  if (workspace_.can_edit())
    workspace_.document.show_frame(span().first +
                                   static_cast<int>(std::floor((event->position().x() - kLeft) / frame_width())));
}

void FrameAxis::wheelEvent(QWheelEvent* event) {
  constexpr int kFewest = 5;
  const int frames = workspace_.document.contents()->frames();
  const double wanted = span().size() * std::exp(-event->angleDelta().y() / 400.0);
  const int size = std::clamp(static_cast<int>(wanted < span().size() ? wanted : std::ceil(wanted)),
                              std::min(kFewest, frames), frames);
  const double share = std::clamp((event->position().x() - kLeft) / (width() - kLeft - kRight), 0.0, 1.0);
  show_span(span().first + static_cast<int>(std::lround(share * (span().size() - size))), size);
}

}  // namespace rayfit::gui
