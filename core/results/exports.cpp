#include "core/results/exports.h"

#include "core/image/deformed_volume.h"
#include "core/io/dicom/spatial_registration.h"
#include "core/io/dicom/tags.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/jointtrack.h"
#include "core/io/formats/pdf.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/pixels/format.h"
#include "core/io/pixels/writers.h"
#include "core/results/anonymous.h"
#include "core/results/report.h"
#include "core/results/slicer_scene.h"
#include "core/results/xray_labels.h"

namespace rayfit {
namespace {

/// NAME.INFIX.EXTENSION.
Path with_infix(const Path& file, const std::string& infix) {
  std::string name = file.string();
  return name.insert(name.size() - extension_of(file).size(), '.' + infix);
}

Path object_file(const Path& file, std::size_t object, std::size_t objects) {
  return objects == 1 ? file : with_infix(file, std::to_string(object));
}

Path view_file(const Path& folder, std::size_t view, std::string_view ending) {
  return folder / fmt::format("view{}-{}", view, ending);
}

Path metric_file(const Path& folder, std::size_t object, std::size_t view, const char* what) {
  return folder / fmt::format("object{}-view{}-{}.mha", object, view, what);
}

bool holds_one_pose(const Path& file) {
  return extension_of(file) == ".tfm" || extension_of(file) == ".dcm" || extension_of(file) == ".jts";
}

/// With a plan, the source frame is the room in the patient's axes, in which the planned set-up would be no motion but
/// for the images' own origin.
SpatialRegistration registration_of(const Result& result, std::size_t object) {
  const LoadedCase& loaded = result.loaded;
  const ObjectOutcome found = result.outcome.objects[object].as_pose_alone();
  SpatialRegistration registration{loaded.objects[object].source.set_up.files,
                                   {},
                                   "",
                                   found.world_from_volume.inverse(),
                                   found.verdict == Verdict::trusted,
                                   found.has(ReasonCode::by_hand)};
  for (const ViewEntry& view : result.input.views) {
    if (!view.image || view.image->array() != nullptr || pixel_format_of(view.image->path()) != PixelFormat::dicom)
      continue;
    if (std::ranges::count(registration.images, view.image->path()) == 0 &&
        !DicomFile(view.image->path()).text(tag::kSopInstance).empty())
      registration.images.push_back(view.image->path());
  }
  if (!loaded.plan) return registration;
  TreatmentSetUp of_images = *loaded.plan;
  if (const std::optional<Vec3>& own = loaded.record.isocentre_in_image_frame) {
    of_images.isocentre = *own;
    registration.source_frame = loaded.record.image_frame;
  }
  registration.ct_from_source = registration.ct_from_source * of_images.room_from_volume();
  return registration;
}

/// A pose that the user has accepted by hand needs no mark.
bool needs_mark(const ObjectOutcome& object) {
  return object.verdict != Verdict::trusted && !(object.reasons.size() == 1 && object.has(ReasonCode::by_hand));
}

/// The file of an earlier run may hold a better pose.
void leave_out(Outputs& outputs, const Path& file, const ObjectOutcome& object, Warnings& warnings) {
  outputs.keep_earlier(file);
  warnings.emplace_back(object.verdict == Verdict::failed ? Code::pose_not_exported : Code::doubt_left_out,
                        fmt::format("{} cannot say that a pose {}, so such poses are left out.", file.string(),
                                    object.verdict == Verdict::failed ? "failed" : "is doubtful"));
}

/// A table has room for any verdict, and a Spatial Registration for a doubt.
void write_poses(Outputs& outputs, const Path& file, const Result& result, bool with_doubtful, Warnings& warnings) {
  const std::string extension = extension_of(file);
  std::vector<ObjectOutcome> objects;
  std::ranges::transform(result.outcome.objects, std::back_inserter(objects), &ObjectOutcome::as_pose_alone);
  if (extension == ".csv") {
    std::string table = pose_table_header();
    for (const ObjectOutcome& object : objects)
      table += format_pose_row(result.input.views[0].frame.value_or(0), object);
    return outputs.write(file, table);
  }
  std::vector<std::optional<Rigid>> poses;
  for (const ObjectOutcome& object : objects) {
    const bool is_kept =
        object.verdict != Verdict::failed && (with_doubtful || extension == ".dcm" || !needs_mark(object));
    if (!is_kept)
      leave_out(outputs, extension == ".tra" ? file : object_file(file, poses.size(), objects.size()), object,
                warnings);
    poses.push_back(is_kept ? std::optional(object.world_from_volume) : std::nullopt);
  }
  if (extension == ".tra") return outputs.write(file, format_tra_line(to_autoscoper(result.loaded, poses)));
  if (extension == ".jts" && std::ranges::none_of(result.outcome.views, is_jointtrack_camera, &ViewOutcome::camera))
    warnings.emplace_back(
        fmt::format("{} has poses in the case's world, where JointTrack would not show them on these images: its "
                    "source is the origin, and its beam runs along -z.",
                    file.string()));
  for (std::size_t i = 0; i < poses.size(); ++i) {
    const Path own = object_file(file, i, poses.size());
    if (extension == ".jts") {
      outputs.write(own, jts_header() + format_jts_line(poses[i]));
    } else if (!poses[i]) {
      outputs.retire(own);
    } else if (extension == ".dcm") {
      write_spatial_registration(outputs, own, registration_of(result, i));
    } else {
      outputs.write(own, format_tfm(*poses[i]));
    }
  }
}

void write_field(Outputs& outputs, const Path& file, const Volume& volume, const Deformation& deformation) {
  const DisplacementField field = displacement_field(deformation, volume);
  const Vec3 origin = field.deformed_from_node.translation();
  write_meta_field(outputs, file, field.size, {origin.x(), origin.y(), origin.z()}, field.deformed_from_node(0, 0),
                   {field.displacements[0].data(), 3 * field.displacements.size()});
}

}  // namespace

std::vector<std::optional<Rigid>> to_autoscoper(const LoadedCase& loaded, std::vector<std::optional<Rigid>> poses) {
  for (std::size_t i = 0; i < poses.size(); ++i) {
    const std::optional<Rigid>& autoscoper_from_volume = loaded.objects[i].source.autoscoper_from_volume;
    if (!autoscoper_from_volume) {
      throw InputError(fmt::format(
          "cannot write .tra: the voxel axes of '{}' are sheared or left-handed, and Autoscoper has no frame for that",
          loaded.scene.objects[i].name));
    }
    if (poses[i]) poses[i] = *poses[i] * autoscoper_from_volume->inverse();
  }
  return poses;
}

std::vector<Path> Exports::files(const Case& input) const {
  const std::size_t objects = input.objects.size();
  std::vector<Path> all{result, report};
  std::erase(all, Path());
  for (std::size_t view = 0; view < input.views.size(); ++view) {
    for (const auto& [figure, word] : kFigures) {
      if (!overlay_folder.empty()) all.push_back(view_file(overlay_folder, view, fmt::format("{}.png", word)));
    }
    for (std::size_t i = 0; i < objects && !metric_folder.empty(); ++i) {
      all.insert(all.end(), {metric_file(metric_folder, i, view, "xray"), metric_file(metric_folder, i, view, "drr")});
    }
  }
  if (!label_folder.empty())
    std::ranges::copy(xray_label_files(label_folder, input.views.size()), std::back_inserter(all));
  if (!displacement_field.empty() && extension_of(displacement_field) != ".mha")
    refuse(displacement_field, "a displacement field is written as .mha");
  if (!deformed_volume.empty() && extension_of(deformed_volume) != ".nii.gz")
    refuse(deformed_volume, "a deformed volume is written as .nii.gz");
  for (const Path& file : {displacement_field, deformed_volume}) {
    if (!file.empty() && std::ranges::count(input.objects, ObjectMotion::bending, &ObjectEntry::motion) == 0)
      refuse(Code::not_deformable, file, "no object is deformable");
    for (std::size_t i = 0; i < objects && !file.empty(); ++i) all.push_back(object_file(file, i, objects));
  }
  for (const Path& file : poses) {
    const std::string extension = extension_of(file);
    if (!holds_one_pose(file) && extension != ".tra" && extension != ".csv" && extension != ".mrb")
      refuse(file, "poses can be exported as .tfm, .tra, .jts, .csv, .dcm or .mrb");
    for (std::size_t i = 0; i < (holds_one_pose(file) ? objects : 1); ++i)
      all.push_back(holds_one_pose(file) ? object_file(file, i, objects) : file);
  }
  return all;
}

void Exports::claim(const Case& input, const LoadedCase& loaded, Outputs& outputs) const {
  require_page_writer(report);
  const std::vector<Path> in_folders =
      Exports{.overlay_folder = overlay_folder, .metric_folder = metric_folder}.files(input);
  const std::vector<Path> of_labels = Exports{.label_folder = label_folder}.files(input);
  for (const Path& file : files(input)) {
    if (std::ranges::count(of_labels, file) == 0)
      outputs.claim(file, std::ranges::count(in_folders, file) > 0 ? file.parent_path() : Path());
  }
  if (!of_labels.empty()) outputs.claim_in(label_folder, of_labels);
  for (const Path& file : poses) {
    if (extension_of(file) == ".tra")
      naming(file, [&] { to_autoscoper(loaded, std::vector<std::optional<Rigid>>(loaded.objects.size())); });
    for (const ObjectDetails& object : loaded.objects) {
      if (extension_of(file) == ".dcm" && object.source.set_up.frame_of_reference.empty())
        refuse(file,
               "a Spatial Registration needs the CT as DICOM, with its Frame of Reference UID; give that, or export a "
               ".tfm");
    }
  }
}

Warnings Exports::write(const Result& whole, Engine& engine, Outputs& outputs) const {
  constexpr int kOverlayPixels = 1400;
  constexpr int kReportPixels = 800;
  if (!result.empty()) outputs.write(result, format_json(result_json(whole, result.parent_path())));
  std::optional<AnonymousResult> anonymous;
  const bool shows_names = !poses.empty() || !overlay_folder.empty() || !report.empty() || !label_folder.empty();
  const Result& found = shows_names && !identifies ? anonymous.emplace(whole).result() : whole;
  Warnings warnings;
  for (const Path& file : poses)
    extension_of(file) == ".mrb" ? write_slicer_scene(outputs, file, found)
                                 : write_poses(outputs, file, found, with_doubtful, warnings);
  for (std::size_t i = 0, objects = found.outcome.objects.size(); i < objects; ++i) {
    const Volume& volume = *found.loaded.scene.objects[i].volume;
    const ObjectOutcome& object = found.outcome.objects[i];
    for (const Path* given : {&displacement_field, &deformed_volume}) {
      if (given->empty()) continue;
      const Path file = object_file(*given, i, objects);
      if (object.verdict == Verdict::failed) {
        leave_out(outputs, file, object, warnings);
        outputs.retire(file);
      } else if (given == &displacement_field) {
        write_field(outputs, file, volume, object.deformation);
      } else {
        write_volume(outputs, file, rayfit::deformed_volume(volume, object.deformation));
      }
    }
  }
  if (!overlay_folder.empty()) {
    const std::vector<Overlays> overlays = draw_overlays(found, engine.device(), kOverlayPixels);
    for (std::size_t i = 0; i < overlays.size(); ++i) {
      for (const auto& [figure, word] : kFigures)
        outputs.write(view_file(overlay_folder, i, fmt::format("{}.png", word)),
                      encode_png((overlays[i].*figure).flattened()));
    }
  }
  if (!label_folder.empty())
    std::ranges::move(write_xray_labels(outputs, label_folder, found, engine.device()), std::back_inserter(warnings));
  if (!report.empty())
    write_page(outputs, report, format_report(found, draw_overlays(found, engine.device(), kReportPixels)));
  for (std::size_t i = 0; i < found.outcome.objects.size() && !metric_folder.empty(); ++i) {
    const std::vector<MetricImages> views =
        engine.metric_images(found.loaded.scene, found.input.settings, found.outcome, i);
    for (std::size_t view = 0; view < views.size(); ++view) {
      write_meta_image(outputs, metric_file(metric_folder, i, view, "xray"), views[view].xray);
      write_meta_image(outputs, metric_file(metric_folder, i, view, "drr"), views[view].drr);
    }
  }
  return warnings;
}

}  // namespace rayfit
