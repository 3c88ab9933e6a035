#include "core/registration/piecewise.h"

#include <numeric>
#include <set>

#include "core/base/parallel.h"
#include "core/registration/deformable.h"

namespace rayfit {
namespace {

bool may_be_constrained(const Object& object, const Settings& settings) {
  return object.whole && !object.is_deformable && !object.is_fixed && settings.leaves_pose_free();
}

/// Whether even a good match would be too weak to trust without the whole's.
bool is_too_small_alone(const Evidence& evidence) {
  constexpr double kLeastPatches = 200;
  return std::accumulate(evidence.views.begin(), evidence.views.end(), 0.0,
                         [](double sum, const ViewEvidence& view) { return sum + view.coverage; }) < kLeastPatches;
}

/// Whether a piece's own initial pose lies beyond where the whole could constrain it.
bool starts_elsewhere(const Object& given, const Object& constrained) {
  const Vec3 centre = given.volume->centre();
  return given.initial_pose && constrained.initial_pose &&
         (*given.initial_pose * centre - *constrained.initial_pose * centre).norm() > kConstrainedMm;
}

/// Whether a piece that was sought alone beats the constrained one, which is no answer if it would leave its bounds.
bool is_better(const Evidence& alone, const Evidence& constrained) {
  const Verdict own = judge(alone).verdict;
  const Verdict other = judge(constrained).verdict;
  return own < other || (own == other && constrained.is_on_bound && alone.significance > constrained.significance);
}

/// The point itself, if it is no end of a path.
Vec3 middle_of_path(const std::map<std::string, Vec3>& points, const std::string& label) {
  const std::string name = label.substr(0, label.rfind(':'));
  const auto entry = points.find(name + kPathEntry);
  const auto tip = points.find(name + kPathTip);
  const bool is_end = entry != points.end() && tip != points.end() && (label == entry->first || label == tip->first);
  return is_end ? Vec3((entry->second + tip->second) / 2) : points.at(label);
}

/// Matches the whole CT of piece `first`. If that is trusted, constrains the pieces that it shows, and adds the rest to
/// the scene.
void constrain_pieces(const RunContext& context, int first, Scene& scene, std::vector<Plan>& plans) {
  const Object piece = scene.objects[first];
  const Object whole{
      .name = piece.name, .volume = piece.whole, .initial_pose = piece.initial_pose, .is_deformable = true};
  // An initial pose that is right for the piece may be too far off for the whole to be followed from.
  Plan plan = plans[first].opening == Plan::Opening::follow ? plan_for(Search::wide, true) : plans[first];
  plan.is_a_step = true;
  const Outcome found = Registration(context, {{whole}, scene.views}, {plan}, nullptr, std::array{first}).finish();
  const ObjectOutcome& match = found.objects[0];
  // A limb that has swung away takes nothing from the match of the rest, and the accepted error is the pieces'.
  Evidence of_whole = match.evidence;
  of_whole.max_error_mm = kUsualMaxErrorMm;
  if (!is_sound_match(of_whole)) return;

  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    scene.views[i].intensity = found.views[i].intensity;
    scene.views[i].polarity_is_guess = false;
  }
  std::vector<const Volume*> pieces;
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    Object& object = scene.objects[i];
    if (object.whole == piece.whole && object.is_fixed && object.initial_pose) pieces.push_back(object.volume.get());
    if (object.whole != piece.whole || !may_be_constrained(object, context.settings)) continue;
    const Shape shape = survey_volume(*object.volume, true).shape;
    pieces.push_back(object.volume.get());
    if (match.evidence.non_rigid && is_unmatched_at(*match.evidence.non_rigid, shape.centroid)) continue;
    object.initial_pose = shape.points.empty()
                              ? match.world_from_volume
                              : match.world_from_volume * match.deformation.nearest_rigid(shape.few_points());
    object.is_constrained = true;
    plans[i] = following();
  }
  scene.objects.push_back({.name = "the rest of the CT",
                           .volume = std::make_shared<Volume>(rest_of(*piece.whole, pieces)),
                           .initial_pose = match.world_from_volume,
                           .deformation = match.deformation});
  plans.emplace_back();
}

}  // namespace

