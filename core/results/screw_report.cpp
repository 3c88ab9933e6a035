#include "core/results/screw_report.h"

#include <fmt/ranges.h>

#include "core/image/interpolation.h"
#include "core/image/marks.h"
#include "core/image/overlay.h"
#include "core/io/formats/html.h"
#include "core/results/figure.h"

namespace rayfit {
namespace {

/// A square of a plane through the CT, turned as the nearest of a radiologist's three views is.
class Slice {
 public:
  Slice(const Volume& volume, Vec3 centre, const Vec3& normal, double side_mm)
      : centre_(std::move(centre)), normal_(normal), pixel_mm_(side_mm / kPixels) {
    normal.cwiseAbs().maxCoeff(&nearest_axis_);
    const Vec3 right = Vec3::Unit(nearest_axis_ == 0 ? 1 : 0);
    const Vec3 down = nearest_axis_ == 2 ? Vec3(Vec3::UnitY()) : Vec3(-Vec3::UnitZ());
    rightwards_ = (right - right.dot(normal) * normal).normalized();
    downwards_ = normal.cross(rightwards_);
    if (downwards_.dot(down) < 0) downwards_ = -downwards_;

    const ValueRange window = volume.units == Units::hu ? ValueRange{-250, 1100} : ValueRange{0, volume.highest};
    const Affine voxel_from_volume = volume.volume_from_voxel.inverse();
    for (int y = 0; y < kPixels; ++y) {
      for (int x = 0; x < kPixels; ++x) {
        const Vec3 voxel =
            voxel_from_volume * (centre_ + pixel_mm_ * ((x - kMiddle) * rightwards_ + (y - kMiddle) * downwards_));
        if (!voxel_box(volume).contains(voxel)) continue;
        const auto grey =
            static_cast<std::uint8_t>(255 * window.place(interpolated(volume.voxels, volume.size, voxel)));
        figure_.canvas(x, y) = {grey, grey, grey};
      }
    }
  }

  void draw_plan(const Segment& plan) {
    constexpr double kDashMm = 1.5;
    for (double mm = 0; mm < plan.length(); mm += 2 * kDashMm)
      draw_line(figure_.canvas, pixel_of(plan.at(mm)), pixel_of(plan.at(std::min(mm + kDashMm, plan.length()))),
                kPointColour);
  }

  /// The plane holds its axis.
  void draw_along(const Segment& shaft, double radius_mm) {
    const Vec3 aside = radius_mm * normal_.cross(shaft.direction());
    const Vec3 shoulder = shaft.at(shaft.length() - radius_mm);
    const std::array<Vec3, 6> corners{shaft.entry + aside,   shoulder + aside, shaft.tip + aside / 2,
                                      shaft.tip - aside / 2, shoulder - aside, shaft.entry - aside};
    for (std::size_t i = 0; i < corners.size(); ++i)
      draw_line(figure_.canvas, pixel_of(corners[i]), pixel_of(corners[(i + 1) % corners.size()]), kScrewColour);
  }

  void draw_across(double radius_mm) {
    draw_ring(figure_.canvas, pixel_of(centre_), radius_mm / pixel_mm_, kScrewColour);
  }

  void point_at(const Breach& breach) {
    const Vec2 place = pixel_of(breach.place);
    const Vec2 outwards = pixel_of(breach.place + 8 * breach.outwards) - place;
    if (breach.depth_mm > 0 && outwards.norm() * pixel_mm_ > 4)
      draw_arrow(figure_.canvas, place + outwards, place, kResidualColour);
  }

  [[nodiscard]] const char* plane() const { return std::array{"sagittal", "coronal", "axial"}[nearest_axis_]; }

  [[nodiscard]] std::string html(std::string_view caption, bool has_patient_frame) {
    figure_.add_scale_bar(pixel_mm_);
    if (has_patient_frame) figure_.add_orientation(rightwards_, downwards_);
    return figure_.html(caption);
  }

 private:
  static constexpr int kPixels = 280;
  static constexpr double kMiddle = (kPixels - 1) / 2.0;

  [[nodiscard]] Vec2 pixel_of(const Vec3& point) const {
    return Vec2(rightwards_.dot(point - centre_), downwards_.dot(point - centre_)).array() / pixel_mm_ + kMiddle;
  }

