#include "core/workflow/curves/contact_files.h"

#include "core/io/formats/mesh_file.h"
#include "core/io/formats/plot.h"

namespace rayfit {
namespace {

/// The surface that the paths are drawn on, seen along one of its anatomical axes.
class ContactMap {
 public:
  explicit ContactMap(const MeasuredJoint& measured)
      : joint_(measured.joint),
        end_(joint_.entry.preset.value_or(JointPreset::knee) == JointPreset::knee ? 1 : 0),
        anatomy_from_volume_(
            (end_ == 0 ? joint_.parent_volume_from_anatomy : joint_.child_volume_from_anatomy).inverse()),
        surface_(measured.contact->mesh(end_)) {
    for (Vec3& vertex : surface_.vertices) vertex = in_anatomy(vertex);
    for (const std::vector<Touch>& touches : measured.touches) {
      for (const Touch& touch : touches) touched_.extend(closest(touch));
    }
    // The plateau and the radius are seen from their ends, and a socket from the side. Any other is seen from where the
    // paths lie on it.
    if (!joint_.entry.preset && !touched_.isEmpty()) {
      const Eigen::AlignedBox3d box = surface_.box();
      (touched_.center() - box.center()).cwiseQuotient(box.sizes()).cwiseAbs().maxCoeff(&depth_axis_);
    }
    if (joint_.entry.preset == JointPreset::hip || joint_.entry.preset == JointPreset::shoulder) depth_axis_ = 2;
    axes_ = std::array<std::array<int, 2>, 3>{{{2, 1}, {2, 0}, {0, 1}}}[depth_axis_];
  }

  [[nodiscard]] Vec3 in_anatomy(const Vec3& point) const { return joint_.as_right(anatomy_from_volume_ * point); }
  [[nodiscard]] Vec3 closest(const Touch& touch) const {
    return in_anatomy(end_ == 0 ? touch.on_parent : touch.on_child);
  }
  [[nodiscard]] std::array<double, 2> place_of(const Vec3& point) const { return {point[axes_[0]], point[axes_[1]]}; }

  [[nodiscard]] Plot plot() const {
    constexpr double kApartMm = 2;
    const std::array<std::string, 3> names = joint_.direction_names();
    Plot map{fmt::format("{}, {} (mm){}", joint_.entry.name, names[axes_[0]],
                         joint_.entry.side == Side::left ? ", mirrored as a right one" : ""),
             names[axes_[1]] + " (mm)"};
    if (touched_.isEmpty()) return map;
    const double first = touched_.min()[depth_axis_] - 0.75 * kApartMm;
    const int levels = std::min(static_cast<int>(touched_.sizes()[depth_axis_] / kApartMm) + 3, 20);
    for (int level = 0; level < levels; ++level) {
      for (const auto& piece : section_of(surface_, {Vec3::Unit(depth_axis_), -first - level * kApartMm}))
        map.outline.push_back({place_of(piece[0]), place_of(piece[1])});
    }
    return map;
  }

 private:
  const Joint& joint_;
  int end_;
  Rigid anatomy_from_volume_;
  Mesh surface_;
  Eigen::AlignedBox3d touched_;
  int depth_axis_ = 1;
  std::array<int, 2> axes_{};
};

Plot paths_on(const ContactMap& map, const MeasuredJoint& measured, const CurveSet& subject, bool of_lowest) {
  Plot plot = map.plot();
  const std::size_t stride = 1 + measured.touches.size() / 3000;
  for (std::size_t region = 0; region < measured.regions.size(); ++region) {
    const std::string& name = measured.regions[region];
    Curve& curve = plot.curves.emplace_back(
        Curve{name + (name.empty() ? "" : " ") + (of_lowest ? "lowest point" : "closest point")});
    for (std::size_t row = 0; row < measured.touches.size(); row += stride) {
      const std::vector<Touch>& touches = measured.touches[row];
      curve.points.push_back(touches.empty() ? std::array<double, 2>{0, NAN}
                                             : map.place_of(of_lowest ? map.in_anatomy(touches[region].lowest)
                                                                      : map.closest(touches[region])));
      curve.doubts.push_back(subject.verdicts[row] != Verdict::trusted);
    }
  }
  return plot;
}

}  // namespace

std::string contact_figure(const Measures& measures) {
  std::vector<Plot> plots;
  for (std::size_t i = 0; i < measures.joints.size(); ++i) {
    const MeasuredJoint& measured = measures.joints[i];
    if (!measured.contact) continue;
    const ContactMap map(measured);
    if (measured.joint.entry.preset == JointPreset::knee)
      plots.push_back(paths_on(map, measured, measures.curves.subjects[i], true));
    plots.push_back(paths_on(map, measured, measures.curves.subjects[i], false));
  }
  return plots.empty() ? "" : format_plots(plots);
}

std::string format_distance_map(const Mesh& mesh, std::span<const float> distances) {
  const float nearest = std::ranges::min(distances);
  std::vector<std::array<std::uint8_t, 3>> colours;
  for (const float mm : distances) colours.push_back(colour_of_distance(mm, nearest));
  return format_ply(mesh, distances, colours);
}

}  // namespace rayfit