Volume rest_of(const Volume& whole, std::span<const Volume* const> pieces) {
  Volume rest = whole;
  for (const Volume* piece : pieces) {
    const Eigen::Vector3i first =
        (whole.volume_from_voxel.inverse() * piece->volume_from_voxel.translation()).array().round().cast<int>();
    parallel_for(piece->size[2], 8, [&](int z) {
      for (int y = 0; y < piece->size[1]; ++y) {
        float* row = &rest.voxels[voxel_index(rest.size, first.x(), first.y() + y, first.z() + z)];
        for (int x = 0; x < piece->size[0]; ++x)
          row[x] = (*piece)(x, y, z) == piece->empty_value() ? row[x] : whole.empty_value();
      }
    });
  }
  return rest;
}

bool share_out_points(std::span<Object> objects) {
  bool has_shared = false;
  for (const Object& first : objects) {
    const std::map<std::string, Vec3> points = first.points;
    std::vector<Object*> pieces;
    for (Object& object : objects) {
      if (object.whole && object.whole == first.whole && object.points == points) pieces.push_back(&object);
    }
    if (points.empty() || pieces.size() < 2) continue;
    has_shared = true;
    std::vector<Shape> shapes;
    for (Object* piece : pieces) {
      shapes.push_back(survey_volume(*piece->volume, true).shape);
      piece->points.clear();
    }
    for (const auto& [label, point] : points) {
      const Vec3 place = middle_of_path(points, label);
      const auto nearest =
          std::ranges::min_element(shapes, {}, [&](const Shape& shape) { return shape.distance_to(place); });
      pieces[nearest - shapes.begin()]->points[label] = point;
    }
  }
  return has_shared;
}

Outcome register_piecewise(const RunContext& context, const Scene& scene, const std::vector<Plan>& plans) {
  const std::size_t count = scene.objects.size();
  Scene constrained = scene;
  std::vector<Plan> constrained_plans = plans;
  std::set<const Volume*> wholes;
  for (std::size_t i = 0; i < count; ++i) {
    const Object& object = scene.objects[i];
    if (may_be_constrained(object, context.settings) && wholes.insert(object.whole.get()).second)
      constrain_pieces(context, static_cast<int>(i), constrained, constrained_plans);
  }
  std::vector<int> reported_as(constrained.objects.size());
  std::iota(reported_as.begin(), reported_as.begin() + static_cast<std::ptrdiff_t>(count), 0);
  Outcome outcome = Registration(context, constrained, constrained_plans, nullptr, reported_as).finish();
  outcome.objects.resize(count);
  Scene apart{scene.objects, constrained.views};
  std::vector<Plan> apart_plans(count);
  for (std::size_t i = 0; i < count; ++i) {
    const ObjectOutcome& found = outcome.objects[i];
    if (constrained.objects[i].is_constrained && judge(found.evidence).verdict != Verdict::trusted &&
        (!is_too_small_alone(found.evidence) || starts_elsewhere(scene.objects[i], constrained.objects[i]))) {
      apart_plans[i] = plans[i];
    } else if (!scene.objects[i].is_fixed) {
      apart.objects[i].initial_pose = is_found(found) ? std::optional(found.world_from_volume) : std::nullopt;
      apart.objects[i].deformation = found.deformation;
    }
  }
  if (std::ranges::all_of(apart_plans, &Plan::is_empty) || context.run->must_stop()) return outcome;
  const Outcome alone = Registration(context, apart, apart_plans).finish();
  for (std::size_t i = 0; i < count; ++i) {
    if (!apart_plans[i].is_empty() && is_better(alone.objects[i].evidence, outcome.objects[i].evidence))
      outcome.objects[i] = alone.objects[i];
  }
  return outcome;
}

}  // namespace rayfit