  Vec3 centre_;
  Vec3 normal_;
  double pixel_mm_;
  Eigen::Index nearest_axis_ = 0;
  Vec3 rightwards_;
  Vec3 downwards_;
  Figure figure_{{kPixels, kPixels}};
};

std::string slices_of(const Object& object, const ScrewOutcome& screw, const std::optional<Segment>& plan,
                      bool has_patient_frame) {
  const PlacedScrew& placed = screw.placed.value();
  const Volume& volume = object.scan();
  const Vec3 along = placed.shaft.direction();
  const Vec3 up = Vec3::Unit(std::abs(along.z()) < 0.8 ? 2 : 1);
  const Vec3 first = (up - up.dot(along) * along).normalized();
  std::string html;
  for (const Vec3& normal : {first, Vec3(along.cross(first))}) {
    Slice slice(volume, placed.path.middle(), normal, std::max(placed.path.length(), 30.0) + 30);
    if (plan) slice.draw_plan(*plan);
    slice.draw_along(placed.shaft, screw.diameter_mm / 2);
    if (placed.breach) slice.point_at(*placed.breach);
    html += slice.html(has_patient_frame ? fmt::format("Along it, nearly {}", slice.plane()) : "Along it",
                       has_patient_frame);
  }
  const Vec3 place = placed.shaft.at(placed.shaft.along(placed.breach ? placed.breach->place : placed.path.middle()));
  Slice across(volume, place, along, 25 + 3 * screw.diameter_mm);
  across.draw_across(screw.diameter_mm / 2);
  if (placed.breach) across.point_at(*placed.breach);
  html += across.html(fmt::format("Across it, {:.0f} mm from the tip", (placed.path.tip - place).norm()),
                      has_patient_frame);
  return "<div class=\"thirds\">" + html + "</div>";
}

std::string row_of(const ScrewOutcome& screw) {
  // Green would read as praise of the screw.
  std::vector<std::string> cells{
      escape_markup(screw.name),
      screw.verdict == Verdict::trusted ? "trusted" : html_badge(screw.placed ? name_of(screw.verdict) : "not found"),
      "", "", ""};
  if (!screw.placed) return html_row(cells);
  cells[2] = "none given";
  if (const std::optional<Breach>& breach = screw.placed->breach) {
    const std::string possible = breach->possible_grades();
    cells[2] = fmt::format(R"(<b class="{}">{}</b>)", breach->grade() > 'B' ? "bad" : "", breach->grade());
    if (possible.size() > 1) cells[2] += fmt::format(", may be {} to {}", possible.front(), possible.back());
    cells[3] = fmt::format("{:.1f} mm {}, {}", std::abs(breach->depth_mm), breach->depth_mm > 0 ? "outside" : "within",
                           breach->side());
  }
  if (const std::optional<PlanDeviation>& off = screw.placed->from_plan)
    cells[4] = fmt::format("{:.1f} mm, {:.1f} mm, {:.1f}°", off->entry_mm, off->tip_mm, off->degrees);
  return html_row(cells);
}

}  // namespace

std::string screws_in_a_sentence(const Outcome& outcome) {
  constexpr std::array kKinds{"{} within the bone", "{} outside it by under 2 mm", "{} outside it by 2 mm or more",
                              "{} not trusted", "{} not found"};
  std::array<int, kKinds.size()> counts{};
  int all = 0;
  int may_be_worse = 0;
  for (const ObjectOutcome& object : outcome.objects) {
    for (const ScrewOutcome& screw : object.screws) {
      const bool is_graded = screw.verdict == Verdict::trusted && screw.placed && screw.placed->breach;
      ++counts[is_graded ? std::min(screw.placed->breach->grade() - 'A', 2) : screw.placed ? 3 : 4];
      ++all;
      if (is_graded && screw.placed->breach->grade() < 'C' && screw.placed->breach->possible_grades().back() >= 'C')
        ++may_be_worse;
    }
  }
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) parts.push_back(fmt::format(fmt::runtime(kKinds[i]), counts[i]));
  }
  if (all == 0) return "";
  return fmt::format("Of {} screw{}: {}.", all, all == 1 ? "" : "s", fmt::join(parts, "; ")) +
         (may_be_worse > 0 ? fmt::format(" A breach of 2 mm is not ruled out for {} with a lower grade.", may_be_worse)
                           : "");
}

std::string screws_section(const Result& result) {
  std::string rows;
  std::string each;
  for (std::size_t i = 0; i < result.outcome.objects.size(); ++i) {
    const Object& object = result.loaded.scene.objects[i];
    const std::vector<ScrewOutcome>& screws = result.outcome.objects[i].screws;
    for (std::size_t k = 0; k < screws.size(); ++k) {
      const ScrewOutcome& screw = screws[k];
      rows += row_of(screw);
      // A stored result's plan may have changed since.
      const std::optional<Segment> plan = object.screws.size() == screws.size() ? object.screws[k].plan : std::nullopt;
      std::vector<std::string> lines = screw.lines();
      std::ranges::move(screw.texts(),
                        std::inserter(lines, screw.verdict == Verdict::trusted ? lines.end() : lines.begin()));
      each += fmt::format(
          "<section><h3>{} {}</h3>\n{}{}</section>\n", escape_markup(screw.name),
          screw.verdict == Verdict::trusted ? "" : html_badge(screw.placed ? name_of(screw.verdict) : "not found"),
          html_list(lines),
          screw.placed ? slices_of(object, screw, plan, result.loaded.objects[i].has_patient_frame) : "");
    }
  }
  if (rows.empty()) return "";
  return "<h2>Screws</h2>\n<table>" +
         html_row({"Screw", "Measurement", "Grade", "Against the bone's surface", "Off the plan: entry, tip, angle"},
                  true) +
         rows +
         "</table>\n<p>Grades are Gertzbein and Robbins': A is within the bone, B outside by under 2 mm, C under 4, D "
         "under "
         "6, and E more. The slices show the screw in blue, its plan in green, and a breach by a red arrow.</p>\n" +
         each;
}

}  // namespace rayfit
