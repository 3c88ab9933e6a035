#include "core/workflow/dataset/image_maker.h"

#include <algorithm>
#include <set>

#include "core/case/landmark_pose.h"
#include "core/geometry/rigs.h"
#include "core/image/interpolation.h"
#include "core/image/thin_tool.h"
#include "core/io/formats/mesh_file.h"
#include "core/io/formats/segmentation.h"

namespace rayfit {
namespace {

/// The standard's distributions differ between its libraries, and a set must not.
class Draws {
 public:
  Draws(int seed, int index) : seed_(scrambled(scrambled(0, seed), index)) {}

  std::uint64_t bits() { return scrambled(seed_, count_++); }
  double between(const std::array<double, 2>& range) {
    return range[0] + (range[1] - range[0]) * std::ldexp(static_cast<double>(bits() >> 11U), -53);
  }
  Vec3 vector(const std::array<double, 2>& range) { return {between(range), between(range), between(range)}; }
  /// Even over all orientations.
  Mat3 rotation() {
    const Vec3 own = vector({0, 1});
    return rotation_from_turns({360 * own.x(), degrees(std::asin(2 * own.y() - 1)), 360 * own.z()}, AxisOrder::xyz);
  }

 private:
  std::uint64_t seed_;
  std::uint64_t count_ = 0;
};

struct SubjectFiles {
  Volume volume;
  LabelMap map;
};

SubjectFiles read_subject(const DatasetSubject& subject, Warnings& warnings) {
  VolumeFile ct = read_volume(subject.volume);
  if (ct.volume.units != Units::hu)
    refuse(subject.volume.path(), "its values are not Hounsfield units, so its attenuation is not known");
  std::ranges::move(ct.warnings, std::back_inserter(warnings));
  if (!subject.segmentation) return {std::move(ct.volume), {}};
  Segmentation labels = read_segmentation(*subject.segmentation, ct.volume,
                                          {ct.volume.size, ct.volume.volume_from_voxel, ct.scanned}, ct.set_up);
  std::ranges::move(labels.warnings, std::back_inserter(warnings));
  // Sets of other CTs then have the same channels.
  std::ranges::copy(labels.map.absent, std::back_inserter(labels.map.labels));
  const Identifiers identifiers = subject.identifiers();
  for (Label& label : labels.map.labels) label.name = identifiers.blotted(label.name);
  return {std::move(ct.volume), std::move(labels.map)};
}

Task task_of(const Camera& camera, const Grid& grid, const Rigid& pose) {
  return {make_shot(camera, grid.placed(pose.inverse()), {0, 0, camera.width(), camera.height()}), 0};
}

Keypoint keypoint_of(const TrainingImage& image, const Vec3& point) {
  const Vec3 world = image.world_from_volume * point;
  if (!image.camera.sees(world)) return {};
  const Vec2 pixel = image.camera.project(world);
  const Eigen::Vector2i nearest = pixel.array().round().cast<int>();
  return {pixel, image.beam.reaches(nearest.x(), nearest.y()) ? Keypoint::visible : Keypoint::hidden};
}

}  // namespace

void join_labels(std::vector<Label>& all, std::span<const Label> more, const Path& file) {
  for (const Label& label : more) {
    const auto place = std::ranges::lower_bound(all, label.value, {}, &Label::value);
    const bool has_number = place != all.end() && place->value == label.value;
    const auto other = has_number ? place : std::ranges::find(all, label.name, &Label::name);
    // One map may have a name twice.
    if (other != all.end() && *other != label && (has_number || std::ranges::count(more, *other) == 0)) {
      refuse(file, "its label {} is '{}', but another CT's label {} is '{}'; a set needs one numbering", label.value,
             label.name, other->value, other->name);
    }
    if (!has_number) all.insert(place, label);
  }
}

ImageMaker::ImageMaker(DatasetRecipe recipe, TensorDevice& device, Warnings& warnings)
    : recipe_(std::move(recipe)), device_(device) {
  recipe_.validate();
  std::set<std::string> names;
  for (const DatasetSubject& subject : recipe_.subjects) {
    points_.push_back(subject.points ? read_points(*subject.points, warnings) : std::map<std::string, Vec3>());
    if (subject.points) subject.identifiers().blot_keys(points_.back());
    for (const auto& [name, point] : points_.back()) names.insert(name);
  }
  landmarks_.assign(names.begin(), names.end());
  for (const Path& file : recipe_.tools) {
    const Mesh mesh = read_mesh(file, warnings);
    const Volume tool = fill_tool(mesh, recipe_.range(kField)[1] / recipe_.pixels);
    tools_.push_back({upload_labelled(device_, tool, {}, {{0}}), mesh.box().center()});
    least_tool_mm_ = std::min(least_tool_mm_, static_cast<float>(least_tool_mask_mm(tool)));
  }
}

void ImageMaker::load(std::span<const int> subjects, Warnings& warnings) {
  loaded_.clear();
  labels_.clear();
  // All CTs share their channels, and only one at a time is in the host's memory.
  const auto join = [&](const DatasetSubject& subject, const LabelMap& map) {
    if (subject.segmentation) join_labels(labels_, map.labels, subject.segmentation->path());
  };
  const auto has_masks = [](const DatasetSubject& subject) { return subject.segmentation.has_value(); };
  for (const int later : subjects.subspan(1)) {
    const DatasetSubject& subject = recipe_.subjects[later];
    if (Warnings repeated; subject.segmentation) join(subject, read_subject(subject, repeated).map);
  }
  for (const int index : subjects) {
    const DatasetSubject& subject = recipe_.subjects[index];
    const SubjectFiles files = read_subject(subject, warnings);
    join(subject, files.map);
    if (!subject.segmentation && std::ranges::any_of(recipe_.subjects, has_masks))
      warnings.emplace_back(fmt::format(
          "CT {} has no segmentation, though others have. Its anatomy would be learnt as background.", index));
    for (const auto& [name, point] : points_[index]) {
      if (!lies_in(files.volume, point))
        warnings.emplace_back(
            fmt::format("The point '{}' lies outside CT {}. Are its coordinates LPS, in mm?", name, index));
    }
    LabelChannels channels;
    for (const Label& label : labels_) channels.push_back({label.value});
    Eigen::AlignedBox3d bone;
    for (const Vec3& point : survey_volume(files.volume, false).shape.points) bone.extend(point);
    if (bone.isEmpty()) refuse(subject.volume.path(), "the volume is empty");
    loaded_.emplace(index, Loaded{upload_labelled(device_, files.volume, files.map, channels), bone,
                                  static_cast<float>(least_mask_mm(files.volume))});
  }
}

TrainingImage ImageMaker::plan(int index) const {
  Draws draws(recipe_.seed, index);
  std::array<double, kVariedCount> drawn{};
  for (int i = 0; i < kVariedCount; ++i) {
    const auto [low, high] = recipe_.range(static_cast<Varied>(i));
    const double along = draws.between({0, 1});
    drawn[i] = i == kPhotons && low > 0 ? low * std::pow(high / low, along)
               : i == kTools            ? std::floor(low + along * (high + 1 - low))
                                        : low + along * (high - low);
  }
  const int subject = index % static_cast<int>(recipe_.subjects.size());
  const Eigen::AlignedBox3d& bone = loaded_.at(subject).bone;
  const Vec3 isocentre = bone.center() + draws.vector(recipe_.range(kOffCentre)).cwiseProduct(bone.sizes() / 2);
  // Only the rays count, so the detector may as well stand at twice the isocentre's distance.
  const CArm arm{drawn[kPrimary], drawn[kSecondary], 2 * drawn[kSourceToIsocentre], drawn[kSourceToIsocentre],
                 Vec2::Constant(2 * drawn[kField] / recipe_.pixels)};
  const Mat3 roll = rotation_from_vector(radians(drawn[kRoll]) * arm.towards_detector());
  TrainingImage image{
      index,
      subject,
      arm.camera(recipe_.pixels, recipe_.pixels, roll * arm.column_direction(), roll * arm.row_direction()),
      Rigid(Eigen::Translation3d(-isocentre)),
      drawn,
      {drawn[kPhotons], drawn[kScatter], drawn[kBlur], 0, drawn[kKvp], drawn[kFilter]}};
  for (double& side : image.exposure.collimation) side = draws.between(recipe_.range(kCollimation));
  image.beam = make_beam(image.exposure, recipe_.pixels, recipe_.pixels, draws.bits());
  while (!tools_.empty() && static_cast<double>(image.tools.size()) < drawn[kTools]) {
    const std::size_t which = draws.bits() % tools_.size();
    const Vec3& centre = tools_[which].centre;
    const Mat3 turn = draws.rotation();
    image.tools.emplace_back(which, motion_about(centre, turn, drawn[kField] * draws.vector({-0.3, 0.3}) - centre));
  }
  for (const std::string& name : landmarks_) {
    const auto point = points_[subject].find(name);
    image.landmarks.push_back(point == points_[subject].end() ? Keypoint{} : keypoint_of(image, point->second));
  }
  return image;
}

std::size_t ImageMaker::batch_size() const {
  constexpr std::size_t kMostFloats = 150'000'000;
  return std::clamp<std::size_t>(kMostFloats / voxel_count({recipe_.pixels, recipe_.pixels, masks() + 3}), 1, 64);
}

std::vector<TrainingImage> ImageMaker::draw(std::span<const int> indices, float* images, std::uint8_t* masks,
                                            CallerStream stream) {
  std::vector<TrainingImage> all;
  for (const int index : indices) all.push_back(plan(index));
  const std::size_t pixels = voxel_count({recipe_.pixels, recipe_.pixels, 1});
  for (std::size_t first = 0; first < all.size(); first += batch_size()) {
    draw_batch(std::span(all).subspan(first, std::min(batch_size(), all.size() - first)), images + first * pixels,
               masks + first * pixels * this->masks(), stream);
  }
  device_.wait(stream);
  return all;
}

void ImageMaker::add_tools(std::span<const TrainingImage> batch, LabelCasts casts, CallerStream stream) {
  for (std::size_t slot = 0; static_cast<double>(slot) < recipe_.range(kTools)[1]; ++slot) {
    for (std::size_t tool = 0; tool < tools_.size(); ++tool) {
      std::vector<Task> tasks;
      for (const TrainingImage& image : batch) {
        const bool has_it = slot < image.tools.size() && image.tools[slot].first == tool;
        tasks.push_back(has_it ? task_of(image.camera, tools_[tool].grid, image.tools[slot].second) : Task{});
      }
      casts.tasks = tasks_.holding(device_, tasks, stream);
      device_.cast(*tools_[tool].grid.volume, casts, stream);
    }
  }
}

void ImageMaker::draw_batch(std::span<const TrainingImage> batch, float* images, std::uint8_t* masks,
                            CallerStream stream) {
  const int count = static_cast<int>(batch.size());
  const int side = recipe_.pixels;
  const int labels = static_cast<int>(labels_.size());
  const std::size_t pixels = voxel_count({side, side, 1});
  // Each image's tissue and bone, and then a path for each mask.
  const std::size_t stride = (2 + this->masks()) * pixels;
  float* paths = paths_.room_for(device_, count * stride);
  device_.clear(paths, count * stride * sizeof(float), stream);
  std::vector<Task> shots;
  std::vector<Beam> own_beams;
  for (const TrainingImage& image : batch) {
    shots.push_back(task_of(image.camera, loaded_.at(image.subject).grid, image.world_from_volume));
    own_beams.push_back(image.beam);
  }
  const Task* tasks = tasks_.holding(device_, shots, stream);
  const Beam* beams = beams_.holding(device_, own_beams, stream);
  const std::size_t mask_stride = this->masks() * pixels;
  for (int first = 0, end = 0; first < count; first = end) {
    while (end < count && batch[end].subject == batch[first].subject) ++end;
    const Loaded& ct = loaded_.at(batch[first].subject);
    LabelCasts casts{tasks + first,
                     end - first,
                     side,
                     side,
                     Measure::tissues,
                     paths + first * stride,
                     stride,
                     false,
                     tissue_rule(Units::hu, Tissue::bone)};
    device_.cast(*ct.grid.volume, casts, stream);
    if (labels == 0) continue;
    casts.measure = Measure::path;
    casts.channels += 2 * pixels;
    device_.cast(*ct.grid.volume, casts, stream);
    device_.mark({beams + first,
                  {casts.channels, stride},
                  casts.count,
                  labels,
                  side,
                  side,
                  ct.least_mask_mm,
                  masks + first * mask_stride,
                  mask_stride},
                 stream);
  }
  Exposures exposures{beams, {Strided{paths, stride}, Strided{paths + pixels, stride}}, count, side, side};
  if (!tools_.empty()) {
    float* metal = paths + (2 + labels) * pixels;
    add_tools(batch, {nullptr, count, side, side, Measure::share, metal, stride}, stream);
    exposures.paths.at(recipe_.tool_matter()) = {metal, stride};
    device_.mark({beams, {metal, stride}, count, 1, side, side, least_tool_mm_, masks + labels * pixels, mask_stride},
                 stream);
  }
  exposures.scratch = scratch_.room_for(device_, count * exposures.scratch_floats());
  exposures.images = images;
  device_.expose(exposures, stream);
}

}  // namespace rayfit
