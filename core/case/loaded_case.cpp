#include "core/case/loaded_case.h"

#include <algorithm>
#include <future>

#include "core/base/parallel.h"
#include "core/case/cross_checks.h"
#include "core/case/fitted_cameras.h"
#include "core/case/landmark_pose.h"
#include "core/case/markers.h"
#include "core/case/poses.h"
#include "core/case/screws.h"
#include "core/image/interpolation.h"
#include "core/io/dicom/tags.h"
#include "core/registration/piecewise.h"

namespace rayfit {
namespace {

std::vector<LoadedView> read_views(std::span<const std::shared_ptr<const ViewReader>> readers,
                                   std::optional<int> frame) {
  // Each keeps its own refusal, so that the first view's is given whichever thread is quicker.
  std::vector<std::promise<LoadedView>> read(readers.size());
  parallel_for(static_cast<int>(readers.size()), 1, [&](int i) {
    try {
      read[i].set_value(frame ? readers[i]->read(*frame) : readers[i]->read());
    } catch (const std::exception&) {
      read[i].set_exception(std::current_exception());
    }
  });
  std::vector<LoadedView> views;
  views.reserve(read.size());
  for (std::promise<LoadedView>& view : read) views.push_back(view.get_future().get());
  return views;
}

/// The world that the views' formats fix, if any does.
World shared_world(const std::vector<LoadedView>& views) {
  World shared = World::own;
  for (const LoadedView& view : views) {
    const World own = view.calibration.world;
    if (own != World::own && shared != World::own && own != shared) {
      throw InputError(
          "the views' cameras are in worlds that cannot agree: a C-arm's is the patient, an RT Image's or RTK's is "
          "the room, and a scout's is its CT's frame");
    }
    if (own != World::own) shared = own;
  }
  return shared;
}

/// The Frame of Reference of the scouts among the views; empty if they name none.
std::string frame_of_scouts(const std::vector<LoadedView>& views) {
  std::string shared;
  for (const LoadedView& view : views) {
    const std::string own =
        view.calibration.world == World::scanner ? view.file->dicom()->text(tag::kFrameOfReference) : "";
    if (!own.empty() && !shared.empty() && own != shared)
      refuse(view.file->path(), "its {} is not the other scout's, so the patient has no one pose in them",
             tag::kFrameOfReference.label());
    if (!own.empty()) shared = own;
  }
  return shared;
}

/// Turns each camera to face the object: at its initial pose, else where the views cross, else as its format has it.
void settle_sides(std::vector<LoadedView>& views, const std::optional<Vec3>& initial_centre, Warnings& warnings) {
  std::vector<Camera> cameras;
  cameras.reserve(views.size());
  for (const LoadedView& view : views) {
    if (view.view.camera_kind != CameraKind::unknown) cameras.push_back(view.view.camera);
  }
  const std::optional<Vec3> crossing = where_views_cross(cameras);
  const std::optional<Vec3> place = initial_centre ? initial_centre : crossing;
  for (LoadedView& loaded : views) {
    View& view = loaded.view;
    if (view.camera_kind == CameraKind::unknown || view.slot) continue;
    if (!place) {
      if (!loaded.calibration.side_is_known) {
        warnings.push_back(fmt::format(
            "Nothing says on which side of the source the beam of '{}' is, so w > 0 is assumed.", view.name));
      }
      continue;
    }
    const bool reverses = view.camera.depth(*place) < 0;
    if (reverses) view.camera = view.camera.reversed();
    if ((reverses && loaded.calibration.side_is_known) || (crossing && view.camera.depth(*crossing) < 0)) {
      warnings.push_back(fmt::format(
          "The volume seems to be behind the source of '{}'. The beam is taken to run towards it, which shows a "
          "mirrored patient if the initial pose or the calibration is wrong.",
          view.name));
    }
    loaded.calibration.camera = view.camera;
  }
}

void add_points(const PointsEntry<Vec3>& entry, const std::string& place, const ObjectVolume& volume, Object& object,
                Findings& findings) {
  object.points = at_place(place, [&] { return read_points(entry, findings.warnings); });
  for (const auto& [label, point] : object.points) {
    if (!lies_in(volume.grid, point))
      findings.warn(fmt::format("The point '{}' lies outside the volume of '{}'. Are its coordinates LPS, in mm?",
                                label, object.name));
  }
}

/// The object with the poses that the case states for it.
void add_object(const Case& input, const std::string& name, const ObjectVolume& volume, PoseReader& poses,
                LoadedCase& loaded) {
  const int index = static_cast<int>(loaded.objects.size());
  const ObjectEntry& entry = input.objects[index];
  const auto pose_of = [&](const PoseEntry& pose) { return poses.read(pose, index, volume); };
  Object& object = loaded.scene.objects.emplace_back(Object{name, volume.volume, std::nullopt});
  ObjectDetails& details = loaded.objects.emplace_back(ObjectDetails{.source = volume});
  if (entry.initial) {
    object.initial_pose = pose_of(*entry.initial);
    details.initial_origin = "the case";
    details.initial_is_stated = true;
  }
  object.is_deformable = entry.motion == ObjectMotion::bending;
  object.whole = volume.whole;
  object.is_labelled = entry.label.has_value();
  details.has_patient_frame = volume.volume->units == Units::hu && entry.volume.array() == nullptr &&
                              !entry.options.spacing_mm && entry.options.flip == std::array<bool, 3>{};
  const std::string numbering = "the labels' names stand for the numbers of TotalSegmentator 2's task \"total\"";
  if (entry.label && entry.label->has_names && std::ranges::count(loaded.assumptions, numbering) == 0)
    loaded.assumptions.push_back(numbering);
  if (entry.points) add_points(*entry.points, place_of("objects", index) + ".points", volume, object, loaded);
  if (entry.truth) details.truth = pose_of(*entry.truth);
  for (const auto& [frame, pose] : entry.key_frames) details.key_frames[frame] = pose_of(pose);
  if (const auto key = details.key_frames.find(input.views[0].frame.value_or(-1));
      key != details.key_frames.end() && !object.initial_pose) {
    object.initial_pose = key->second;
    details.initial_origin = "the frame's key";
  }
  for (const Diagnostic& warning : volume.warnings) loaded.warn(warning);
  if (!volume.set_up.files.empty())
    loaded.patients.emplace_back(fmt::format("the CT of '{}'", name), volume.set_up.patient);
  if (entry.label && volume.patient_of_labels)
    loaded.patients.emplace_back(entry.label->file.path().filename().string(), *volume.patient_of_labels);
  if (entry.segmentation && volume.patient_of_segmentation)
    loaded.patients.emplace_back(entry.segmentation->path().filename().string(), *volume.patient_of_segmentation);
}

/// Each view's, with those that several share said once.
void add_findings_of_cameras(const std::vector<LoadedView>& views, Findings& findings) {
  std::map<std::string, std::vector<std::string>> views_by_assumption;
  for (const LoadedView& view : views) {
    for (const std::string& origin : view.calibration.origins) {
      if (origin.starts_with(kAssumed)) views_by_assumption[origin.substr(kAssumed.size())].push_back(view.view.name);
    }
    for (const Diagnostic& warning : view.calibration.warnings)
      findings.warn(warning.led_by(fmt::format("In '{}', ", view.view.name)));
    for (const std::string& conflict : view.calibration.conflicts)
      findings.doubt(fmt::format("In '{}', {}", view.view.name, conflict));
  }
  for (const auto& [assumption, names] : views_by_assumption)
    findings.assumptions.push_back(fmt::format("{} ({})", assumption, fmt::join(names, ", ")));
}

std::optional<Vec3> stated_place(const LoadedCase& loaded) {
  for (std::size_t i = 0; i < loaded.objects.size(); ++i) {
    const Object& object = loaded.scene.objects[i];
    if (object.initial_pose) return *object.initial_pose * object.volume->centre();
    if (const auto& keys = loaded.objects[i].key_frames; !keys.empty())
      return keys.begin()->second * object.volume->centre();
  }
  return std::nullopt;
}

/// A CT lies in its own scouts' frame as it is.
void start_as_scanned(const std::string& frame, LoadedCase& loaded) {
  for (std::size_t i = 0; i < loaded.objects.size() && !frame.empty(); ++i) {
    std::optional<Rigid>& initial = loaded.scene.objects[i].initial_pose;
    if (initial || loaded.objects[i].source.set_up.frame_of_reference != frame) continue;
    initial = Rigid::Identity();
    loaded.objects[i].initial_origin = "the Frame of Reference that it shares with the scouts";
  }
}

bool is_treatment(const Case& input, World world) { return input.radiotherapy || world == World::room; }

Treatment add_treatment(const Case& input, const std::vector<LoadedView>& views, LoadedCase& loaded,
                        Findings& findings) {
  const Treatment treatment =
      read_treatment(input.radiotherapy.value_or(RadiotherapyEntry{}), loaded.objects[0].source, views, findings);
  loaded.record = treatment.record;
  loaded.plan.reset();
  if (std::ranges::any_of(loaded.scene.objects, &Object::is_deformable) ||
      !std::ranges::all_of(views, &View::is_calibrated, &LoadedView::view)) {
    findings.warn("There is no couch correction: it needs exact cameras and a rigid body.");
  } else if (treatment.assumption.empty()) {
    loaded.plan = treatment.set_up;
  } else {
    findings.warn(treatment.assumption.led_by("There is no couch correction: "));
  }
  for (Object& object : loaded.scene.objects)
    object.planned = loaded.plan ? std::optional(loaded.plan->room_from_volume()) : std::nullopt;
  return treatment;
}

/// The initial pose that a header's world gives, for objects that have no other.
void add_default_initial_poses(const Case& input, const std::vector<LoadedView>& views, LoadedCase& loaded) {
  const std::optional<RadiotherapyEntry>& radiotherapy = input.radiotherapy;
  const World world = shared_world(views);
  if (radiotherapy && world == World::patient)
    throw Refusal(Diagnostic("it needs cameras in the treatment room, not a C-arm's").at("radiotherapy"));
  if (radiotherapy && std::ranges::any_of(views, [](const LoadedView& view) { return view.view.slot.has_value(); }))
    throw Refusal(Diagnostic("it needs cameras in the treatment room, not a slot scanner's").at("radiotherapy"));
  if (world == World::scanner) return start_as_scanned(frame_of_scouts(views), loaded);
  std::optional<Treatment> treatment;
  if (is_treatment(input, world)) treatment = add_treatment(input, views, loaded, loaded);
  for (std::size_t i = 0; i < loaded.objects.size(); ++i) {
    std::optional<Rigid>& initial = loaded.scene.objects[i].initial_pose;
    if (initial || (!treatment && world == World::own)) continue;
    initial = treatment ? treatment->set_up.room_from_volume()
                        : Rigid(Eigen::Translation3d(-loaded.objects[i].source.centre));
    loaded.objects[i].initial_origin = loaded.plan ? "the plan" : "the volume's centre at the isocentre";
  }
}

void compare_frames(const Case& input, std::span<const std::shared_ptr<const ViewReader>> readers, bool is_whole_trial,
                    Findings& findings) {
  const bool has_offset = std::ranges::any_of(input.views, &ViewEntry::frame_offset);
  compare_frame_numbers(readers, has_offset, findings);
  // Views that pick different frames have been paired by the user.
  const std::optional<int> picked = is_whole_trial ? std::nullopt : input.views[0].frame;
  const auto picks_it = [&](const ViewEntry& view) { return view.frames && view.frame == picked; };
  if (is_whole_trial || (picked && std::ranges::all_of(input.views, picks_it)))
    compare_frame_times(readers, input.trial.frame_rate_hz.has_value(), has_offset, picked, findings);
}

LoadedCase load_unnamed(const Case& input, VolumeCache& cache, std::optional<int> frame) {
  const std::vector<ObjectEntry>& entries = input.objects;
  std::vector<std::shared_ptr<const ViewReader>> readers;
  std::future<std::vector<LoadedView>> reading =
      std::async(std::launch::async, [&] { return read_views(readers = open_views(input), frame); });
  const std::vector<ObjectVolume> volumes = cache.read(entries);
  std::vector<LoadedView> views = reading.get();

  LoadedCase loaded;
  if (frame) loaded.readers = readers;
  const std::vector<std::string> names = input.object_names();
  Warnings of_poses;
  PoseReader poses(names, of_poses);
  for (std::size_t i = 0; i < entries.size(); ++i) add_object(input, names[i], volumes[i], poses, loaded);
  for (const Diagnostic& warning : of_poses) loaded.warn(warning);
  if (share_out_points(loaded.scene.objects))
    loaded.assumptions.emplace_back("each point or path moves with the piece that is nearest to it");
  take_fitted_cameras(input, views, loaded);
  add_findings_of_cameras(views, loaded);
  follow_couch(views, loaded);
  compare_scout_axes(views, loaded);
  compare_tables(views, input.settings.refine_cameras, loaded);
  for (std::size_t i = 0; i < views.size(); ++i)
    frame ? follow_table(views[i], *readers[i], loaded) : check_table_at_frame(views[i], loaded);
  check_headers(views, loaded);
  compare_frames(input, readers, frame.has_value(), loaded);
  settle_sides(views, stated_place(loaded), loaded.warnings);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::optional<LandmarksEntry>& landmarks = entries[i].landmarks;
    if (!landmarks) continue;
    const LandmarkPose fit = at_place(place_of("objects", i) + ".landmarks",
                                      [&] { return pose_from_landmarks(*landmarks, views, loaded.warnings); });
    loaded.scene.objects[i].initial_pose = fit.world_from_volume;
    loaded.objects[i].initial_origin = fmt::format("landmarks, which miss their rays by {:.1f} mm", fit.residual_mm);
    if (fit.residual_mm > 10)
      loaded.warnings.push_back(
          fmt::format("The landmarks of '{}' fit badly ({:.0f} mm): are some exchanged?", names[i], fit.residual_mm));
  }
  add_default_initial_poses(input, views, loaded);
  for (LoadedView& view : views) {
    loaded.scene.views.push_back(std::move(view.view));
    loaded.calibrations.push_back(std::move(view.calibration));
  }
  const bool is_match_on_markers = add_markers(input, loaded);
  if (std::optional<RadiotherapyEntry> radiotherapy = input.radiotherapy) {
    if (is_match_on_markers) radiotherapy->match.clear();
    loaded.structures = read_structures(*radiotherapy, volumes[0], loaded);
    if (!radiotherapy->match.empty() && !loaded.scene.objects[0].markers.give_pose()) {
      if (frame) throw Refusal(Diagnostic("a track cannot match on a structure").at("radiotherapy.match"));
      match_on(loaded.structures[0], radiotherapy->margin_mm, loaded.scene);
    }
  }
  if (!frame) {
    add_screws(input, loaded.scene, loaded);
  } else if (std::ranges::any_of(entries, [](const ObjectEntry& entry) { return !entry.screws.empty(); })) {
    loaded.warn("Screws are found in one frame that is picked, and not in a sequence.");
  }
  check_lengths(loaded.scene, loaded);
  loaded.other_patients = compare_patients(loaded);
  std::ranges::copy_if(loaded.warnings, std::back_inserter(loaded.other_patients),
                       [](const Diagnostic& warning) { return warning.code == Code::other_patient; });
  for (Object& object : loaded.scene.objects) object.doubts = loaded.doubts;
  loaded.heed(input.settings);
  return loaded;
}

}  // namespace

