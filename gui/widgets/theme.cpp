#include "gui/widgets/theme.h"

#include <QApplication>
#include <QIcon>
#include <QPainter>
#include <QPalette>
#include <clocale>

#include "core/image/overlay.h"
#include "core/registration/outcome.h"

namespace rayfit::gui {
namespace {

/// As rayfit.svg, which Qt Base cannot read.
QIcon application_icon() {
  QPixmap pixmap(256, 256);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.scale(4, 4);
  painter.setPen(Qt::NoPen);
  painter.setBrush(QColor(0x1B2027));
  painter.drawRoundedRect(0, 0, 64, 64, 12, 12);
  painter.setBrush(QColor(0x2F6F9F));
  painter.drawPolygon(QPolygon({{10, 32}, {54, 10}, {54, 54}}));
  painter.setPen({colour_of_object(0), 4});
  painter.drawEllipse(QPoint(39, 32), 8, 8);
  return pixmap;
}

}  // namespace

void set_up_application() {
  // With a decimal comma, ITK reads a spacing of 1.5 mm as 1.
  std::setlocale(LC_NUMERIC, "C");
  QApplication::setOrganizationName("rayfit");
  QApplication::setApplicationName("rayfit");
  QApplication::setDesktopFileName("rayfit");
  QApplication::setWindowIcon(application_icon());
  QApplication::setStyle("Fusion");

  QPalette palette(QColor(0x2A3039), QColor(0x1B2027));
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, QColor(0xDDE3EA));
    palette.setColor(QPalette::Disabled, role, QColor(0x616B77));
  }
  palette.setColor(QPalette::Base, QColor(0x12161B));
  palette.setColor(QPalette::ToolTipBase, QColor(0x2A3039));
  palette.setColor(QPalette::Highlight, QColor(0x2F6F9F));
  palette.setColor(QPalette::Link, kAccent);
  palette.setColor(QPalette::PlaceholderText, kLabel.darker(130));
  QApplication::setPalette(palette);
  qApp->setStyleSheet(
      "QToolBar { border: none; spacing: 3px; padding: 3px; } QToolButton { padding: 3px 5px; }"
      "QToolBar::separator { background: #3a424d; width: 1px; margin: 4px 6px; }"
      "QToolButton:checked { background: #2f6f9f; border-radius: 3px; }"
      "QToolButton#primary:enabled { border: 1px solid #4da3e0; border-radius: 3px; }"
      "QCheckBox::indicator:unchecked, QTreeView::indicator:unchecked { border: 1px solid #616b77; }");
}

QColor colour_of(Verdict verdict) {
  return verdict == Verdict::trusted ? 0x3FB97A : verdict == Verdict::doubtful ? 0xE8B339 : 0xE5605A;
}

QColor colour_of(const Rgb& colour) { return {colour.red, colour.green, colour.blue}; }

QColor colour_of_object(std::size_t index) { return colour_of(object_colour(index)); }

}  // namespace rayfit::gui
