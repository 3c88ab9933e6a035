#include <cmath>
#include <set>

#include "core/base/overloaded.h"
#include "core/case/case.h"
#include "core/io/limits.h"

namespace rayfit {
namespace {

void require(bool holds, const std::string& place, const Diagnostic& fault) {
  if (!holds) throw Refusal(fault.at(place));
}

template <class Numbers>
void require_positive(const Numbers& numbers, const std::string& place) {
  require(numbers.allFinite() && numbers.minCoeff() > 0, place,
          fmt::format("expected numbers above 0, not [{}]",
                      fmt::join(numbers.data(), numbers.data() + numbers.size(), ", ")));
}

void require_length(std::optional<double> length, const std::string& place) {
  if (length)
    require(std::isfinite(*length) && *length > 0, place, fmt::format("expected a number above 0, not {}", *length));
}

void require_within(int number, int least, int most, const std::string& place) {
  require(number >= least && number <= most, place,
          fmt::format("expected a whole number from {} to {}, not {}", least, most, number));
}

void require_rigid(const Mat4& matrix, const std::string& place) {
  at_place(place, [&] { checked_rigid(matrix); });
}

void check_pose(const PoseEntry& pose, const std::string& place) {
  const auto* file = std::get_if<PoseFile>(&pose);
  if (file == nullptr) return require_rigid(std::get<Mat4>(pose), place + ".world_from_volume");
  require_within(file->frame, 0, limits::kFrames, place + ".frame");
  if (const int* index = std::get_if<int>(&file->object))
    require_within(*index, 0, limits::kObjects, place + ".object");
}

void check_screw(const ScrewEntry& screw, std::size_t views, const std::string& place) {
  require(screw.mesh.has_value() != screw.diameter_mm.has_value(), place, R"(give a "diameter_mm" or a "mesh")");
  require(screw.mesh.has_value() == screw.axis.has_value(), place, R"(a "mesh" and its "axis" go together)");
  require(!screw.mesh || !screw.length_mm, place, "a mesh has its own length");
  const double diameter = screw.diameter_mm.value_or(0.5);
  require(diameter >= 0.5 && diameter <= 20, place + ".diameter_mm",
          fmt::format("expected from 0.5 to 20 mm, not {}", diameter));
  if (const std::optional<double> length = screw.axis ? screw.axis->length() : screw.length_mm)
    require(*length >= 2 * diameter && *length <= limits::kScrewMm, place + (screw.axis ? ".axis" : ".length_mm"),
            fmt::format("expected a length from {} to {} mm, not {}", 2 * diameter, limits::kScrewMm, *length));
  for (const auto& [view, ends] : screw.clicks) {
    require(view >= 0 && view < static_cast<int>(views), place + ".clicks", "there are more of them than views");
    require(ends[0].allFinite() && ends[1].allFinite(), place + ".clicks", "expected finite pixels");
  }
  require_within(screw.count, 1, limits::kScrews, place + ".count");
  require(screw.count == 1 || (!screw.plan && screw.clicks.empty()), place + ".count",
          "it is for screws with no plan and no clicks");
}

void check_markers(const MarkersEntry& markers, const std::string& place) {
  const double diameter = markers.diameter_mm.value_or(1);
  require(diameter >= 0.05 && diameter <= 20, place + ".diameter_mm",
          fmt::format("expected from 0.05 to 20 mm, not {}", diameter));
  const double length = markers.length_mm.value_or(diameter);
  require(length >= diameter && length <= 15 * diameter, place + ".length_mm",
          fmt::format("expected from {} to {} mm, not {}", diameter, 15 * diameter, length));
}

void check_object(const ObjectEntry& object, std::size_t views, const std::string& place) {
  require(!object.volume.path().empty(), place, R"(the object has no "volume" or "mesh")");
  require(!object.segmentation || !object.options.material, place, "a mesh is one label, so it takes no segmentation");
  const bool is_plain = object.options == VolumeOptions{.material = object.options.material} && !object.label &&
                        !object.region && !object.threshold && object.motion == ObjectMotion::rigid;
  require(is_plain || !object.options.material, place,
          "a mesh is whole, rigid and in mm, so it takes no spacing, units, series, flip, label, region, threshold or "
          "motion");
  if (object.options.spacing_mm) require_positive(*object.options.spacing_mm, place + ".spacing_mm");
  if (object.label) {
    for (const int value : object.label->values)
      require(value >= 0, place + ".label.values", "a label cannot be negative");
  }
  require(!object.region || !object.region->isEmpty(), place + ".region", R"("min" must be below "max" on every axis)");
  require(!object.initial || !object.landmarks, place, R"(give "initial" or "landmarks", not both)");
  require(!object.landmarks || object.landmarks->views.size() == views, place + ".landmarks.views",
          "expected one entry for each view, null where it has no landmarks");
  require(object.screws.empty() || object.options.material != Material::metal, place + ".screws",
          "screws are in a bone, and this mesh is of metal");
  for (std::size_t i = 0; i < object.screws.size(); ++i)
    check_screw(object.screws[i], views, place + "." + place_of("screws", i));
  if (object.markers && !object.markers->are_left_out) {
    require(object.motion == ObjectMotion::rigid, place + ".markers", "markers are for a rigid object");
    check_markers(*object.markers, place + ".markers");
  }
  if (object.initial) check_pose(*object.initial, place + ".initial");
  if (object.truth) check_pose(*object.truth, place + ".truth");
  for (const auto& [frame, pose] : object.key_frames) {
    require_within(frame, 0, limits::kFrames, place + ".key_frames");
    check_pose(pose, fmt::format("{}.key_frames (frame {})", place, frame));
  }
}

void check_camera(const CameraEntry& camera, const std::string& view_place) {
  const std::string place = view_place + ".calibration";
  std::visit(Overloaded{[&](const ProjectionMatrix& matrix) {
                          at_place(view_place + ".projection", [&] { return Camera(matrix.pixel_from_world, 1, 1); });
                        },
                        [&](const CalibrationFile& file) {
                          require_within(file.index.value_or(0), 0, limits::kFrames, place + ".index");
                        },
                        [&](const NanodrrCamera& nanodrr) {
                          require_length(nanodrr.source_to_detector_mm, place + ".nanodrr.sdd");
                          require_length(nanodrr.pixel_spacing_mm.x(), place + ".nanodrr.delx");
                          require_length(nanodrr.pixel_spacing_mm.y(), place + ".nanodrr.dely");
                        },
                        [&](const CArmOverrides& arm) {
                          require_length(arm.source_to_detector_mm, place + ".source_to_detector_mm");
                          require_length(arm.source_to_isocentre_mm, place + ".source_to_isocentre_mm");
                        },
                        [&](const SlotOverrides& slot) {
                          require_length(slot.source_to_axis_mm, place + ".slot.source_to_axis_mm");
                        },
                        [](const auto&) {}},
             camera);
}

void check_view(const ViewEntry& view, const std::string& place) {
  require(!view.image || !view.frames, place, R"(give "image" or "frames", not both)");
  require(view.image || view.frames || view.size, place, "the view has no image, frames or size");
  if (const auto* list = view.frames ? std::get_if<std::vector<Source>>(&*view.frames) : nullptr)
    require(!list->empty() && std::ssize(*list) <= limits::kFrames, place + ".frames",
            fmt::format("expected from 1 to {} frames, not {}", limits::kFrames, list->size()));
  require_within(view.frame.value_or(0), 0, limits::kFrames, place + ".frame");
  require_within(view.frame_offset, 0, limits::kFrames, place + ".frame_offset");
  require(view.frames || view.frame_offset == 0, place, "only a sequence of frames can have an offset");
  if (view.size) {
    for (const int side : *view.size) require_within(side, 1, limits::kSide, place + ".size");
    require(voxel_count({(*view.size)[0], (*view.size)[1], 1}) <= limits::kPixels, place + ".size",
            fmt::format("the size exceeds the limit of {} pixels", limits::kPixels));
  }
  check_camera(view.camera, place);
  require(view.camera_kind != CameraKind::unknown || std::holds_alternative<HeaderCamera>(view.camera),
          place + ".camera", {Code::camera_contradicts_unknown, "an unknown camera has no projection or calibration"});
  require(!view.fits_distortion || !view.distortion, place + ".distortion", R"(give "auto" or a file, not both)");
  if (view.pixel_spacing_mm) require_positive(*view.pixel_spacing_mm, place + ".pixel_spacing_mm");
  if (const std::optional<DepthRange>& depth = view.depth) {
    require_positive(Vec2(depth->nearest, depth->farthest), place + ".source_to_object_mm");
    require(depth->nearest <= depth->farthest && depth->farthest <= 100 * depth->nearest,
            place + ".source_to_object_mm",
            "expected the nearest distance and then the farthest, at most 100 times that");
  }
}

void check_radiotherapy(const RadiotherapyEntry& entry, std::size_t objects) {
  require(entry.structures || (entry.match.empty() && entry.contours.empty()), "radiotherapy",
          {Code::no_structure_set, "a structure is named, but there is no structure set"});
  require(entry.match.empty() || objects == 1, "radiotherapy.match",
          "a match on a structure needs a case of one object");
  require(entry.margin_mm >= 0 && entry.margin_mm <= 200, "radiotherapy.margin_mm", "expected from 0 to 200");
  require(entry.couch_axes == 3 || entry.couch_axes == 4 || entry.couch_axes == 6, "radiotherapy.couch_axes",
          "expected 3, 4 or 6");
  require_length(entry.tolerance_mm, "radiotherapy.tolerance_mm");
  require_length(entry.tolerance_degrees, "radiotherapy.tolerance_degrees");
  require(entry.expected.value_or(Vec6::Zero()).allFinite(), "radiotherapy.expected", "expected finite numbers");
}

void check_anatomy(const AnatomyEntry& entry, bool has_preset, const std::string& place) {
  if (const auto* matrix = std::get_if<Mat4>(&entry)) require_rigid(*matrix, place);
  if (const auto* own = std::get_if<OwnAxes>(&entry))
    require_rigid(at_place(place, [&] { return frame_from_axes(*own); }), place);
  if (const auto* neutral = std::get_if<NeutralFrame>(&entry))
    require_within(neutral->frame, 0, limits::kFrames, place + ".neutral_frame");
  const auto* landmarks = std::get_if<AnatomicalLandmarks>(&entry);
  if (landmarks == nullptr) return;
  for (const DerivedLandmark& one : landmarks->derived)
    require(!one.name.empty() && !one.of.empty(), place + ".derived", "each needs a name, and landmarks to be made of");
  const std::string& axes = landmarks->axes;
  if (has_preset && (landmarks->origin + landmarks->along + landmarks->towards + axes).empty()) return;
  require(axes.size() == 2 && axes[0] != axes[1] && axes.find_first_not_of("xyz") == std::string::npos, place + ".axes",
          R"(expected two different axes, such as "yz")");
  require(!landmarks->origin.empty() && !landmarks->along.empty() && !landmarks->towards.empty(), place,
          "expected the landmarks origin, along and towards");
}

void check_joint(const JointEntry& joint, const std::string& place) {
  check_anatomy(joint.parent_volume_from_anatomy, joint.preset.has_value(), place + ".parent_volume_from_anatomy");
  check_anatomy(joint.child_volume_from_anatomy, joint.preset.has_value(), place + ".child_volume_from_anatomy");
  require(!std::holds_alternative<NeutralFrame>(joint.parent_volume_from_anatomy),
          place + ".parent_volume_from_anatomy", "only the child's frame can come from a neutral frame");
  for (const DistanceEntry& distance : joint.distances)
    require(!distance.name.empty() && std::ranges::count(joint.distances, distance.name, &DistanceEntry::name) == 1,
            place + ".distances", "each needs a name of its own");
  require(!joint.negative_elevation || joint.order >= AxisOrder::xyx, place + ".negative_elevation",
          "only an order whose first axis comes again, such as yxy, has an elevation");
  require(joint.signs.cwiseAbs() == Vec3::Ones(), place + ".signs", "expected 1 or -1 for each angle");
  for (const std::string& name : joint.coordinates.value_or(std::array<std::string, 6>{}))
    require(name.find_first_of(" \t\r\n") == std::string::npos, place + ".coordinates",
            "a name cannot hold white space");
}

void check_trial(const TrialEntry& trial) {
  require_length(trial.frame_rate_hz, "trial.frame_rate_hz");
  require_within(trial.first, 0, limits::kFrames, "trial.first");
  require_within(trial.last.value_or(trial.first), trial.first, limits::kFrames, "trial.last");
}

/// Refuses what a fit of cameras or of a deformation would silently overrule.
void check_what_is_fitted(const Case& input) {
  const Settings& settings = input.settings;
  const bool is_free = settings.leaves_pose_free();
  const auto is_exact = [](const ViewEntry& view) {
    return view.camera_kind.value_or(CameraKind::exact) == CameraKind::exact;
  };
  for (std::size_t i = 0; i < input.views.size(); ++i) {
    const ViewEntry& view = input.views[i];
    if (is_exact(view) && !view.fits_distortion) continue;
    const std::string place = place_of("views", i);
    require(!input.is_sequence() || (view.camera_kind != CameraKind::unknown && !view.fits_distortion), place,
            {Code::camera_not_exact, "a track needs a known distortion, and a camera that is at least nominal"});
    require(is_free, place, "bounds and locked axes need exact cameras and a known distortion");
    require(!settings.refine_cameras || std::none_of(input.views.begin() + 1, input.views.end(), is_exact), place,
            {Code::cameras_refined_twice, "the cameras cannot be refined beside a fitted camera or distortion"});
    require(!input.radiotherapy, place, "a couch correction needs exact cameras and a known distortion");
    require(view.camera_kind != CameraKind::unknown || !settings.needs_start(), place,
            "an unknown camera gives no initial pose to search near; leave the search at auto");
  }
  for (std::size_t i = 0; i < input.objects.size(); ++i) {
    if (input.objects[i].motion != ObjectMotion::bending) continue;
    require(is_free, place_of("objects", i), "a deformable body can have no bounds or locked axes");
    require(!input.radiotherapy, place_of("objects", i),
            {Code::deformable_treatment, "a couch cannot undo a deformation"});
  }
}

template <class Entry>
void check_list(const std::vector<Entry>& entries, int most, const char* list) {
  require(!entries.empty() && std::ssize(entries) <= most, list,
          fmt::format("expected from 1 to {} of them, not {}", most, entries.size()));
  std::set<std::string> names;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    require(entries[i].name.empty() || names.insert(entries[i].name).second, place_of(list, i) + ".name",
            "a name must not stand twice");
  }
}

}  // namespace

void validate(const Case& input) {
  naming(input.file, [&] {
    check_list(input.objects, limits::kObjects, "objects");
    check_list(input.views, limits::kViews, "views");
    for (std::size_t i = 0; i < input.objects.size(); ++i)
      check_object(input.objects[i], input.views.size(), place_of("objects", i));
    for (std::size_t i = 0; i < input.views.size(); ++i) check_view(input.views[i], place_of("views", i));
    for (std::size_t i = 0; i < input.joints.size(); ++i) check_joint(input.joints[i], place_of("joints", i));
    check_trial(input.trial);
    check_what_is_fitted(input);
    if (input.radiotherapy) check_radiotherapy(*input.radiotherapy, input.objects.size());
    input.settings.validate();
  });
}

}  // namespace rayfit
