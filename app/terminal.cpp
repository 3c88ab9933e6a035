#include "app/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "app/remedies.h"
#include "core/platform/process.h"

namespace rayfit::app {

void say(const std::string& message) { std::fputs((printable(message) + '\n').c_str(), stderr); }

void show(const std::string& line) { fmt::print("{}\n", printable(line)); }

void warn(const Warnings& warnings) {
  for (const std::string& warning : remedies().worded(warnings)) say("Warning: " + warning);
}

void tell(const Findings& findings) {
  for (const std::string& assumption : findings.assumptions) say(fmt::format("Assumed: {}.", assumption));
  warn(findings.warnings);
}

StatusLine::StatusLine() : is_terminal_(platform::is_standard_error_a_terminal()) {}

void StatusLine::show(const std::string& text) {
  constexpr double kIntervalSeconds = 0.05;
  if (!is_terminal_ || clock_.seconds() < last_shown_ + kIntervalSeconds) return;
  last_shown_ = clock_.seconds();
  is_shown_ = true;
  std::fputs(fmt::format("\r{:.79}\x1B[K", printable(text)).c_str(), stderr);
}

void StatusLine::show_count(std::size_t done, std::size_t total, std::size_t done_before, const char* what) {
  constexpr std::size_t kWidth = 24;
  std::string text = fmt::format("[{:<{}}] {}/{} {}", std::string(kWidth * done / std::max<std::size_t>(total, 1), '#'),
                                 kWidth, done, total, what);
  if (done > done_before) {
    const auto left =
        std::lround(clock_.seconds() / static_cast<double>(done - done_before) * static_cast<double>(total - done));
    text += fmt::format(", {}:{:02} left", left / 60, left % 60);
  }
  constexpr double kLogIntervalSeconds = 10;
  if (is_terminal_ || clock_.seconds() < last_shown_ + kLogIntervalSeconds) return show(text);
  last_shown_ = clock_.seconds();
  say(text);
}

void StatusLine::clear() {
  if (is_shown_) std::fputs("\r\x1B[K", stderr);
  is_shown_ = false;
}

std::string describe(const ObjectOutcome& object, bool is_planned, bool is_in_given_world) {
  std::string text =
      fmt::format("{}: {}, score {:.3f}\n", printable(object.name), name_of(object.verdict), object.score);
  for (const Reason& reason : object.reasons) text += fmt::format("  {}\n", printable(remedies().worded(reason)));
  const auto line = [&](const char* label, const Vec3& values, const char* unit) {
    text += fmt::format("  {:<22}{:>10.2f}{:>10.2f}{:>10.2f} {}\n", label, rounded(values.x(), 2),
                        rounded(values.y(), 2), rounded(values.z(), 2), unit);
  };
  line("translation x, y, z", object.world_from_volume.translation(), "mm");
  line("rotation Rz Ry Rx", angles_from_rotation(object.world_from_volume.linear()), "degrees about x, y, z");
  if (object.evidence.uncertainty && is_in_given_world) {
    line("95% along x, y, z", object.evidence.uncertainty->shift_mm,
         is_planned ? "mm, at the isocentre" : "mm, at the bone's centroid");
    line("95% about x, y, z", object.evidence.uncertainty->rotation_degrees, "degrees");
  }
  if (object.evidence.bound) text += fmt::format("  {}\n", bound_in_words(object.evidence));
  for (const auto& [label, point] : object.points) {
    text += fmt::format("  point {}: within {:.2f} mm, {}, at pixels", printable(label), point.radius_mm,
                        name_of(point.verdict));
    for (const Vec2& pixel : point.pixels) text += fmt::format(" ({:.1f}, {:.1f})", pixel.x(), pixel.y());
    text += '\n';
  }
  for (const MarkerMatch& marker : object.evidence.markers ? object.evidence.markers->each : std::vector<MarkerMatch>())
    text += fmt::format("  {}: {}{}\n", printable(marker.name), name_of(marker.state),
                        marker.is_seen() ? fmt::format(", residual {:.2f} mm", marker.residual_mm) : "");
  for (const ScrewOutcome& screw : object.screws) {
    text += fmt::format("  screw {}: {}\n", printable(screw.name), screw.placed ? name_of(screw.verdict) : "not found");
    for (const Reason& reason : screw.reasons) {
      if (reason.code != ReasonCode::checks_passed) text += fmt::format("    {}\n", printable(reason.text));
    }
    for (const std::string& own : screw.lines()) text += fmt::format("    {}\n", own);
  }
  return text;
}

}  // namespace rayfit::app
