#include "core/workflow/studies/trial_scene.h"

#include <complex>

#include "core/base/error.h"
#include "core/base/filters.h"
#include "core/image/deformed_volume.h"
#include "core/image/undistortion.h"
#include "core/simulation/exposure.h"

namespace rayfit {
namespace {

/// As far off as a C-arm's header.
Camera nominal_camera(const Camera& camera, const Vec3& centre, Random& random) {
  const Vec3 turn = random_vector(radians(0.5), radians(3), random);
  const Vec3 shift = random_vector(2, 15, random);
  const double zoom = random_between(0.97, 1.03, random);
  Eigen::Affine2d on_detector(Eigen::Scaling(zoom));
  on_detector.translation() = (1 - zoom) * camera.project(camera.source() + camera.axis());
  for (const int axis : {0, 1}) on_detector(axis, 2) += random_between(-0.02, 0.02, random) * camera.width();
  return camera.moved(motion_about(centre, rotation_from_vector(turn), shift))
      .warped(on_detector, camera.width(), camera.height());
}

/// The image's own frame. The focal length is off by up to a tenth, as a guess from the pixel spacing would be.
Camera camera_in_own_frame(const Camera& camera, Random& random) {
  const Vec2 pitch = camera.pixel_size(random_between(0.9, 1.1, random));
  const Vec2 first = -camera.middle().cwiseProduct(pitch);
  return Camera::from_detector(Vec3::Zero(), first.homogeneous(), {pitch.x(), 0, 0}, {0, pitch.y(), 0}, camera.width(),
                               camera.height());
}

void mirror_image(View& view) {
  view.image = std::make_shared<Image>(mirrored(*view.image));
  if (view.mask) view.mask = std::make_shared<Image>(mirrored(*view.mask));
}

}  // namespace

TrialScene::TrialScene(const Scene& known, std::span<const KnownObject> objects, TrialKind kind, int index,
                       Random& random, const std::shared_ptr<const Volume>& other)
    : scene_(known), objects_(objects), kind_(kind) {
  constexpr std::size_t kPoints = 40;
  const auto views = static_cast<int>(known.views.size());
  if (kind == TrialKind::one_view || kind == TrialKind::unknown) scene_.views = {known.views[index % views]};
  if (kind == TrialKind::wrong) falsify(index, other);
  if (!is_judged_by_points()) return;

  for (std::size_t i = 0; i < objects.size(); ++i) {
    Object& object = scene_.objects[i];
    const Shape& shape = objects[i].shape;
    object.points.clear();
    for (const Vec3& point : std::span(shape.points).first(std::min(kPoints, shape.points.size())))
      object.points.emplace(std::to_string(object.points.size()), point);
    for (auto& [label, place] : true_places_.emplace_back(object.points)) place = objects[i].world_from_volume * place;
    if (kind == TrialKind::bent) deform(object, shape, random);
  }

  for (View& view : scene_.views) {
    view.distortion = nullptr;  // its image is the corrected one
    if (kind == TrialKind::unknown && index / views % 2 == 1) {
      mirror_image(view);
      view.camera = view.camera.mirrored();
    }
    true_cameras_.push_back(view.camera);
    if (kind == TrialKind::bent) continue;
    if (kind == TrialKind::distorted) distort(view, random);
    view.camera_kind = kind == TrialKind::unknown ? CameraKind::unknown : CameraKind::nominal;
    view.camera = kind == TrialKind::unknown
                      ? camera_in_own_frame(view.camera, random)
                      : nominal_camera(view.camera, objects[0].world_from_volume * objects[0].shape.centroid, random);
  }
}

bool TrialScene::is_judged_by_points() const {
  return kind_ != TrialKind::as_given && kind_ != TrialKind::one_view && kind_ != TrialKind::wrong;
}

void TrialScene::set_initial_pose(std::optional<double> distance_mm, Random& random) {
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    std::optional<Rigid>& initial = scene_.objects[i].initial_pose = std::nullopt;
    if (distance_mm) initial = perturbed_pose(objects_[i].world_from_volume, objects_[i].shape, *distance_mm, random);
  }
}

