#include "core/results/slicer_scene.h"

#include <fmt/ranges.h>

#include "core/image/deformed_volume.h"
#include "core/io/formats/mesh_file.h"
#include "core/io/formats/slicer_bundle.h"

namespace rayfit {
namespace {

/// A camera says where each ray runs, but only a pixel spacing says where along them the detector stood.
std::pair<double, std::string> detector_depth(const Result& result, std::size_t view) {
  constexpr double kUsualMagnification = 1.5;
  const Camera& camera = result.outcome.views[view].camera;
  if (const std::optional<Vec2>& spacing = result.loaded.calibrations[view].pixel_spacing_mm)
    return {camera.detector_depth(*spacing), "from its pixel spacing"};
  const Vec3 centre = result.outcome.objects[0].world_from_volume * result.loaded.scene.objects[0].volume->centre();
  return {kUsualMagnification * std::max(1.0, camera.depth(centre)), "assumed, since it has no pixel spacing"};
}

/// Voxel (column, row, 0) is that pixel. Its axes are right-handed, or Slicer would reorder them.
Volume image_at_detector(const View& view, double depth) {
  const Eigen::Matrix<double, 3, 2> steps = view.camera.pixel_steps(depth);
  Volume slice{{view.image->width, view.image->height, 1}, Affine::Identity(), view.image->pixels};
  slice.volume_from_voxel.matrix().topRows<3>() << steps, steps.col(0).cross(steps.col(1)).normalized(),
      view.camera.point_at({0, 0}, depth);
  return slice;
}

Mesh beam_of(const Camera& camera, double depth) {
  Mesh beam;
  const Vec2 size(camera.width(), camera.height());
  for (const Vec2& corner : {Vec2(0, 0), Vec2(1, 0), Vec2(1, 1), Vec2(0, 1)}) {
    const Vec2 pixel = corner.cwiseProduct(size).array() - 0.5;
    beam.vertices.insert(beam.vertices.end(), {camera.source(pixel), camera.point_at(pixel, depth)});
  }
  for (int source = 0; source < 8; source += 2) {
    const int next = (source + 2) % 8;
    beam.triangles.push_back({source, source + 1, next + 1});
    if (beam.vertices[next] != beam.vertices[source]) beam.triangles.push_back({source, next + 1, next});
  }
  return beam;
}

void add_views(SlicerBundle& bundle, const Result& result) {
  std::map<std::string, Vec3> sources;
  for (std::size_t i = 0; i < result.outcome.views.size(); ++i) {
    const View view = as_used(result.loaded.scene.views[i], result.outcome.views[i]);
    const auto [depth, origin] = detector_depth(result, i);
    const std::string description = fmt::format("Its distance from the source, {:.1f} mm, is {}.{}", depth, origin,
                                                view.distortion ? " Its distortion has been undone." : "");
    const Volume image = image_at_detector(view, depth);
    bundle.show_slice(bundle.add_volume({view.name, description}, image), image, Rigid::Identity(), true);
    bundle.add_model({view.name + " beam"}, beam_of(view.camera, depth), SlicerBundle::Look::wireframe);
    sources[view.name] = view.camera.source();
  }
  bundle.add_points({"sources"}, sources);
}

void add_object(SlicerBundle& bundle, const Result& result, std::size_t index) {
  const Object& object = result.loaded.scene.objects[index];
  const ObjectOutcome found = result.outcome.objects[index].as_pose_alone();
  const std::string pose = bundle.add_transform({fmt::format("{} pose ({})", found.name, name_of(found.verdict)),
                                                 fmt::format("{}", fmt::join(found.texts(), " "))},
                                                found.world_from_volume);
  const std::string name =
      found.verdict == Verdict::trusted ? found.name : fmt::format("{} ({})", found.name, name_of(found.verdict));
  const auto add_volume = [&](const Volume& volume, const char* description) {
    bundle.show_slice(bundle.add_volume({name, description, pose}, volume), volume, found.world_from_volume, false);
  };
  if (object.volume->material) {
    Warnings given_already;
    bundle.add_model({name, "", pose}, read_mesh(result.input.objects[index].volume.path(), given_already),
                     SlicerBundle::Look::solid);
  } else if (!found.deformation.is_none()) {
    add_volume(deformed_volume(*object.volume, found.deformation), "In its deformed shape.");
  } else if (object.whole && result.outcome.objects.size() == 1) {
    add_volume(*object.whole, "The whole CT, of which only a part was matched.");
  } else {
    add_volume(*object.volume, "");
  }
  std::map<std::string, Vec3> points = object.points;
  for (auto& [label, point] : points) {
    const auto placed = found.points.find(label);
    point = placed == found.points.end() ? found.deformation.in_deformed(point)
                                         : Vec3(found.world_from_volume.inverse() * placed->second.world);
  }
  if (!points.empty()) bundle.add_points({found.name + " points", "", pose}, points);
}

}  // namespace

void write_slicer_scene(Outputs& outputs, const Path& file, const Result& result) {
  SlicerBundle bundle(outputs, file);
  add_views(bundle, result);
  for (std::size_t i = 0; i < result.outcome.objects.size(); ++i) add_object(bundle, result, i);
  bundle.finish();
}

}  // namespace rayfit
