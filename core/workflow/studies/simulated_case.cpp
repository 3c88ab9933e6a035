#include "core/workflow/studies/simulated_case.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <future>

#include "core/case/case_file.h"
#include "core/case/landmark_pose.h"
#include "core/case/screws.h"
#include "core/case/upgrade.h"
#include "core/case/view_camera.h"
#include "core/geometry/rigs.h"
#include "core/image/filled_mesh.h"
#include "core/io/formats/mesh_file.h"
#include "core/io/formats/pose_table.h"
#include "core/io/limits.h"
#include "core/io/output.h"
#include "core/io/pixels/writers.h"
#include "core/io/volume_file.h"
#include "core/simulation/knee.h"
#include "core/simulation/phantom.h"

namespace rayfit {
namespace {

constexpr double kSourceToDetectorMm = 1100;
constexpr double kSourceToIsocentreMm = 750;
constexpr const char* kKnee = "knee";

/// One simulated object.
struct Subject {
  Object exposed;                         ///< what the X-rays see
  std::shared_ptr<const Volume> scanned;  ///< what the case's volume holds
  Path file;
  Shape shape;
  Vec3 offset = Vec3::Zero();
};

Subject phantom_subject(PhantomKind kind, int seed, const Path& folder) {
  const double voxel_mm = is_trunk(kind) ? 1.8 : 0.6;
  return {{name_of(kind), std::make_shared<Volume>(make_phantom({kind, seed, 0.7 * voxel_mm, false}))},
          std::make_shared<Volume>(make_phantom({kind, seed, voxel_mm, true})),
          folder / (name_of(kind) + ".nii.gz")};
}

Subject implant_subject(const std::string& name, Mesh mesh, const Path& folder) {
  auto volume = std::make_shared<Volume>(fill_mesh(mesh, Material::metal));
  volume->mesh = std::make_shared<Mesh>(std::move(mesh));
  return {{name, volume}, volume, folder / (name + ".ply")};
}

std::vector<Subject> subjects_of(const SimulationRecipe& recipe, const Path& folder, Warnings& warnings) {
  if (recipe.volumes.empty() == recipe.phantom.empty())
    throw InputError("a simulation needs either volumes or a phantom");
  std::vector<Subject> subjects;
  if (recipe.phantom == "two-bones") {
    subjects = {phantom_subject(PhantomKind::femur, recipe.seed, folder),
                phantom_subject(PhantomKind::tibia, recipe.seed, folder)};
    subjects[1].offset = {24, 66, 30};  // behind the femur in the first default view
  } else if (recipe.phantom == kKnee) {
    subjects = {implant_subject("femur", femoral_component(), folder), implant_subject("tibia", tibial_tray(), folder)};
    subjects[0].offset = tray_from_femur(0).translation();
  } else if (!recipe.phantom.empty()) {
    subjects = {phantom_subject(from_name<PhantomKind>(recipe.phantom).value(), recipe.seed, folder)};
  }
  for (const Path& file : recipe.volumes) {
    VolumeFile read = read_volume(file);
    std::ranges::copy(read.warnings, std::back_inserter(warnings));
    const auto volume = std::make_shared<const Volume>(std::move(read.volume));
    subjects.push_back({{fmt::format("object{}", subjects.size()), volume}, volume, file});
  }
  for (Subject& subject : subjects) {
    subject.shape = survey_volume(*subject.scanned, false).shape;
    if (subject.shape.points.empty()) refuse(subject.file, "the volume is empty");
  }
  return subjects;
}

std::vector<double> angles_of(const SimulationRecipe& recipe) {
  if (std::ssize(recipe.angles_degrees) > limits::kViews)
    throw InputError(fmt::format("give from 1 to {} angles", limits::kViews));
  if (recipe.scanner == SimulatedScanner::eos && !recipe.angles_degrees.empty())
    throw InputError("EOS has its own two angles");
  if (!recipe.angles_degrees.empty()) return recipe.angles_degrees;
  if (recipe.phantom == kKnee) return {62.0, 118.0};
  return recipe.scanner == SimulatedScanner::c_arm ? std::vector{-20.0, 60.0} : std::vector{0.0, 90.0};
}

/// A view without its image, whose field has the origin in its middle.
ViewEntry view_at(const SimulationRecipe& recipe, double degrees, double field_mm) {
  constexpr double kScoutSourceToAxisMm = 570;
  const Vec2 at_origin = Vec2::Constant(field_mm / recipe.pixels);
  const CArm arm{degrees, 0, kSourceToDetectorMm, kSourceToIsocentreMm,
                 at_origin * kSourceToDetectorMm / kSourceToIsocentreMm};
  ViewEntry view{.camera = ProjectionMatrix{arm.camera(recipe.pixels, recipe.pixels).projection()},
                 .pixel_spacing_mm = arm.pixel_spacing_mm,
                 .polarity = Polarity::transmission,
                 .log = true};
  if (recipe.scanner == SimulatedScanner::c_arm) return view;
  SlotOverrides slot{.first_pixel = (at_origin.x() - field_mm) / 2 * (arm.column_direction() + arm.row_direction()),
                     .towards_source = -arm.towards_detector()};
  if (recipe.scanner == SimulatedScanner::eos) {
    slot.scanner = degrees == 0 ? SlotScanner::eos_frontal : SlotScanner::eos_lateral;
  } else {
    slot = {{},
            slot.first_pixel,
            arm.column_direction(),
            arm.row_direction(),
            slot.towards_source,
            kScoutSourceToAxisMm,
            SlotSpacing::equal_steps};
  }
  view.camera = slot;
  view.pixel_spacing_mm = at_origin;
  return view;
}

/// Empty unless they are in one.
Path file_of_screws(const SimulationRecipe& recipe) {
  const Source* file = recipe.screws ? std::get_if<Source>(&*recipe.screws) : nullptr;
  return file != nullptr ? file->path() : Path();
}

class Simulation {
 public:
  Simulation(const SimulationRecipe& recipe, Path folder, Warnings& warnings)
      : recipe_(recipe),
        folder_(std::move(folder)),
        subjects_(subjects_of(recipe, folder_, warnings)),
        random_(recipe.seed) {
    if (recipe.screws)
      screws_ = naming(file_of_screws(recipe), [&] { return paths_among(read_points(*recipe.screws, warnings)); });
    Eigen::AlignedBox3d bones;
    for (const Subject& subject : subjects_) {
      for (const Vec3& point : subject.shape.points) bones.extend(point + subject.offset);
    }
    const double room_to_move = is_knee() ? 35 : recipe.motion.frames > 1 ? 12 * recipe.motion.step_mm : 0;
    const double field =
        recipe.field_mm > 0 ? recipe.field_mm : std::min(260.0, 1.3 * bones.sizes().maxCoeff() + room_to_move);
    for (const double angle : angles_of(recipe)) {
      views_.push_back(view_at(recipe, angle, field));
      cameras_.push_back(ViewCamera(views_.back()).calibration(nullptr, {recipe.pixels, recipe.pixels}).camera);
    }
    Mat3 turn = rotation_from_vector(radians(6) * random_normal_vector(random_));
    if (is_knee()) turn *= frame_from_axes({"-y", "z"}).topLeftCorner<3, 3>();
    const Rigid placed =
        motion_about(bones.center(), turn, 0.02 * field * random_normal_vector(random_) - bones.center());
    for (const Subject& subject : subjects_) {
      TrajectoryOptions motion = recipe.motion;
      if (&subject != &subjects_.back()) motion.frames_away = 0;
      if (is_knee()) {
        if (motion.frames_away > 0) throw InputError("a knee does not leave the field");
        motion = {motion.frames, motion.step_mm / 4, motion.step_degrees / 4};
      }
      paths_.emplace_back(placed * Eigen::Translation3d(subject.offset), subject.shape, cameras_, motion, random_);
    }
  }