void LoadedCase::heed(const Settings& settings) {
  const std::string vouched = "all files are of one patient, as the settings say, though their IDs differ";
  if (other_patients.empty()) return;
  const auto restate = [&](std::vector<Reason>& reasons) {
    const Reason doubt{ReasonCode::inputs_conflict, other_patients[0].text()};
    std::erase_if(reasons, [&](const Reason& reason) { return reason.text == doubt.text; });
    if (!settings.same_patient) reasons.push_back(doubt);
  };
  restate(doubts);
  for (Object& object : scene.objects) restate(object.doubts);
  std::erase_if(warnings, [](const Diagnostic& warning) { return warning.code == Code::other_patient; });
  std::erase(assumptions, vouched);
  if (settings.same_patient) return assumptions.push_back(vouched);
  warnings.insert(warnings.end(), other_patients.begin(), other_patients.end());
}

std::vector<std::shared_ptr<const ViewReader>> open_views(const Case& input) {
  const std::vector<std::string> names = input.view_names();
  std::vector<std::shared_ptr<const ViewReader>> readers;
  for (std::size_t i = 0; i < names.size(); ++i)
    readers.push_back(std::make_shared<ViewReader>(input.views[i], i, names[i]));
  return readers;
}

std::optional<LoadedCase> check_frame(std::vector<LoadedView>& views, const Case& input, const LoadedCase& loaded,
                                      const std::optional<Rigid>& pose, Findings& findings) {
  const Settings& settings = input.settings;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (views[i].calibration.world != loaded.calibrations[i].world)
      throw InputError(fmt::format("the camera of '{}' is in another world than the case's", views[i].view.name));
  }
  findings.patients.insert(findings.patients.begin(), loaded.patients.begin(), loaded.patients.end());
  add_findings_of_cameras(views, findings);
  follow_couch(views, findings);
  compare_tables(views, settings.refine_cameras, findings);
  check_headers(views, findings);
  settle_sides(views, pose ? std::optional(*pose * loaded.scene.objects[0].volume->centre()) : stated_place(loaded),
               findings.warnings);
  for (const Diagnostic& conflict :
       settings.same_patient || !loaded.other_patients.empty() ? Warnings() : compare_patients(findings))
    findings.doubt(conflict);
  const auto has_header = [](const LoadedView& view) { return view.file && view.file->dicom() != nullptr; };
  if (!is_treatment(input, shared_world(views)) || std::ranges::none_of(views, has_header)) return std::nullopt;
  LoadedCase own = loaded;
  add_treatment(input, views, own, findings);
  return own;
}

LoadedCase load_case(const Case& input, VolumeCache& volumes, std::optional<int> frame) {
  validate(input);
  LoadedCase loaded = naming(input.file, [&] { return load_unnamed(input, volumes, frame); });
  add_joints(input, loaded);
  return loaded;
}

LoadedCase load_case(const Case& input, std::optional<int> frame) {
  VolumeCache volumes;
  return load_case(input, volumes, frame);
}

}  // namespace rayfit
