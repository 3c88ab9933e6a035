#include "app/case_options.h"

#include "app/terminal.h"
#include "core/case/export_folder.h"
#include "core/io/limits.h"

namespace rayfit::app {

void CaseOptions::declare(Options& options) {
  options.add("case", file_, "A case file, a result file or an Autoscoper trial");
  options.add("--volume", volume_, "In place of a case: the CT");
  options.add("--mesh", mesh_, "In place of --volume, or beside it: an implant or a bone as STL, PLY or OBJ");
  options.add("--material", material_, "Of that mesh; metal unless it is given", names_of<Material>());
  options.add("--view", views_, "In place of a case: an X-ray; repeat for more");
  options.add("--series", series_, "Which series of the CT's folder");
  options.add("--folder", folder_,
              "In place of a case: a planning system's export, with the CT, plan, structures and RT Images");
  options.add("--fraction", fraction_, "Which of its sets of images, by its date or the beginning of its name");
  options.add("--camera", camera_, "How well every view's camera is known", names_of<CameraKind>());
  options.add("--distortion", distortion_, "Of every view: a distortion file, or auto to fit it");
  options.add("--pixel-spacing-mm", pixel_spacing_mm_, "Of every view, at the detector", 1e-4, 100);
  options.add("--points", points_, "Points in the CT to report and draw: a table, or 3D Slicer's markups");
  options.add("--segmentation", segmentation_,
              "The CT's labels, to draw: a label map, a DICOM Segmentation or a folder of masks");
  options.add("--screws", screws_, "Planned paths in the CT, whose screws are to be found and graded: as for --points");
  options.add("--find-screws", screws_to_find_, "How many screws to find that have no plan", 1, limits::kScrews);
  options.add("--screw-diameter-mm", screw_diameter_mm_, "Of those screws or wires, over their threads", 0.5, 20);
  options.add("--screw-length-mm", screw_length_mm_, "Of their shafts; fitted if it is left out", 1, limits::kScrewMm);
  options.add("--motion", motion_, "Whether the body may have deformed since the CT", names_of<ObjectMotion>());
  radiotherapy_.declare(options);
  options.add("--initial", initial_, "Initial poses: a result, .tfm, .tra, .jts, poses.csv or a 4x4 matrix");
  options.add("--frame", frame_, "Which frame of a sequence or multi-frame file, from 0", 0, limits::kFrames);
}

Case CaseOptions::from_flags() const {
  if (folder_.empty() && ((volume_.empty() && mesh_.empty()) || views_.empty()))
    throw InputError("give a case file, --folder, or --volume or --mesh and at least one --view (see --help)");
  Case input{.file = "the command line", .objects = {{.volume = volume_}}};
  if (!mesh_.empty()) {
    if (volume_.empty()) input.objects.clear();
    input.objects.push_back(
        {.volume = mesh_, .options = {.material = from_name<Material>(material_).value_or(Material::metal)}});
  }
  for (const Path& view : views_) input.views.push_back({.image = view});
  return input;
}

std::vector<ScrewEntry> CaseOptions::screws() const {
  std::vector<ScrewEntry> all;
  if (!screws_.empty())
    all.push_back({.diameter_mm = screw_diameter_mm_, .length_mm = screw_length_mm_, .plan = Source(screws_)});
  if (screws_to_find_)
    all.push_back({.diameter_mm = screw_diameter_mm_, .length_mm = screw_length_mm_, .count = *screws_to_find_});
  if (!all.empty() && !screw_diameter_mm_) throw InputError("screws need --screw-diameter-mm");
  if (all.empty() && (screw_diameter_mm_ || screw_length_mm_))
    throw InputError("a screw's size is for --screws or --find-screws");
  return all;
}

Case CaseOptions::read() const {
  if (!file_.empty() && (!volume_.empty() || !mesh_.empty() || !views_.empty() || !folder_.empty()))
    throw InputError(
        fmt::format("give a case file, or else --folder, --volume and --view, not both. {} was taken for a case; each "
                    "X-ray needs a --view of its own",
                    file_.string()));
  if (is_directory(file_))
    refuse(file_, "expected a case file, but this is a folder; for a planning system's export give --folder");
  if (extension_of(file_) == ".dcm")
    refuse(file_, "expected a case file; give an X-ray with --view and a CT with --volume");
  if (!material_.empty() && mesh_.empty()) throw InputError("--material is for --mesh");
  Case input = file_.empty() ? from_flags() : read_case(file_);
  radiotherapy_.apply(input);
  const bool initial_has_frames = extension_of(initial_) != ".json" && extension_of(initial_) != ".tfm";
  for (ObjectEntry& object : input.objects) {
    if (!initial_.empty()) object.set_initial_pose(PoseFile{initial_, initial_has_frames ? frame_.value_or(0) : 0});
    if (object.options.material && !volume_.empty()) continue;  // the rest are about the CT beside it
    if (!series_.empty()) object.options.series = series_;
    if (!segmentation_.empty()) object.segmentation = Source(segmentation_);
    if (!points_.empty()) object.points = Source(points_);
    if (!screws().empty() && (object.options.material != Material::metal || input.objects.size() == 1))
      object.screws = screws();
    object.motion = from_name<ObjectMotion>(motion_).value_or(object.motion);
  }
  if (!folder_.empty()) {
    for (const std::string& choice : ExportFolder(folder_).complete(input, fraction_)) say(choice);
  } else if (!fraction_.empty()) {
    throw InputError("--fraction is for --folder");
  }
  for (ViewEntry& view : input.views) {
    if (frame_) view.frame = frame_;
    if (!camera_.empty()) view.camera_kind = from_name<CameraKind>(camera_);
    if (camera_ == name_of(CameraKind::unknown)) view.camera = HeaderCamera{};
    if (pixel_spacing_mm_) view.pixel_spacing_mm = Vec2::Constant(*pixel_spacing_mm_);
    if (distortion_.empty()) continue;
    view.fits_distortion = distortion_ == "auto";
    view.distortion = view.fits_distortion ? std::nullopt : std::optional<Source>(distortion_);
  }
  validate(input);
  return input;
}

void CaseOptions::warn_if_truth_is_of_another_frame(const Case& input) const {
  const auto has_truth = [](const ObjectEntry& object) { return object.truth.has_value(); };
  if (frame_ > 0 && std::ranges::any_of(input.objects, has_truth))
    warn({fmt::format(R"(The case's "truth" does not follow --frame, so errors are right only if it is frame {}'s.)",
                      *frame_)});
}

}  // namespace rayfit::app
