#include "core/screws/screw_outcome.h"

#include "core/verdict/checks.h"

namespace rayfit {

std::string ScrewOutcome::grade_in_words() const {
  if (!placed) return "";
  if (!placed->breach) return "It cannot be graded.";
  const Breach& breach = *placed->breach;
  const std::string possible = breach.possible_grades();
  const std::string grade = possible.size() == 1 ? fmt::format("Grade {}", possible)
                                                 : fmt::format("Grade {}, not settled ({} to {})", breach.grade(),
                                                               possible.front(), possible.back());
  if (breach.depth_mm <= 0)
    return fmt::format("{}: it stays {:.1f} mm within the bone's surface (95%: {:.1f} to {:.1f}), on the {} side.",
                       grade, 0 - breach.depth_mm, -breach.most_mm, -breach.least_mm, breach.side());
  return fmt::format("{}: it leaves the bone by {:.1f} mm (95%: {:.1f} to {:.1f}), on the {} side.", grade,
                     breach.depth_mm, breach.least_mm, breach.most_mm, breach.side());
}

std::vector<std::string> ScrewOutcome::lines() const {
  if (!placed) return {};
  const auto listed = [](const Vec3& values, int digits) {
    return fmt::format("({0:.{3}f}, {1:.{3}f}, {2:.{3}f})", values.x(), values.y(), values.z(), digits);
  };
  const char* covered = placed->depth_is_weak ? " across the beam" : "";
  std::vector<std::string> all{
      grade_in_words(),
      fmt::format("In the CT it enters at {} ± {:.1f} mm and ends at {} ± {:.1f} mm, along {} ± {:.1f}°{}.",
                  listed(placed->path.entry, 1), placed->entry_radius_mm, listed(placed->path.tip, 1),
                  placed->tip_radius_mm, listed(placed->shaft.direction(), 3), placed->direction_degrees, covered)};
  if (const std::optional<PlanDeviation>& off = placed->from_plan)
    all.push_back(fmt::format("It is off its plan by {:.1f} mm at the entry, {:.1f} mm at the tip and {:.1f}°{}.",
                              off->entry_mm, off->tip_mm, off->degrees, covered));
  return all;
}

Judgement judge_screw(const Screw& screw, const PlacedScrew& placed, Verdict bone, double max_error_mm) {
  constexpr double kTrustedMatch = 0.75;
  constexpr double kOtherLengthMm = 3;
  Reasons reasons;
  if (bone != Verdict::trusted)
    reasons.add(ReasonCode::bone_not_trusted, "The match of the bone around it is not trusted.");
  if (placed.depth_is_weak) {
    reasons.add(ReasonCode::weak_depth,
                "Only one beam shows its tip. Its depth and its tilt along that beam are assumed, so no breach can be "
                "ruled out.");
  } else if (!placed.breach) {
    reasons.add(ReasonCode::inputs_conflict, "It ends beyond the CT, which cannot say whether that is in bone.");
  }
  if (!(placed.match >= kTrustedMatch))
    reasons.add(ReasonCode::weak_match, "Its outline matches the X-rays poorly ({:.0f}%).", 100 * placed.match);
  const double radius_mm = std::max(placed.tip_radius_mm, placed.entry_radius_mm);
  const bool is_precise = placed.tip_radius_mm <= max_error_mm && placed.entry_radius_mm <= max_error_mm;
  if (!is_precise && placed.rival_mm > radius_mm / 2) {
    reasons.add(ReasonCode::close_rival,
                "It fits about as well {:.1f} mm away, as where screws overlap. A view from another side would tell.",
                placed.rival_mm);
  } else if (!is_precise) {
    reasons.add(ReasonCode::loose_optimum, "Its position is uncertain by {:.1f} mm, and {:g} mm are accepted.",
                radius_mm, max_error_mm);
  }
  const Verdict verdict = reasons.empty() ? Verdict::trusted : Verdict::doubtful;
  if (reasons.empty()) reasons.add(ReasonCode::checks_passed, "Its outline matches by {:.0f}%.", 100 * placed.match);
  if (placed.is_cut_off)
    reasons.add(ReasonCode::other_length,
                "Its far end was not seen, so its length is only that of the {:.0f} mm that were matched.",
                placed.shaft.length());
  else if (const double length = placed.shaft.length();
           screw.length_mm && !placed.depth_is_weak && std::abs(length - *screw.length_mm) > kOtherLengthMm)
    reasons.add(ReasonCode::other_length, "Its shaft measures {:.0f} mm, and not the stated {:g} mm.", length,
                *screw.length_mm);
  return {verdict, reasons};
}

}  // namespace rayfit
