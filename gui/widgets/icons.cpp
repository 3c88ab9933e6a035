#include "gui/widgets/icons.h"

#include <QPainter>
#include <map>

namespace rayfit::gui {
namespace {

/// On a grid of 24 by 24.
struct Drawing {
  std::vector<QList<QPoint>> lines;
  std::vector<QRect> rings;
};

const std::map<QString, Drawing>& drawings() {
  static const std::map<QString, Drawing> all{
      {"Open",
       {{{{3, 19}, {3, 5}, {9, 5}, {11, 8}, {19, 8}, {19, 11}}, {{3, 19}, {7, 11}, {22, 11}, {18, 19}, {3, 19}}}}},
      {"Edit case",
       {{{{3, 7}, {6, 7}}, {{12, 7}, {21, 7}}, {{3, 17}, {12, 17}}, {{18, 17}, {21, 17}}},
        {{6, 4, 6, 6}, {12, 14, 6, 6}}}},
      {"Export", {{{{4, 14}, {4, 20}, {20, 20}, {20, 14}}, {{12, 15}, {12, 3}}, {{7, 8}, {12, 3}, {17, 8}}}}},
      {"Figure", {{{{3, 3}, {3, 21}, {21, 21}}, {{6, 17}, {11, 9}, {15, 13}, {21, 5}}}}},
      {"Joints", {{{{10, 14}, {10, 2}}, {{10, 14}, {22, 14}}, {{10, 14}, {3, 21}}}, {{8, 12, 4, 4}}}},
      {"Register",
       {{{{12, 1}, {12, 7}}, {{12, 17}, {12, 23}}, {{1, 12}, {7, 12}}, {{17, 12}, {23, 12}}},
        {{4, 4, 16, 16}, {11, 11, 2, 2}}}},
      {"Find", {{{{15, 15}, {21, 21}}}, {{3, 3, 14, 14}}}},
      {"Stop", {{{{6, 6}, {18, 6}, {18, 18}, {6, 18}, {6, 6}}}}},
      {"Accept by hand", {{{{4, 13}, {9, 18}, {20, 6}}}}},
      {"Move",
       {{{{12, 2}, {12, 22}},
         {{2, 12}, {22, 12}},
         {{9, 5}, {12, 2}, {15, 5}},
         {{9, 19}, {12, 22}, {15, 19}},
         {{5, 9}, {2, 12}, {5, 15}},
         {{19, 9}, {22, 12}, {19, 15}}}}},
      {"Mask",
       {{{{4, 4}, {20, 4}, {20, 20}, {4, 20}, {4, 4}}, {{4, 12}, {12, 4}}, {{4, 20}, {20, 4}}, {{12, 20}, {20, 12}}}}},
      {"Landmarks", {{}, {{3, 14, 6, 6}, {9, 3, 6, 6}, {16, 12, 6, 6}}}},
      {"Needle", {{{{3, 21}, {14, 10}}, {{14, 10}, {12, 8}, {18, 2}, {22, 6}, {16, 12}, {14, 10}}}}},
      {"Contours", {{{{4, 12}, {7, 5}, {13, 7}, {19, 5}, {21, 13}, {15, 20}, {7, 19}, {4, 12}}}}},
      {"Points", {{{{8, 16}, {16, 8}}}, {{3, 15, 6, 6}, {15, 3, 6, 6}}}},
      {"Residual",
       {{{{4, 8}, {14, 5}}, {{10, 3}, {14, 5}, {12, 9}}, {{6, 18}, {21, 14}}, {{17, 12}, {21, 14}, {19, 18}}}}},
      {"X-rays only", {{{{2, 5}, {22, 5}, {22, 19}, {2, 19}, {2, 5}}, {{12, 5}, {12, 19}}}}},
      {"CT only",
       {{{{12, 2}, {21, 7}, {21, 17}, {12, 22}, {3, 17}, {3, 7}, {12, 2}},
         {{3, 7}, {12, 12}, {21, 7}},
         {{12, 12}, {12, 22}}}}},
      {"Play", {{{{7, 4}, {20, 12}, {7, 20}, {7, 4}}}}},
      {"Previous frame", {{{{15, 5}, {8, 12}, {15, 19}}}}},
      {"Next frame", {{{{9, 5}, {16, 12}, {9, 19}}}}},
      {"Next doubtful", {{{{12, 3}, {22, 20}, {2, 20}, {12, 3}}, {{12, 10}, {12, 15}}}}},
      {"Key frame", {{{{12, 4}, {20, 12}, {12, 20}, {4, 12}, {12, 4}}}}},
      {"Track", {{{{7, 7}, {2, 12}, {7, 17}}, {{2, 12}, {22, 12}}, {{17, 7}, {22, 12}, {17, 17}}}}},
      {"Track backward", {{{{8, 7}, {3, 12}, {8, 17}}, {{3, 12}, {20, 12}}, {{20, 6}, {20, 18}}}}},
      {"Track forward", {{{{16, 7}, {21, 12}, {16, 17}}, {{21, 12}, {4, 12}}, {{4, 6}, {4, 18}}}}},
      {"Re-track from here",
       {{{{6, 8}, {2, 12}, {6, 16}}, {{18, 8}, {22, 12}, {18, 16}}, {{12, 8}, {16, 12}, {12, 16}, {8, 12}, {12, 8}}}}}};
  return all;
}

}  // namespace

QIcon icon_for(const QString& action) {
  const auto drawing = drawings().find(action);
  if (drawing == drawings().end()) return {};
  QIcon icon;
  for (const QIcon::Mode mode : {QIcon::Normal, QIcon::Disabled}) {
    QPixmap pixmap(48, 48);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(2, 2);
    painter.setPen(
        {QColor(mode == QIcon::Normal ? 0xDDE3EA : 0x616B77), 1.8, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin});
    for (const QList<QPoint>& line : drawing->second.lines) painter.drawPolyline(QPolygon(line));
    for (const QRect& ring : drawing->second.rings) painter.drawEllipse(ring);
    painter.end();
    icon.addPixmap(pixmap, mode);
  }
  return icon;
}

}  // namespace rayfit::gui
