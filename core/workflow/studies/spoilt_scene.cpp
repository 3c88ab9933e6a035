#include "core/workflow/studies/spoilt_scene.h"

#include <fmt/format.h>

#include <numeric>

#include "core/base/error.h"
#include "core/base/filters.h"
#include "core/image/interpolation.h"
#include "core/simulation/exposure.h"

namespace rayfit {
namespace {

constexpr std::size_t kJudgedPoints = 40;

/// `moved` and `drift` are last, and need a second view.
int count_of_spoilt_kinds(bool has_parallax) {
  return static_cast<int>(has_parallax ? TrialKind::spoilt : TrialKind::moved) - static_cast<int>(TrialKind::plain);
}

/// How much of one fault a trial has.
double dose_of(TrialKind fault, TrialKind trial) { return trial == fault ? 1 : trial == TrialKind::mixed ? 0.3 : 0; }

std::vector<Vec3> bone_in_all_views(std::vector<Vec3> bone, const Rigid& pose, std::span<const View> views) {
  std::erase_if(bone, [&](const Vec3& point) {
    return !std::ranges::all_of(views, [&](const View& view) { return view.camera.sees(pose * point); });
  });
  if (bone.size() < kJudgedPoints) throw InputError("the views have too little bone in common for a spoilt trial");
  return bone;
}

std::vector<Vec3> nearest_first(std::vector<Vec3> points, const Vec3& place) {
  std::ranges::stable_sort(points, {}, [&](const Vec3& point) { return (point - place).squaredNorm(); });
  return points;
}

/// A place in bone, towards the middle of the field, or else on the spine.
Vec3 pick_focus(const std::vector<Vec3>& bone, const std::optional<Vec2>& spine, Random& random) {
  const Vec3 mean = std::accumulate(bone.begin(), bone.end(), Vec3(Vec3::Zero())) / static_cast<double>(bone.size());
  Vec3 aim = (mean + bone[random() % bone.size()]) / 2;
  if (spine) aim.head<2>() = *spine;
  return nearest_first(bone, aim)[0];
}

BodyChange change_of(TrialKind kind, const Vec3& focus, const Vec2& spine, Random& random) {
  BodyChange change{.centre = focus,
                    .bend = dose_of(TrialKind::bend, kind) * random_vector(radians(2), radians(8), random),
                    .breath = dose_of(TrialKind::breath, kind) * random_between(4, 12, random) * Vec3(0, -0.6, 0.8),
                    .spine = spine,
                    .slip = (kind == TrialKind::fragment ? 1 : 0) * random_vector(3, 10, random),
                    .slip_centre = focus + random_vector(0, 50, random),
                    .slip_radius_mm = random_between(30, 55, random),
                    .resection_mm = kind == TrialKind::surgery ? random_between(15, 28, random) : 0};
  for (int axis = 0; axis < 3; ++axis) change.soft_waves.row(axis) = random_normal_vector(random) / 60;
  return change;
}

/// Of the patient, as the views after the first see it.
Rigid motion_between_shots(TrialKind kind, const Vec3& centre, Random& random) {
  const bool has_moved = kind == TrialKind::moved;
  const double dose = has_moved ? 1 : dose_of(TrialKind::drift, kind);
  const Vec3 turn = has_moved ? random_vector(0, 1.5, random) : random_vector(0.2, 0.6, random);
  const Vec3 shift = has_moved ? random_vector(2, 6, random) : random_vector(1, 3, random);
  return motion_about(centre, rotation_from_vector(radians(dose) * turn), dose * shift);
}

/// With slices of 5 mm, each the mean of what it spans.
Volume with_thick_slices(const Volume& ct) {
  constexpr double kThickMm = 5;
  int axis = 0;
  ct.volume_from_voxel.linear().colwise().normalized().row(2).cwiseAbs().maxCoeff(&axis);
  const int count = std::min(ct.size[axis], std::max(2, static_cast<int>(std::lround(kThickMm / ct.spacing()[axis]))));
  const Vec3 along = Vec3::Unit(axis);
  const Affine thin_from_thick =
      Eigen::Translation3d((count - 1) / 2.0 * along) * Eigen::Scaling(Vec3(Vec3::Ones() + (count - 1) * along));
  Volume thick{ct.size, ct.volume_from_voxel * thin_from_thick};
  thick.size[axis] /= count;
  thick.voxels.resize(voxel_count(thick.size));
  for (Size3 at{}; at[2] < ct.size[2]; ++at[2]) {
    for (at[1] = 0; at[1] < ct.size[1]; ++at[1]) {
      for (at[0] = 0; at[0] < ct.size[0]; ++at[0]) {
        Size3 to = at;
        to[axis] /= count;
        if (to[axis] == thick.size[axis]) continue;
        thick.voxels[voxel_index(thick.size, to[0], to[1], to[2])] +=
            ct(at[0], at[1], at[2]) / static_cast<float>(count);
      }
    }
  }
  measure_values(thick, Units::hu);
  return thick;
}

std::shared_ptr<const Volume> scan_of(TrialKind kind, std::shared_ptr<const Volume> ct, const Vec3& focus,
                                      const Affine& given_from_true) {
  const Vec3 half_of_short(1e4, 1e4, 35);
  if (kind == TrialKind::thick) return std::make_shared<Volume>(with_thick_slices(*ct));
  if (kind == TrialKind::short_scan)
    return std::make_shared<Volume>(crop_to_region(*ct, {focus - half_of_short, focus + half_of_short}));
  if (kind != TrialKind::stretched) return ct;
  auto stretched = std::make_shared<Volume>(*ct);
  stretched->volume_from_voxel = given_from_true * ct->volume_from_voxel;
  return stretched;
}

/// As a viewer exports it: with a gamma, sharpened, and in 8 bits.
Image as_screenshot(Image image) {
  const float white = std::max(value_range(image, 0.005).high, 1.0F);
  for (float& value : image.pixels) value = 255 * std::sqrt(value / white);
  const Image smooth = blur(image, 6);
  for (std::size_t i = 0; i < image.pixels.size(); ++i)
    image.pixels[i] = std::round(std::clamp(2 * image.pixels[i] - smooth.pixels[i], 0.0F, 255.0F));
  return image;
}

}  // namespace

SpoiltScene::SpoiltScene(Device& device, const Scene& known, const KnownObject& truth, TrialKind kind, int index,
                         std::optional<double> start_mm, Random& random)
    : kind_(kind) {
  const std::shared_ptr<const Volume>& ct = known.objects[0].volume;
  if (known.objects.size() != 1 || ct->units != Units::hu)
    throw InputError(fmt::format("'{}' trials need a case of one CT in Hounsfield units", name_of(kind)));
  const bool has_parallax = where_views_cross(known.views).has_value();
  if (!has_parallax && (kind == TrialKind::moved || kind == TrialKind::drift))
    throw InputError(fmt::format("'{}' trials need two views that cross", name_of(kind)));
  const int kinds = kind == TrialKind::spoilt ? count_of_spoilt_kinds(has_parallax) : 1;
  if (kind == TrialKind::spoilt) kind_ = static_cast<TrialKind>(static_cast<int>(TrialKind::plain) + index % kinds);

  const Rigid& pose = truth.world_from_volume;
  const Vec2 spine = spine_of(truth.shape);
  const bool is_on_spine = kind_ == TrialKind::level || kind_ == TrialKind::surgery || kind_ == TrialKind::breath;
  std::vector<Vec3> bone = bone_in_all_views(truth.shape.many_points, pose, known.views);
  const Vec3 focus = pick_focus(bone, is_on_spine ? std::optional(spine) : std::nullopt, random);
  for (const View& view : known.views)
    scene_.views.push_back({.name = view.name, .camera = camera_within(view.camera, 512), .depth = view.depth});
  aim_cameras(pose, focus, random);

  const Affine given_from_true = Eigen::Translation3d(focus) *
                                 Eigen::Scaling(1.0, 1.0, kind_ == TrialKind::stretched ? 1.04 : 1.0) *
                                 Eigen::Translation3d(-focus);
  Object& object =
      scene_.objects.emplace_back(Object{known.objects[0].name, scan_of(kind_, ct, focus, given_from_true)});
  const Affine voxel_from_true = object.volume->volume_from_voxel.inverse() * given_from_true;
  std::erase_if(bone, [&](const Vec3& point) { return !voxel_box(*object.volume).contains(voxel_from_true * point); });
  bone = bone_in_all_views(bone, pose, scene_.views);
  const bool names_points = (index % kinds + index / kinds) % 2 == 0;
  if (names_points) {
    bone = nearest_first(bone, focus);
    bone.resize(kJudgedPoints);
    std::ranges::shuffle(bone, random);
  }
  bone.resize(names_points ? 3 : kJudgedPoints);

  const BodyChange change = change_of(kind_, focus, spine, random);
  const std::array poses{pose, pose * motion_between_shots(kind_, focus, random)};
  places_.resize(kind_ == TrialKind::moved ? 2 : 1);
  for (const Vec3& point : bone) {
    judged_.push_back(given_from_true * point);
    if (names_points) object.points.emplace(std::to_string(object.points.size()), judged_.back());
    for (std::size_t k = 0; k < places_.size(); ++k) places_[k].push_back(poses[k] * change.in_patient(point));
  }
  expose(device, changed_body(*ct, change), poses, random);

  if (!start_mm) return;
  const double next_vertebra = kind_ == TrialKind::level ? std::copysign(25, random_between(-1, 1, random)) : 0;
  object.initial_pose =
      perturbed_pose(pose, truth.shape, *start_mm, random) * Eigen::Translation3d(0, 0, next_vertebra);
}

void SpoiltScene::aim_cameras(const Rigid& truth, const Vec3& focus, Random& random) {
  std::vector<View>& views = scene_.views;
  const Vec3 centre = truth * focus;
  if (kind_ == TrialKind::narrow) {
    views = {views[0], views[0]};
    views[1].name += ", turned";
    const Vec3 turn = radians(random_between(8, 25, random)) * truth.linear().col(2);
    views[1].camera = views[0].camera.moved(motion_about(centre, rotation_from_vector(turn)));
  }
  if (kind_ != TrialKind::level) return;
  const double field_mm = random_between(100, 150, random);
  for (View& view : views) {
    const Camera& camera = view.camera;
    const Eigen::Array2i whole(camera.width(), camera.height());
    const Eigen::Array2i size = (field_mm / camera.pixel_size(camera.depth(centre)).array()).cast<int>().min(whole);
    const Eigen::Array2i first = (camera.project(centre).array().cast<int>() - size / 2).max(0).min(whole - size);
    view.camera = camera.cropped(first.x(), first.y(), size.x(), size.y());
  }
}

void SpoiltScene::expose(Device& device, const Volume& body, const std::array<Rigid, 2>& poses, Random& random) {
  const Object patient{"", std::make_shared<Volume>(body)};
  const XraySimulator simulator(device, {&patient, 1});
  const double heaviness = dose_of(TrialKind::heavy, kind_);
  for (View& view : scene_.views) {
    const Exposure exposure{.photons = 60000 * std::pow(0.1, heaviness),
                            .scatter = 0.5 + heaviness,
                            .instruments = static_cast<int>(random() % 3)};
    const std::optional<Rigid> pose = poses[&view == scene_.views.data() ? 0 : 1];
    Image image = simulator.expose(view.camera, {&pose, 1}, exposure, random);
    view.image = std::make_shared<Image>(heaviness > 0 ? as_screenshot(std::move(image)) : std::move(image));
  }
}

std::vector<double> SpoiltScene::errors_of(const ObjectOutcome& found) const {
  const bool has_parallax = where_views_cross(scene_.views).has_value();
  std::vector<std::vector<double>> all;
  for (const std::vector<Vec3>& places : places_) {
    std::vector<double>& errors = all.emplace_back();
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Vec3 stated =
          found.points.empty() ? found.world_from_volume * judged_[i] : found.points.at(std::to_string(i)).world;
      const Vec3 miss = stated - places[i];
      errors.push_back(has_parallax ? miss.norm()
                                    : miss.cross(scene_.views[0].camera.ray_to(stated).normalized()).norm());
    }
  }
  return std::ranges::min(all, {}, [](const auto& errors) { return std::reduce(errors.begin(), errors.end()); });
}

}  // namespace rayfit