/// An image intensifier's pincushion and S distortion.
void TrialScene::distort(View& view, Random& random) {
  const int width = view.camera.width();
  const int height = view.camera.height();
  const double radius = std::max(width, height) / 2.0;
  const double pincushion = random_between(0.03, 0.08, random);
  const double twist = radians(random_between(1, 3, random));
  const double handedness = std::copysign(1, random_between(-1, 1, random));
  const std::complex middle(view.camera.middle().x(), view.camera.middle().y());
  Image columns(width, height);
  Image rows(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const std::complex arm = std::complex<double>(x, y) - middle;
      const double outwards = std::norm(arm / radius);
      const std::complex ideal =
          middle + arm * std::polar(1 / (1 + pincushion * outwards), handedness * twist * outwards);
      columns(x, y) = static_cast<float>(ideal.real());
      rows(x, y) = static_cast<float>(ideal.imag());
    }
  }
  const Undistortion warp(warps_.emplace_back(std::move(columns), std::move(rows)));
  view.image = std::make_shared<Image>(warp.apply(*view.image));
  view.mask = std::make_shared<Image>(warp.coverage(view.mask.get()));
  view.fits_distortion = true;
}

/// The X-rays stay as they are, and the scan is arched along the bone's longest axis.
void TrialScene::deform(Object& object, const Shape& shape, Random& random) {
  constexpr double kSagOfLength = 0.025;
  const double length = shape.lengths[0];
  const double angle = random_between(0, 2 * kPi, random);
  const Vec3 sag = kSagOfLength * length * (shape.axes * Vec3(0, std::cos(angle), std::sin(angle)));
  // The cubed distances from two nodes at +-far add up to 2 far³ + 6 far s² at s along the line between them.
  const double far = 2 * length;
  const Vec3 weight = sag / (6 * far * length * length / 4);
  Deformation arch{Eigen::Matrix3Xd(3, 2), weight.replicate(1, 2)};
  arch.nodes << shape.centroid - far * shape.axes.col(0), shape.centroid + far * shape.axes.col(0);
  arch.affine.col(3) = -2 * std::pow(far, 3) * weight - sag / 2;
  object.volume = std::make_shared<Volume>(deformed_volume(*object.volume, arch));
  for (auto& [label, point] : object.points) point = arch.in_deformed(point);
  object.whole = nullptr;
  object.is_deformable = true;
}

void TrialScene::falsify(int index, const std::shared_ptr<const Volume>& other) {
  std::vector<View>& views = scene_.views;
  const bool can_swap = views.size() > 1 && views[0].image->width == views[1].image->width &&
                        views[0].image->height == views[1].image->height;
  const int way = index % 3;
  if (way == 1 && can_swap) return std::swap(views[0].camera, views[1].camera);
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    Object& object = scene_.objects[i];
    auto volume = std::make_shared<Volume>(way == 2 && other ? *other : *object.volume);
    const Vec3& centroid = objects_[i].shape.centroid;
    volume->volume_from_voxel =
        (way == 2 && other ? Affine(Eigen::Translation3d(centroid - other->centre()))
                           : Eigen::Translation3d(2 * centroid.x(), 0, 0) * Eigen::Scaling(-1.0, 1.0, 1.0)) *
        volume->volume_from_voxel;
    object.volume = volume;
    object.whole = nullptr;
  }
}

std::vector<double> TrialScene::errors_of(std::size_t object, const std::string& label,
                                          const PlacedPoint& point) const {
  const Vec3& place = true_places_[object].at(label);
  if (kind_ == TrialKind::bent && where_views_cross(true_cameras_)) return {(point.world - place).norm()};
  std::vector<double> errors;
  for (std::size_t view = 0; view < true_cameras_.size(); ++view) {
    const Camera& camera = true_cameras_[view];
    const Vec2 pixel = warps_.empty() ? point.pixels[view] : warps_[view].stored(point.pixels[view]);
    if (camera.sees(place) && pixel.allFinite())
      errors.push_back((place - camera.source(pixel)).cross(camera.ray(pixel).normalized()).norm());
  }
  return errors;
}

}  // namespace rayfit
