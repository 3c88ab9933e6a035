#include "core/results/overlays.h"

#include "core/base/filters.h"
#include "core/image/deformed_volume.h"
#include "core/image/marks.h"
#include "core/image/overlay.h"
#include "core/image/silhouette.h"

#include "core/io/text.h"

namespace rayfit {
namespace {

/// Each has its label, and a ring of its radius. The ends of a path are joined.
void draw_points(Figure& figure, const ObjectOutcome& object, const Camera& camera) {
  ColourImage& canvas = figure.canvas;
  const double gap = std::max(canvas.width, canvas.height) / 120.0 + 2;
  for (const auto& [label, point] : object.points) {
    if (!camera.sees(point.world, 10)) continue;
    const Vec2 pixel = camera.project(point.world);
    const double radius = point.radius_mm / camera.pixel_size(camera.depth(point.world)).mean();
    draw_ring(canvas, pixel, radius, kPointColour);
    for (const Vec2& arm : {Vec2(1, 0), Vec2(0, 1), Vec2(-1, 0), Vec2(0, -1)})
      draw_line(canvas, pixel + gap / 2 * arm, pixel + gap * arm, kPointColour);
    figure.labels.push_back({pixel + Vec2(gap, gap) / 1.5, label, kPointColour});
    if (!label.ends_with(kPathEntry)) continue;
    const auto tip = object.points.find(label.substr(0, label.rfind(kPathEntry)) + kPathTip);
    if (tip != object.points.end() && camera.sees(tip->second.world, 10))
      draw_line(canvas, pixel, camera.project(tip->second.world), kPointColour);
  }
}

/// A ring where the pose has each marker, which leaves its shadow in sight. It is red unless the marker was found
/// there.
void draw_markers(Figure& figure, const ObjectOutcome& object, const Camera& camera) {
  constexpr double kRingMm = 3;
  if (!object.evidence.markers) return;
  for (const MarkerMatch& marker : object.evidence.markers->each) {
    const Vec3 place = object.world_from_volume * marker.place;
    if (!camera.sees(place)) continue;
    const Rgb colour = marker.state == MarkerState::found ? kScrewColour : kResidualColour;
    const double radius = kRingMm / camera.pixel_size(camera.depth(place)).mean();
    draw_ring(figure.canvas, camera.project(place), radius, colour);
    if (marker.state == MarkerState::migrated)
      draw_line(figure.canvas, camera.project(place), camera.project(marker.world), colour);
    figure.add_label_clear({camera.project(place) + Vec2(1.5 * radius, 0), marker.name, colour, {0, 0.5}});
  }
}

/// Each shaft's outline and its name, in red unless it is trusted.
void draw_screws(Figure& figure, const ObjectOutcome& object, const Camera& camera) {
  for (const ScrewOutcome& screw : object.screws) {
    if (!screw.placed || !camera.sees(screw.placed->world_shaft.tip, 1)) continue;
    const Segment& shaft = screw.placed->world_shaft;
    const Rgb colour = screw.verdict == Verdict::trusted ? kScrewColour : kResidualColour;
    const Vec2 base = camera.project(shaft.entry);
    const Vec2 tip = camera.project(shaft.tip);
    const double radius = screw.diameter_mm / 2 / camera.pixel_size(camera.depth(shaft.middle())).mean();
    const Vec2 along = (tip - base).normalized();
    for (const double side : {-radius, radius}) {
      const Vec2 aside = side * Vec2(along.y(), -along.x());
      const Vec2 shoulder = camera.project(shaft.at(shaft.length() - screw.diameter_mm / 2)) + aside;
      draw_line(figure.canvas, base + aside, shoulder, colour);
      draw_line(figure.canvas, shoulder, tip, colour);
    }
    figure.add_label_clear({base - 4 * radius * along, screw.name, colour, {along.x() > 0 ? 1 : 0, 0.5}});
  }
}

/// A labelled bone's outline, and its name.
void draw_label(Figure& figure, const Object& object, const ObjectOutcome& found, const Camera& camera, Rgb colour) {
  const Image shadow = silhouette(*object.volume, found.world_from_volume, camera);
  Image smooth =
      blur(shadow, object.volume->spacing().maxCoeff() / 2 /
                       camera.pixel_size(camera.depth(found.world_from_volume * object.volume->centre())).mean());
  Vec3 sum = Vec3::Zero();
  for (int y = 0; y < smooth.height; ++y) {
    for (int x = 0; x < smooth.width; ++x) sum += (smooth(x, y) = smooth(x, y) > 0.7F ? 1 : 0) * Vec3(x, y, 1);
  }
  if (sum.z() == 0) return;
  draw_outline(figure.canvas, smooth, colour);
  figure.labels.push_back({sum.hnormalized(), found.name, colour, {0.5, 0.5}});
}

/// The view's name, and the scale and the patient's sides at the first object that is trusted.
void annotate(Figure& figure, const Result& result, std::size_t view, const Camera& camera) {
  figure.labels.push_back({Vec2::Constant(figure.canvas.width / 80.0), result.loaded.scene.views[view].name, kWhite});
  const std::vector<ObjectOutcome>& found = result.outcome.objects;
  const auto trusted = std::ranges::find(found, Verdict::trusted, &ObjectOutcome::verdict);
  if (trusted == found.end()) return;
  const auto index = trusted - found.begin();
  const double depth = camera.depth(trusted->world_from_volume * result.loaded.scene.objects[index].volume->centre());
  figure.add_scale_bar(camera.pixel_size(depth).x());
  const Eigen::Matrix<double, 3, 2> ways = trusted->world_from_volume.linear().transpose() * camera.pixel_steps(depth);
  if (result.loaded.objects[index].has_patient_frame) figure.add_orientation(ways.col(0), ways.col(1));
}

}  // namespace

void draw_plan(ColourImage& canvas, const LoadedCase& loaded, const Camera& camera, const std::optional<Rigid>& pose) {
  for (std::size_t i = 0; pose && i < loaded.structures.size(); ++i)
    draw_outline(canvas, silhouette(*loaded.structures[i].mask, *pose, camera), structure_colour(i));
  if (loaded.plan) draw_cross(canvas, camera.project(Vec3::Zero()), kIsocentreColour);
}

void draw_non_rigid_residual(ColourImage& canvas, const Shape& shape, const ObjectOutcome& object,
                             const Camera& camera) {
  if (!object.shows_non_rigid_residual()) return;
  if (const auto& part = object.evidence.worst_part; part && has_moved(*part, object.evidence.pixel_mm)) {
    const Vec2 from = camera.project(object.world_from_volume * object.deformation.in_deformed(part->place));
    const Vec2 to =
        camera.project(object.world_from_volume * (object.deformation.in_deformed(part->place) + part->move));
    draw_ring(canvas, from, std::max(canvas.width, canvas.height) / 10.0, kResidualColour);
    draw_arrow(canvas, from, from + kResidualArrowScale * (to - from), {255, 255, 255});
  }
  if (!object.evidence.non_rigid || !parts_move(*object.evidence.non_rigid, object.evidence.pixel_mm)) return;
  constexpr float kMostOpacity = 0.55F;
  const NonRigidResidual& non_rigid = object.evidence.non_rigid.value();
  const auto ends_of = [&](const Vec3& point) {
    return std::pair(camera.project(object.world_from_volume * point),
                     camera.project(object.world_from_volume * non_rigid.deformation.in_deformed(point)));
  };
  const Camera coarse = camera_within(camera, 64);
  Image moves(coarse.width(), coarse.height());
  Image counts = moves;
  for (const Vec3& point : shape.points) {
    const Vec3 place = object.world_from_volume * point;
    if (!coarse.sees(place)) continue;
    const Eigen::Vector2i cell =
        coarse.project(place).array().round().max(0).min(2 * coarse.middle().array()).cast<int>();
    const auto [from, to] = ends_of(point);
    moves(cell.x(), cell.y()) += static_cast<float>((to - from).norm() * camera.pixel_size(camera.depth(place)).mean());
    ++counts(cell.x(), cell.y());
  }
  moves = blur(moves, 2.5);
  counts = blur(counts, 2.5);
  const float sparse = 0.05F * std::ranges::max(counts.pixels) + 1e-9F;
  for (std::size_t i = 0; i < moves.pixels.size(); ++i) {
    const float share = moves.pixels[i] / (counts.pixels[i] + sparse) /
                        static_cast<float>(std::max(non_rigid.most_mm, object.evidence.pixel_mm));
    moves.pixels[i] = kMostOpacity * std::min(1.0F, share * share);
  }
  tint(canvas, resample(moves, canvas.width, canvas.height, 0.5 * canvas.width / moves.width), kResidualColour);
  if (non_rigid.unmatched)
    draw_ring(canvas, camera.project(object.world_from_volume * *non_rigid.unmatched),
              std::max(canvas.width, canvas.height) / 10.0, kResidualColour);
  for (int k = 0; k < non_rigid.deformation.nodes.cols(); ++k) {
    const auto [from, to] = ends_of(non_rigid.deformation.nodes.col(k));
    draw_arrow(canvas, from, from + kResidualArrowScale * (to - from), {255, 255, 255});
  }
}

ColourImage draw_live_overlay(const Renderer& renderer, const LoadedCase& loaded, const View& view,
                              const Outcome& outcome, std::size_t index, int longest_side) {
  const ViewOutcome& used = outcome.views[index];
  const Camera camera = camera_within(used.camera, longest_side, 4);
  Figure figure{renderer.overlay(*view.image, camera, used.intensity, {})};
  ColourImage& canvas = figure.canvas;
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    const ObjectOutcome& found = outcome.objects[i];
    const Rgb colour = found.verdict == Verdict::trusted ? object_colour(i) : kResidualColour;
    if (found.verdict != Verdict::failed) {
      if (!found.evidence.rests_on_markers())
        draw_edges(canvas, renderer.draw(camera, i, found.world_from_volume), colour);
      if (i == 0) draw_plan(canvas, loaded, camera, found.world_from_volume);
      draw_points(figure, found, camera);
      draw_markers(figure, found, camera);
    }
    draw_text(canvas, {6, 6 + static_cast<double>(i) * canvas.height / 25},
              fmt::format("{}: {}", in_ascii(found.name), name_of(found.verdict)), colour);
  }
  return figure.flattened();
}

