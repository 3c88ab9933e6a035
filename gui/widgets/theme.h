#pragma once

#include <QColor>
#include <QString>
#include <string>

namespace rayfit {
enum class Verdict;
struct Rgb;
}  // namespace rayfit

namespace rayfit::gui {

/// Names the application, sets its look, and takes back the C library's numeric locale from Qt.
void set_up_application();

inline constexpr QColor kBackdrop(0x0D, 0x0F, 0x12);
inline constexpr QColor kFaint(0x3A, 0x42, 0x4D);
inline constexpr QColor kLabel(0x9A, 0xA5, 0xB1);
inline constexpr QColor kAccent(0x4D, 0xA3, 0xE0);
inline constexpr QColor kLandmark(0x7C, 0xF0, 0xA0);
inline constexpr QColor kBearing(0xF0, 0xD8, 0x90);
inline constexpr QColor kNeedle(0x40, 0xE8, 0xFF);

QColor colour_of(const Rgb& colour);
QColor colour_of(Verdict verdict);
QColor colour_of_object(std::size_t index);

inline QString text_of(const std::string& text) { return QString::fromStdString(text); }

}  // namespace rayfit::gui
