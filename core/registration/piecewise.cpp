#include "core/registration/piecewise.h"

#include <map>
#include <numeric>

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
/// the scene. Returns its pose then.
std::optional<Rigid> constrain_pieces(const RunContext& context, int first, Scene& scene, std::vector<Plan>& plans) {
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
  if (!is_sound_match(of_whole)) return std::nullopt;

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
  return match.world_from_volume;
}

/// The scene with each object where it was found, so that it is only drawn in there.
Scene as_found(Scene scene, const Outcome& outcome) {
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    const ObjectOutcome& found = outcome.objects[i];
    if (scene.objects[i].is_fixed) continue;
    scene.objects[i].initial_pose = is_found(found) ? std::optional(found.world_from_volume) : std::nullopt;
    scene.objects[i].deformation = found.deformation;
  }
  return scene;
}

/// Seeks each piece that is not at its place in the whole around that place, with all the rest drawn in.
void seek_fragments(const RunContext& context, const Scene& constrained,
                    const std::map<const Volume*, std::optional<Rigid>>& wholes, std::span<const int> reported_as,
                    Outcome& outcome) {
  Scene scene = as_found(constrained, outcome);
  std::vector<Plan> plans(scene.objects.size());
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    Object& object = scene.objects[i];
    if (!may_be_constrained(object, context.settings) || !wholes.at(object.whole.get()) ||
        is_sound_match(outcome.objects[i].evidence))
      continue;
    object.initial_pose = wholes.at(object.whole.get());
    object.is_constrained = false;
    plans[i] = {.stages = {kFragmentSearch}, .is_hidden_at_first = true};
  }
  if (std::ranges::all_of(plans, &Plan::is_empty) || context.run->must_stop()) return;
  const Outcome sought = Registration(context, scene, plans, nullptr, reported_as).finish();
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    if (!plans[i].is_empty() && is_better(sought.objects[i].evidence, outcome.objects[i].evidence))
      outcome.objects[i] = sought.objects[i];
  }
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
  std::map<const Volume*, std::optional<Rigid>> wholes;
  for (std::size_t i = 0; i < count; ++i) {
    const Object& object = scene.objects[i];
    if (may_be_constrained(object, context.settings) && !wholes.contains(object.whole.get()))
      wholes[object.whole.get()] = constrain_pieces(context, static_cast<int>(i), constrained, constrained_plans);
  }
  std::vector<int> reported_as(constrained.objects.size());
  std::iota(reported_as.begin(), reported_as.begin() + static_cast<std::ptrdiff_t>(count), 0);
  Outcome outcome = Registration(context, constrained, constrained_plans, nullptr, reported_as).finish();
  outcome.objects.resize(count);
  if (context.settings.search != Search::local) seek_fragments(context, constrained, wholes, reported_as, outcome);
  Scene apart = as_found({scene.objects, constrained.views}, outcome);
  std::vector<Plan> apart_plans(count);
  for (std::size_t i = 0; i < count; ++i) {
    const ObjectOutcome& found = outcome.objects[i];
    if (constrained.objects[i].is_constrained && judge(found.evidence).verdict != Verdict::trusted &&
        (!is_too_small_alone(found.evidence) || starts_elsewhere(scene.objects[i], constrained.objects[i]))) {
      apart_plans[i] = plans[i];
      apart.objects[i] = scene.objects[i];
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