  void claim(Outputs& outputs) const {
    std::vector<Path> files{folder_ / "case.json", folder_ / "truth.csv"};
    for (const Subject& subject : subjects_) {
      if (!recipe_.phantom.empty()) files.push_back(subject.file);
    }
    for (std::size_t view = 0; view < cameras_.size(); ++view) {
      for (int frame = 0; frame < recipe_.motion.frames; ++frame) files.push_back(folder_ / image_name(view, frame));
      if (const Path beyond = folder_ / image_name(view, recipe_.motion.frames);
          recipe_.motion.frames > 1 && exists(beyond))
        refuse(Code::output_taken, beyond, "this frame of an earlier, longer sequence would join the new one");
    }
    outputs.claim_in(folder_, files);
    outputs.reserve(folder_);
  }

  bool write_images(Outputs& outputs, Device& device, const std::function<bool(int)>& go_on) {
    std::vector<Object> objects;
    for (const Subject& subject : subjects_) objects.push_back(subject.exposed);
    const XraySimulator simulator(device, objects);
    OutputFile truth(outputs, folder_ / "truth.csv");
    truth.write(pose_table_header());
    std::array<std::future<void>, 8> writing;
    for (int frame = 0; frame < recipe_.motion.frames; ++frame) {
      if (!go_on(frame)) return false;
      std::vector<std::optional<Rigid>> poses;
      for (std::size_t i = 0; i < paths_.size(); ++i) {
        poses.emplace_back(pose_of(i, frame));
        truth.write(format_pose_row({frame, objects[i].name, {Verdict::trusted, true, poses.back(), 1}}));
      }
      std::vector<Frustum> metal;
      for (const auto& [name, path] : screws_)
        std::ranges::copy(screw_along(*poses[0] * path, recipe_.screw_diameter_mm), std::back_inserter(metal));
      for (std::size_t view = 0; view < cameras_.size(); ++view) {
        std::future<void>& slot = writing[(frame * cameras_.size() + view) % writing.size()];
        if (slot.valid()) slot.get();
        slot = std::async(std::launch::async,
                          [&outputs, file = folder_ / image_name(view, frame),
                           image = simulator.expose(cameras_[view], poses, recipe_.exposure, random_, metal)] {
                            outputs.write(file, encode_png(image, 1));
                          });
      }
    }
    for (std::future<void>& slot : writing) {
      if (slot.valid()) slot.get();
    }
    truth.finish();
    return true;
  }

