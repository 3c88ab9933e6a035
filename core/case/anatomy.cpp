#include "core/case/anatomy.h"

#include <numeric>

#include "core/case/landmark_pose.h"
#include "core/geometry/primitives.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

constexpr int kForward = 0;
constexpr int kUp = 1;
constexpr int kRight = 2;

std::vector<Vec3> landmarks_matching(const NamedPoints& landmarks, const std::string& pattern) {
  if (!pattern.ends_with('*') || landmarks.contains(pattern)) return {landmark_in(landmarks, pattern)};
  const std::string start = folded_case(pattern.substr(0, pattern.size() - 1));
  std::vector<Vec3> found;
  for (const auto& [label, point] : landmarks) {
    if (folded_case(label).starts_with(start)) found.push_back(point);
  }
  if (found.empty()) throw InputError(fmt::format("no landmark's name is like '{}'", pattern));
  return found;
}

Vec3 mean_of_landmarks(std::span<const Vec3> points) {
  return std::accumulate(points.begin(), points.end(), Vec3(Vec3::Zero())) / static_cast<double>(points.size());
}

Vec3 derive(const DerivedLandmark& recipe, const NamedPoints& landmarks, Findings& findings) {
  constexpr double kPoorFit = 0.08;  // of the radius
  std::vector<Vec3> points;
  for (const std::string& pattern : recipe.of)
    std::ranges::copy(landmarks_matching(landmarks, pattern), std::back_inserter(points));
  if (recipe.construction == Construction::midpoint) return mean_of_landmarks(points);
  const RoundFit fit = recipe.construction == Construction::sphere ? fit_sphere(points) : fit_cylinder(points);
  const std::string words =
      fmt::format("'{}' comes from a {} of radius {:.1f} mm, which misses its {} points by {:.2f} mm", recipe.name,
                  name_of(recipe.construction), fit.radius_mm, points.size(), fit.residual_mm);
  if (std::ranges::count(findings.assumptions, words) == 0) findings.assumptions.push_back(words);
  if (fit.residual_mm > kPoorFit * fit.radius_mm) findings.warn(words + ". Are they all on it?");
  return fit.centre +
         fit.axis.dot(mean_of_landmarks(landmarks_matching(landmarks, recipe.of[0])) - fit.centre) * fit.axis;
}

/// One axis runs along `exact`, and another points to the side of `rough`.
Rigid frame_along(const Vec3& origin, int first, const Vec3& exact, int second, const Vec3& rough) {
  return frame_from_landmarks(origin, origin + exact, origin + rough, first, second);
}

/// `points` are the convention's, in its order. `outwards` is 1 where lateral is to the right.
Rigid frame_by_convention(JointPreset preset, int end, std::span<const Vec3> points, double outwards) {
  if (preset == JointPreset::hip && end == 0) {
    const Vec3 front = (points[1] + points[2]) / 2;
    Rigid pelvis = frame_along(points[0], kRight, points[1] - points[2], kForward, front - (points[3] + points[4]) / 2);
    if (!(outwards * pelvis.linear().col(kRight).dot(points[0] - front) > 0))
      throw InputError("the hip centre lies on the other side of the pelvis than the joint's side says");
    return pelvis;
  }
  if (preset == JointPreset::shoulder && end == 0)
    return frame_along(points[0], kRight, outwards * (points[0] - points[1]), kUp, points[0] - points[2]);
  if (preset == JointPreset::wrist) {
    const Vec3 up = end == 0 ? points[1] - points[0] : points[0] - points[1];
    return frame_along(points[0], kUp, up, kRight, outwards * (points[2] - points[0]));
  }
  // A long bone: one end's centre, and the medial and lateral points of the other.
  const Vec3 middle = (points[1] + points[2]) / 2;
  const bool is_tibia = preset == JointPreset::knee && end == 1;
  return frame_along(preset == JointPreset::knee ? middle : points[0], kUp, (is_tibia ? -1 : 1) * (points[0] - middle),
                     kRight, outwards * (points[2] - points[1]));
}

}  // namespace

const Convention& convention_of(JointPreset preset) {
  static const std::vector<std::string> femur{"hip centre", "medial epicondyle", "lateral epicondyle"};
  static const std::array<Convention, 4> all{
      {{AxisOrder::zxy,
        {-1, 1, 1},
        {"flexion", "adduction", "internal rotation"},
        {"anterior", "superior", "lateral"},
        {{femur, {"ankle centre", "medial condyle", "lateral condyle"}}}},
       {AxisOrder::zxy,
        {1, 1, 1},
        {"flexion", "adduction", "internal rotation"},
        {"anterior", "superior", "lateral"},
        {{{"hip centre", "right ASIS", "left ASIS", "right PSIS", "left PSIS"}, femur}}},
       {AxisOrder::yxy,
        {1, 1, 1},
        {"plane of elevation", "elevation", "internal rotation"},
        {"anterior", "superior", "lateral"},
        {{{"acromial angle", "trigonum spinae", "inferior angle"},
          {"head centre", "medial epicondyle", "lateral epicondyle"}}}},
       {AxisOrder::zxy,
        {1, 1, 1},
        {"flexion", "ulnar deviation", "pronation"},
        {"volar", "proximal", "radial"},
        {{{"distal centre", "proximal centre", "radial styloid"}, {"base centre", "head centre", "radial side"}}}}}};
  return all[static_cast<std::size_t>(preset)];
}

Vec3 landmark_in(const NamedPoints& landmarks, const std::string& label) {
  if (landmarks.contains(label)) return landmarks.at(label);
  std::vector<std::string> labels;
  for (const auto& [known, place] : landmarks) labels.push_back(known);
  if (std::ranges::count(labels, folded_case(label), folded_case) == 1)
    return landmarks.at(*std::ranges::find(labels, folded_case(label), folded_case));
  throw InputError(
      fmt::format("there is no landmark '{}'{}", label, labels.empty() ? "" : "; " + suggestion_for(label, labels)));
}

NamedPoints read_anatomical_landmarks(const AnatomicalLandmarks& entry, Findings& findings) {
  const NamedPoints picked = read_points(entry.points, findings.warnings);
  NamedPoints all = picked;
  for (const DerivedLandmark& recipe : entry.derived) {
    if (all.contains(recipe.name)) throw InputError(fmt::format("there is a landmark '{}' already", recipe.name));
    // A pattern such as "head*" must not take in the "head centre" that was made of it.
    const bool has_pattern = std::ranges::any_of(recipe.of, [](const std::string& one) { return one.ends_with('*'); });
    const Vec3 place = at_place(fmt::format("'{}'", recipe.name),
                                [&] { return derive(recipe, has_pattern ? picked : all, findings); });
    all[recipe.name] = place;
  }
  return all;
}

Rigid frame_of_landmarks(const AnatomicalLandmarks& entry, const NamedPoints& landmarks, const JointEntry& joint,
                         int end) {
  if (!entry.axes.empty())
    return frame_from_landmarks(landmark_in(landmarks, entry.origin), landmark_in(landmarks, entry.along),
                                landmark_in(landmarks, entry.towards), entry.axes[0] - 'x', entry.axes[1] - 'x');
  std::vector<Vec3> points;
  for (const std::string& label : convention_of(joint.preset.value()).landmarks[end])
    points.push_back(landmark_in(landmarks, label));
  return frame_by_convention(*joint.preset, end, points, joint.side == Side::left ? -1 : 1);
}

}  // namespace rayfit
