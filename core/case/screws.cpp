#include "core/case/screws.h"

#include "core/case/landmark_pose.h"
#include "core/image/interpolation.h"
#include "core/image/survey.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/screws/breach.h"
#include "core/screws/mesh_profile.h"

namespace rayfit {
namespace {

/// The entry's one path if it names one, and else all of them.
std::map<std::string, Segment> planned_paths(const ScrewEntry& entry, Warnings& warnings) {
  const auto read = [&] {
    std::map<std::string, Segment> paths = paths_among(read_points(entry.plan.value(), warnings));
    if (entry.name.empty()) return paths;
    if (paths.contains(entry.name)) return std::map<std::string, Segment>{{entry.name, paths.at(entry.name)}};
    std::vector<std::string> names;
    for (const auto& [name, path] : paths) names.push_back(name);
    throw InputError(fmt::format("the plan has no path '{}'; {}", entry.name, suggestion_for(entry.name, names)));
  };
  const Source* file = std::get_if<Source>(&entry.plan.value());
  return file != nullptr ? naming(file->path(), read) : read();
}

Screw screw_sized_by(const ScrewEntry& entry) {
  Screw screw{.diameter_mm = entry.diameter_mm.value_or(0), .length_mm = entry.length_mm};
  if (const std::optional<Source>& mesh = entry.mesh) {
    const VolumeFile file = read_volume(*mesh, {.material = Material::metal});
    screw = naming(mesh->path(), [&] { return screw_of_mesh(file.volume, entry.axis.value()); });
  }
  screw.clicks = entry.clicks;
  return screw;
}

void add_screws_of(const ScrewEntry& entry, const Scene& scene, Object& object, Findings& findings) {
  Screw screw = screw_sized_by(entry);
  for (const auto& [view, ends] : entry.clicks) {
    const Camera& camera = scene.views[view].camera;
    const Eigen::AlignedBox2d pixels(Vec2::Constant(-0.5), 2 * camera.middle().array() + 0.5);
    if (!pixels.contains(ends[0]) || !pixels.contains(ends[1]))
      throw InputError(fmt::format("a click lies outside the image of '{}'", scene.views[view].name));
  }
  for (int i = 0; !entry.plan && i < entry.count; ++i) {
    screw.name = entry.name.empty() ? fmt::format("screw {}", object.screws.size() + 1)
                 : entry.count > 1  ? fmt::format("{} {}", entry.name, i + 1)
                                    : entry.name;
    object.screws.push_back(screw);
  }
  if (!entry.plan) return;
  const std::map<std::string, Segment> paths = planned_paths(entry, findings.warnings);
  if (paths.size() > 1 && !entry.clicks.empty()) throw InputError(R"(clicks are of one screw; give its "name")");
  for (const auto& [name, path] : paths) {
    if (!(path.length() >= 2 * screw.diameter_mm && path.length() <= limits::kScrewMm))
      throw InputError(fmt::format("the path '{}' is {:.3g} mm long, which no screw of {:g} mm is", name, path.length(),
                                   screw.diameter_mm));
    if (!lies_in(object.scan(), path.middle()))
      findings.warn(fmt::format("The plan of '{}' lies outside the volume of '{}'. Are its coordinates LPS, in mm?",
                                name, object.name));
    screw.name = name;
    screw.plan = path;
    object.screws.push_back(screw);
  }
}

/// How far a plan runs from a piece's bone, on average.
double distance_of(const Segment& plan, const Shape& shape) {
  double sum = 0;
  for (const double share : {0.2, 0.4, 0.6, 0.8}) sum += shape.distance_to(plan.at(share * plan.length()));
  return sum;
}

/// Returns whether any were shared.
bool share_out_screws(std::span<Object> objects) {
  std::map<std::string, std::vector<Object*>> holders;
  for (Object& object : objects) {
    for (const Screw& screw : object.screws) holders[screw.name].push_back(&object);
  }
  std::erase_if(holders, [](const auto& own) { return own.second.size() < 2; });
  std::map<const Object*, Shape> shapes;
  for (const auto& [name, pieces] : holders) {
    const std::optional<Segment> plan = std::ranges::find(pieces[0]->screws, name, &Screw::name)->plan;
    for (const Object* piece : pieces) {
      const std::optional<Segment>& own = std::ranges::find(piece->screws, name, &Screw::name)->plan;
      if (std::ranges::count(piece->screws, name, &Screw::name) > 1 || !piece->whole ||
          piece->whole != pieces[0]->whole || (plan && own && own->tip != plan->tip))
        throw InputError(fmt::format("two screws are called '{}'", name));
      if (!plan || !own)
        throw InputError(
            fmt::format("several pieces have the screw '{}'; give it a plan, or to one piece alone", name));
      if (!shapes.contains(piece)) shapes[piece] = survey_volume(*piece->volume, true).shape;
    }
    const Object* nearest =
        std::ranges::min(pieces, {}, [&](const Object* piece) { return distance_of(*plan, shapes.at(piece)); });
    for (Object* piece : pieces)
      std::erase_if(piece->screws,
                    [&, &own = name](const Screw& screw) { return piece != nearest && screw.name == own; });
  }
  return !holders.empty();
}

}  // namespace

std::map<std::string, Segment> paths_among(const std::map<std::string, Vec3>& points) {
  std::map<std::string, Segment> paths;
  for (const auto& [label, point] : points) {
    if (!label.ends_with(kPathEntry) && !label.ends_with(kPathTip)) continue;
    const std::string name = label.substr(0, label.rfind(':'));
    if (!points.contains(name + kPathEntry) || !points.contains(name + kPathTip))
      throw InputError(fmt::format("the path '{}' has only one end", name));
    paths[name] = {points.at(name + kPathEntry), points.at(name + kPathTip)};
  }
  if (paths.empty()) throw InputError("there is no path: expected points named NAME:entry and NAME:tip, or lines");
  return paths;
}

void add_screws(const Case& input, Scene& scene, Findings& findings) {
  for (std::size_t i = 0; i < input.objects.size(); ++i) {
    Object& object = scene.objects[i];
    const std::vector<ScrewEntry>& entries = input.objects[i].screws;
    for (std::size_t k = 0; k < entries.size(); ++k) {
      at_place(place_of("objects", i) + "." + place_of("screws", k),
               [&] { add_screws_of(entries[k], scene, object, findings); });
    }
    if (std::ssize(object.screws) > limits::kScrews)
      throw InputError(
          fmt::format("'{}' has {} screws, and the limit is {}", object.name, object.screws.size(), limits::kScrews));
  }
  if (share_out_screws(scene.objects))
    findings.assumptions.emplace_back("each screw is in the piece that is nearest to its plan");
  for (const Object& object : scene.objects) {
    if (!object.screws.empty() && has_unsegmented_bone(object))
      findings.assumptions.push_back(
          fmt::format("'{}' has no label, so its bone is told by Hounsfield units, and a rib or contrast beside a "
                      "screw counts as bone",
                      object.name));
  }
}

}  // namespace rayfit