  void write_case(Outputs& outputs) {
    Case simulated;
    for (std::size_t i = 0; i < subjects_.size(); ++i) {
      const Subject& subject = subjects_[i];
      if (is_knee()) outputs.write(subject.file, format_ply(*subject.scanned->mesh));
      if (!recipe_.phantom.empty() && !is_knee()) write_volume(outputs, subject.file, *subject.scanned);
      ObjectEntry& object =
          simulated.objects.emplace_back(ObjectEntry{subject.exposed.name, std::filesystem::proximate(subject.file)});
      object.options.material = subject.scanned->material;
      if (recipe_.start_mm > 0)
        object.initial = perturbed_pose(pose_of(i, 0), subject.shape, recipe_.start_mm, random_).matrix();
      object.truth = pose_of(i, 0).matrix();
    }
    for (std::size_t i = 0; i < cameras_.size(); ++i) {
      ViewEntry& view = simulated.views.emplace_back(views_[i]);
      if (recipe_.motion.frames > 1) {
        view.frames = Source::named_in(folder_, image_name(i, 0).parent_path());
      } else {
        view.image = Source::named_in(folder_, image_name(i, 0));
      }
    }
    if (is_knee()) {
      simulated.joints.push_back({"knee", "femur", "tibia"});
      simulated.joints[0].preset = JointPreset::knee;
      simulated.joints[0].contact.emplace();
      if (recipe_.motion.frames > 1) simulated.trial.frame_rate_hz = 30;
    }
    outputs.write(folder_ / "case.json", format_case(simulated, folder_));
  }

 private:
  [[nodiscard]] bool is_knee() const { return recipe_.phantom == kKnee; }

  /// A knee's femur goes with its tibia, and bends to and fro.
  [[nodiscard]] Rigid pose_of(std::size_t object, int frame) const {
    if (!is_knee() || object == 1) return paths_[object].pose(frame);
    constexpr double kLeast = 5;
    constexpr double kRange = 100;
    const double turned = std::fmod(frame * recipe_.motion.step_degrees, 2 * kRange);
    return paths_[1].pose(frame) * tray_from_femur(kLeast + std::min(turned, 2 * kRange - turned));
  }

  [[nodiscard]] Path image_name(std::size_t view, int frame) const {
    return recipe_.motion.frames > 1 ? fmt::format("view{}/frame{:04}.png", view, frame)
                                     : fmt::format("view{}.png", view);
  }

  const SimulationRecipe& recipe_;
  Path folder_;
  std::vector<Subject> subjects_;
  Random random_;
  std::vector<ViewEntry> views_;
  std::vector<Camera> cameras_;
  std::vector<Trajectory> paths_;
  std::map<std::string, Segment> screws_;
};

}  // namespace

std::vector<std::string> phantom_names() {
  std::vector<std::string> names = names_of<PhantomKind>();
  names.emplace_back("two-bones");
  names.emplace_back(kKnee);
  return names;
}

bool write_simulated_case(Device& device, const SimulationRecipe& recipe, const Path& folder, Warnings& warnings,
                          const std::function<bool(int)>& go_on) {
  Simulation simulation(recipe, folder, warnings);
  std::vector<Path> inputs;
  const Exposure& exposure = recipe.exposure;
  std::string job = fmt::format("{} {} {} {} {} {} {} {} {} {}", recipe.phantom, fmt::join(angles_of(recipe), ","),
                                recipe.pixels, recipe.field_mm, recipe.seed, exposure.photons, exposure.scatter,
                                exposure.blur_pixels, exposure.instruments, recipe.motion.frames);
  if (exposure.kvp) job += fmt::format(" {} {}", *exposure.kvp, exposure.filter_mm);
  if (exposure.collimation[0] > 0) job += fmt::format(" {}", exposure.collimation[0]);
  if (recipe.scanner != SimulatedScanner::c_arm) job += name_of(recipe.scanner);
  for (const Path& volume : recipe.volumes) {
    std::ranges::copy(Source(volume).files(), std::back_inserter(inputs));
    job += Source(volume).hash();
  }
  if (const Path screws = file_of_screws(recipe); !screws.empty()) {
    inputs.push_back(screws);
    job += fmt::format("{} {}", Source(screws).hash(), recipe.screw_diameter_mm);
  }
  Outputs outputs("simulate", inputs, written_without_record);
  simulation.claim(outputs);
  if (!simulation.write_images(outputs, device, go_on)) return false;
  simulation.write_case(outputs);
  std::ranges::move(outputs.commit(job), std::back_inserter(warnings));
  return true;
}

}  // namespace rayfit