std::vector<Overlays> draw_overlays(const Result& result, Device& device, int longest_side) {
  const Scene& scene = result.loaded.scene;
  const std::vector<ObjectOutcome>& found = result.outcome.objects;
  std::vector<std::optional<Rigid>> before;
  std::vector<std::optional<Rigid>> after;
  std::vector<Object> bent = scene.objects;
  for (std::size_t i = 0; i < found.size(); ++i) {
    before.push_back(scene.objects[i].initial_pose);
    after.emplace_back(found[i].pose_of_bone());
    if (!found[i].deformation.is_none())
      bent[i].volume = std::make_shared<Volume>(deformed_volume(*bent[i].volume, found[i].deformation));
  }
  // Contours and points need more pixels than a coarse image has.
  const bool has_marks = result.loaded.plan || std::ranges::any_of(found, [](const ObjectOutcome& object) {
                           return !object.points.empty() || !object.screws.empty();
                         });
  const auto shown = [&](const Camera& camera) { return camera_within(camera, longest_side, has_marks ? 4 : 1); };

  std::vector<Overlays> overlays(scene.views.size());
  std::vector<Image> subjects(overlays.size());
  std::optional<Renderer> renderer(std::in_place, device, scene.objects, Tissue::bone);
  for (std::size_t i = 0; i < overlays.size(); ++i) {
    const Camera camera = shown(scene.views[i].camera);
    ColourImage& canvas = overlays[i].before.canvas =
        renderer->overlay(*scene.views[i].image, camera, result.outcome.views[i].intensity, before);
    draw_plan(canvas, result.loaded, camera, before[0]);
  }
  if (!std::ranges::equal(bent, scene.objects, {}, &Object::volume, &Object::volume))
    renderer.emplace(device, bent, Tissue::bone);
  for (std::size_t i = 0; i < overlays.size(); ++i) {
    const ViewOutcome& used = result.outcome.views[i];
    const Camera camera = shown(used.camera);
    const Image attenuation = attenuation_for(camera, *as_used(scene.views[i], used).image, used.intensity);
    Figure& figure = overlays[i].after;
    figure.canvas = overlays[i].xray.canvas = show_xray(attenuation, subjects[i] = renderer->draw(camera, after));
    for (std::size_t k = 0; k < found.size(); ++k) {
      draw_edges(figure.canvas, renderer->draw(camera, k, after[k].value()), object_colour(k));
      if (bent[k].is_labelled && found[k].verdict == Verdict::trusted)
        draw_label(figure, bent[k], found[k], camera, object_colour(k));
    }
    draw_plan(figure.canvas, result.loaded, camera, found[0].world_from_volume);
    for (std::size_t k = 0; k < found.size(); ++k) {
      if (found[k].shows_non_rigid_residual())
        draw_non_rigid_residual(figure.canvas, survey_volume(*scene.objects[k].volume, false).shape, found[k], camera);
    }
    for (const ObjectOutcome& object : found) {
      draw_points(figure, object, camera);
      draw_screws(figure, object, camera);
      draw_markers(figure, object, camera);
    }
  }
  renderer.emplace(device, bent, Tissue::blend);
  for (std::size_t i = 0; i < overlays.size(); ++i) {
    Overlays& own = overlays[i];
    const Camera camera = shown(result.outcome.views[i].camera);
    own.drr.canvas = show_xray(renderer->draw(camera, after), subjects[i]);
    own.checkerboard.canvas = checkerboard(own.xray.canvas, own.drr.canvas);
    for (Figure* figure : {&own.after, &own.xray, &own.drr, &own.checkerboard}) annotate(*figure, result, i, camera);
  }
  return overlays;
}

}  // namespace rayfit
