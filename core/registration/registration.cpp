#include "core/registration/registration.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

/// Whether much of one object's bone is where the other has bone too.
bool lies_within(const Placed& inner, const Placed& outer) {
  constexpr double kMuch = 0.3;
  const Volume& volume = outer.model->volume();
  // An implant is meant to lie in bone.
  if ((volume.material == Material::metal) != (inner.model->volume().material == Material::metal)) return false;
  const Affine voxel_from_inner =
      volume.volume_from_voxel.inverse() * outer.world_from_volume.inverse() * inner.world_from_volume;
  const Eigen::AlignedBox3d box(Vec3::Zero(), Vec3(volume.size[0] - 1, volume.size[1] - 1, volume.size[2] - 1));
  const float least_bone = volume.units == Units::hu ? 150.0F : 0.02F * volume.highest;
  const std::vector<Vec3>& points = inner.model->shape().points;
  const auto shared = std::ranges::count_if(points, [&](const Vec3& point) {
    const Vec3 at = (voxel_from_inner * point).array().round();
    return box.contains(at) &&
           volume(static_cast<int>(at.x()), static_cast<int>(at.y()), static_cast<int>(at.z())) > least_bone;
  });
  return static_cast<double>(shared) > kMuch * static_cast<double>(points.size());
}

}  // namespace

Registration::Registration(const RunContext& context, const Scene& scene, std::vector<Plan> plans, SharedXrays xrays,
                           std::span<const int> reported_as)
    : run_(context.run), views_(scene.views), xrays_(std::move(xrays)) {
  Device& device = run_->device();
  ObjectLog log(*run_, 0);
  const ObjectLog::Stage stage(log, "prepare");
  parallel_for(xrays_ ? 1 : 2, 1, [&](int part) {
    if (part == 0) models_ = context.models_of(scene.objects);
    if (part == 1) xrays_ = upload_xrays(device, views_);
  });
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    const Object& object = scene.objects[i];
    Pyramid pyramid(device, *models_[i], views_, xrays_, first_place(*models_[i], object.initial_pose, views_));
    objects_.push_back(std::make_unique<ObjectRegistration>(*run_, reported_as.empty() ? i : reported_as[i], object,
                                                            std::move(pyramid), context.settings, std::move(plans[i])));
  }
}

std::vector<Placed> Registration::others_of(std::size_t index) const {
  std::vector<Placed> others;
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    if (const std::optional<Placed> placed = objects_[i]->placed(); placed && i != index) others.push_back(*placed);
  }
  return others;
}

const ObjectRegistration* Registration::partner_of(std::size_t index) const {
  const std::optional<KneeLink>& knee = objects_[index]->object().knee;
  const auto partner =
      std::ranges::find_if(objects_, [&](const auto& other) { return knee && other->object().name == knee->other; });
  return partner == objects_.end() ? nullptr : partner->get();
}

bool Registration::is_tibia(std::size_t index) const {
  const std::optional<KneeLink>& knee = objects_[index]->object().knee;
  return knee && knee->is_tibia;
}

void Registration::learn_views_from(const ObjectRegistration& object) {
  if (!object.placed() || !object.has_matched()) return;
  views_.assign(object.views().begin(), object.views().end());
  for (View& view : views_) view.polarity_is_guess = false;
}

void Registration::save_memory(ObjectRegistration& object) const {
  constexpr std::size_t kMostKept = 16;
  if (objects_.size() > 1 && objects_.size() * views_.size() > kMostKept) object.drop_levels();
}

void Registration::follow_together(void (ObjectRegistration::*step)(), bool trays) {
  std::vector<ObjectRegistration*> followed;
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    if (objects_[i]->plan().opening != Plan::Opening::follow || is_tibia(i) != trays) continue;
    objects_[i]->update(views_, others_of(i), partner_of(i));
    followed.push_back(objects_[i].get());
  }
  parallel_jobs(static_cast<int>(followed.size()), [&](int i) {
    (followed[i]->*step)();
    save_memory(*followed[i]);
  });
  // The best match has the last word.
  std::ranges::stable_sort(followed, {}, [](const auto* object) { return object->outcome().evidence.significance; });
  for (const ObjectRegistration* object : followed) learn_views_from(*object);
}

std::vector<std::optional<Rigid>> Registration::follow() {
  if (!std::exchange(has_followed_, true)) {
    // A tray takes its depth from the femoral component, and so comes after it.
    for (const auto step : {&ObjectRegistration::approach, &ObjectRegistration::refine_followed}) {
      for (const bool trays : {false, true}) follow_together(step, trays);
    }
  }
  std::vector<std::optional<Rigid>> poses;
  for (const auto& object : objects_) {
    const std::optional<Placed> placed = object->placed();
    poses.push_back(placed ? std::optional(placed->world_from_volume) : std::nullopt);
  }
  return poses;
}

std::size_t Registration::solve(std::size_t index) {
  ObjectRegistration& object = *objects_[index];
  const std::vector<Placed> others = others_of(index);
  object.update(views_, others, partner_of(index));
  object.solve();
  save_memory(object);
  learn_views_from(object);
  return others.size();
}

std::vector<Reason> Registration::doubts_of_shared_bone(std::size_t index) const {
  std::vector<Reason> doubts;
  const std::optional<Placed> inner = objects_[index]->placed();
  for (const auto& other : objects_) {
    const std::optional<Placed> outer = other->placed();
    if (other != objects_[index] && inner && outer && lies_within(*inner, *outer))
      doubts.push_back({ReasonCode::same_bone, fmt::format("It claims the same bone as '{}'.", other->outcome().name)});
  }
  return doubts;
}

Outcome Registration::finish() {
  follow();
  std::vector<std::size_t> order(objects_.size());
  std::iota(order.begin(), order.end(), 0);
  if (objects_.size() > 1) {
    for (const auto& object : objects_) {
      if (!object->plan().needs_sketch()) continue;
      object->update(views_, {});
      object->sketch();
      save_memory(*object);
      learn_views_from(*object);
    }
    // Of two objects on one bone, the worse fit should be the one to find it taken.
    std::ranges::stable_sort(
        order, {}, [&](std::size_t i) { return objects_[i]->placed() ? objects_[i]->outcome().evidence.match : 2; });
    std::stable_partition(order.begin(), order.end(), [&](std::size_t i) { return !is_tibia(i); });
  }
  std::vector<std::size_t> drawn_in(objects_.size());
  for (const std::size_t i : order) drawn_in[i] = solve(i);
  for (const std::size_t i : order) {
    const bool is_behind = partner_of(i) != nullptr && objects_[i]->is_behind(*partner_of(i));
    if ((others_of(i).size() > drawn_in[i] || is_behind) && !run_->must_stop()) solve(i);
  }

  Outcome outcome;
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    ObjectOutcome& found = outcome.objects.emplace_back(objects_[i]->outcome());
    std::ranges::copy(doubts_of_shared_bone(i), std::back_inserter(found.evidence.doubts));
    if (const int binning = models_[i]->options().binning; binning > 1)
      outcome.notes.push_back(binning_note(found.name, binning));
  }
  for (const View& view : views_) outcome.views.push_back(outcome_of(view));
  objects_.clear();
  xrays_.reset();
  return outcome;
}

}  // namespace rayfit
