#include "core/objective/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/error.h"
#include "core/base/parallel.h"

namespace rayfit {
namespace {

VolumeUpload matching_upload(const Volume& volume, const Survey& survey) {
  // Long enough to leave no edge in a patch, short enough to spare most of a small bone.
  constexpr double kFadeShare = 0.08;
  const double fade_mm = kFadeShare * std::sqrt(survey.shape.lengths[0] * survey.shape.lengths[1]);
  VolumeUpload upload = plain_upload(volume);
  upload.begin = survey.begin;
  upload.size = survey.size;
  for (int axis = 0; axis < 3; ++axis) {
    const auto voxels = static_cast<float>(std::min(fade_mm / volume.spacing()[axis], survey.size[axis] / 4.0));
    upload.fade_low[axis] = survey.cut_low[axis] ? voxels : 0;
    upload.fade_high[axis] = survey.cut_high[axis] ? voxels : 0;
  }
  if (!survey.keep.empty()) {
    upload.keep = survey.keep.data();
    upload.keep_size = survey.keep_size;
    upload.cell = survey.cell;
  }
  return upload;
}

}  // namespace

Grid::Grid(std::unique_ptr<DeviceVolume> on_device, const Affine& frame)
    : volume(std::move(on_device)),
      volume_from_voxel(frame),
      voxel_from_volume(frame.inverse()),
      gram(frame.linear().transpose() * frame.linear()) {}

std::vector<RenderPass> Grid::passes(const Camera& camera, const Rigid& world_from_volume, float opacity) const {
  std::vector<RenderPass> all = make_passes(camera, placed(world_from_volume.inverse()), *volume);
  for (RenderPass& pass : all) pass.opacity = opacity;
  return all;
}

DeviceDeformation Grid::upload(Device& device, const Deformation& deformation) const {
  if (deformation.is_none()) return {};
  Size3 size{};
  constexpr double kCellsBetweenNodes = 3;
  const Vec3 voxels = Eigen::Vector3i(volume->size().data()).cast<double>();
  const Affine volume_from_share = volume_from_voxel * Eigen::Translation3d(-0.5, -0.5, -0.5) * Eigen::Scaling(voxels);
  const Mat3 share_from_volume = volume_from_share.linear().inverse();
  const Eigen::Index last = deformation.nodes.cols() - 1;
  const double cell_mm =
      (deformation.nodes.leftCols(last).colwise() - deformation.nodes.col(last)).colwise().norm().minCoeff() /
      kCellsBetweenNodes;
  for (int axis = 0; axis < 3; ++axis)
    size[axis] =
        1 + static_cast<int>(std::clamp(std::ceil(volume_from_share.linear().col(axis).norm() / cell_mm), 1.0, 48.0));
  auto nodes = std::make_shared<Image>(3 * size[0], size[1] * size[2]);
  parallel_for(nodes->height, 16, [&](int row) {
    for (int x = 0; x < size[0]; ++x) {
      const Vec3 share = Eigen::Array3i(x, row % size[1], row / size[1]).cast<double>() /
                         (Eigen::Array3i(size.data()) - 1).cast<double>();
      Eigen::Vector3f::Map(nodes->row(row) + 3 * x) =
          (share_from_volume * deformation.displacement(volume_from_share * share)).cast<float>();
    }
  });
  return {device.upload(std::move(nodes)), size};
}

float usual_opacity(const Volume& volume) {
  constexpr float kOfImplants = 0.2F;
  return volume.material == Material::metal ? kOfImplants : 0;
}

std::vector<int> binnings_to_fit(const Device& device, std::span<const Object> objects) {
  constexpr int kMost = 16;
  const DeviceLimits limits = device.limits();
  const auto divided = [](int count, int by) { return (count + by - 1) / by; };
  for (int least = 1; least <= kMost; ++least) {
    std::vector<int> binnings;
    std::set<const Volume*> counted;
    std::size_t voxels = 0;
    for (const Object& object : objects) {
      const Size3& size = object.volume->size;
      const int by = binnings.emplace_back(std::max(least, divided(std::ranges::max(size), limits.longest_side)));
      if (counted.insert(object.volume.get()).second)
        voxels += voxel_count({divided(size[0], by), divided(size[1], by), divided(size[2], by)});
    }
    if (voxels <= limits.voxels) return binnings;
  }
  throw OutOfDeviceMemory(device.description() + " has too little memory");
}

std::string binning_note(const std::string& object, int binning) {
  return fmt::format("The volume of '{}' does not fit the device, so it was resampled to voxels {} times as wide.",
                     object, binning);
}

Grid upload_whole(Device& device, const Volume& volume, Tissue tissue, int binning) {
  const Volume binned = binning > 1 ? bin_voxels(volume, binning) : Volume{};
  const Volume& used = binning > 1 ? binned : volume;
  return {std::move(device.upload(plain_upload(used), std::array{tissue_rule(used.units, tissue)})[0]),
          used.volume_from_voxel};
}

Model::Model(Device& device, std::shared_ptr<const Volume> volume, const ModelOptions& options, const Survey* known)
    : device_(device), volume_(std::move(volume)), options_(options) {
  const Volume binned = options.binning > 1 ? bin_voxels(*volume_, options.binning) : Volume{};
  const Volume& used = options.binning > 1 ? binned : *volume_;
  survey_ = known != nullptr ? *known : survey_volume(used, options.keep_couch || options.is_constrained);
  Survey& survey = survey_;
  if (options.is_constrained) survey.cut_low = survey.cut_high = {};
  // A mesh's flat faces are real, and its margin is room to be smoothed in.
  if (volume_->material) survey = {.shape = survey.shape, .size = used.size, .bone_value = survey.bone_value};
  shape_ = survey.shape;
  if (const auto& focus = options.focus)
    shape_ = survey_volume(crop_to_region(used, {(*focus)[0], (*focus)[1]}), true).shape;
  Vec3 spacing = used.spacing();
  std::sort(spacing.begin(), spacing.end());
  finest_mm_ = spacing[0];
  voxel_mm_ = spacing[1];

  std::vector<TissueRule> rules{tissue_rule(used.units, options.tissue)};
  contrast_ = rules[0](density_rule(used.units)(survey.bone_value));
  constexpr float kDenseBoneHu = 250;
  if (options.tissue == Tissue::blend && used.units == Units::hu && survey.bone_value > kDenseBoneHu)
    rules.push_back(tissue_rule(used.units, Tissue::bone));
  const Affine volume_from_voxel =
      used.volume_from_voxel * Eigen::Translation3d(survey.begin[0], survey.begin[1], survey.begin[2]);
  upload_ = matching_upload(used, survey);
  for (std::unique_ptr<DeviceVolume>& uploaded : device.upload(upload_, rules))
    tissues_.emplace_back().try_emplace(0, std::move(uploaded), volume_from_voxel);
  upload_.voxels = nullptr;
  fine_tissue_ = rules.back();
}

float Model::fine_attenuation(const Eigen::Vector3i& voxel) const {
  const float whole = fine_tissue_(upload_.density((*volume_)(voxel.x(), voxel.y(), voxel.z())));
  if (whole == 0) return 0;
  float weight = 1;
  Size3 cell{};
  for (int axis = 0; axis < 3; ++axis) {
    const int binned = voxel[axis] / options_.binning;
    const int in_box = binned - upload_.begin[axis];
    if (in_box < 0 || in_box >= upload_.size[axis]) return 0;
    weight *= fade_weight(upload_, axis, in_box);
    cell[axis] = binned / upload_.cell[axis];
  }
  const bool is_kept =
      upload_.keep == nullptr || upload_.keep[voxel_index(upload_.keep_size, cell[0], cell[1], cell[2])] != 0;
  return is_kept ? weight * whole : 0;
}

std::unique_ptr<Model> Model::part(const Vec3& centre, double radius_mm) const {
  constexpr float kFadeShare = 0.5;  // a sharp cut would have edges that no X-ray shows
  const Affine voxel_from_volume = volume_->volume_from_voxel.inverse();
  const Eigen::Array3d middle = voxel_from_volume * centre;
  const Eigen::Array3d half = radius_mm * voxel_from_volume.linear().rowwise().norm();
  const Eigen::Array3d end = Eigen::Array3i(volume_->size.data()).cast<double>();
  const Eigen::Vector3i first = (middle - half).floor().min(end - 1).max(0).cast<int>();
  const Eigen::Vector3i last = (middle + half).ceil().min(end - 1).max(0).cast<int>();

  auto part = std::make_shared<Volume>(
      Volume{.volume_from_voxel = volume_->volume_from_voxel * Eigen::Translation3d(first.cast<double>()),
             .units = Units::density});
  part->material = volume_->material;
  Eigen::Vector3i::Map(part->size.data()) = (last - first).array() + 1;
  part->voxels.resize(voxel_count(part->size));
  const Vec3 step = part->volume_from_voxel.linear().col(0) / radius_mm;
  parallel_for(part->size[1] * part->size[2], 128, [&](int row) {
    Eigen::Vector3i at(0, row % part->size[1], row / part->size[1]);
    float* values = &part->voxels[voxel_index(part->size, 0, at.y(), at.z())];
    for (Vec3 offset = (part->volume_from_voxel * at.cast<double>() - centre) / radius_mm; at.x() < part->size[0];
         ++at.x(), offset += step) {
      const float whole = offset.squaredNorm() < 1 ? fine_attenuation(first + at) : 0;
      if (whole > 0) values[at.x()] = smooth_step(static_cast<float>(1 - offset.norm()), kFadeShare) * whole;
    }
  });
  part->highest = std::ranges::max(part->voxels);
  return std::make_unique<Model>(device_, part, ModelOptions{.is_constrained = true});
}

const Grid& Model::grid(double voxel_mm, bool fine) const {
  const std::scoped_lock lock(mutex_);
  return scale(fine ? tissues_.back() : tissues_.front(),
               std::clamp(static_cast<int>(std::lround(2 * std::log2(voxel_mm / finest_mm_))), 0, 24));
}

// NOLINTNEXTLINE(misc-no-recursion): it ends at the uploaded copy
const Grid& Model::scale(Scales& scales, int index) const {
  if (const auto made = scales.find(index); made != scales.end()) return made->second;
  // Each copy has one parent, so its voxels do not depend on which copies were asked for before.
  const Grid& parent = scale(scales, index <= 3 ? 0 : index - 2);
  const double voxel_mm = finest_mm_ * std::exp2(index / 2.0);
  Size3 size = parent.volume->size();
  Vec3 factor;
  for (int axis = 0; axis < 3; ++axis) {
    const double length = parent.volume_from_voxel.linear().col(axis).norm() * size[axis];
    const int count = std::clamp(static_cast<int>(std::lround(length / voxel_mm)), 1, size[axis]);
    factor[axis] = static_cast<double>(size[axis]) / count;
    size[axis] = count;
  }
  Affine volume_from_voxel = parent.volume_from_voxel;
  volume_from_voxel.translate(((factor.array() - 1) / 2).matrix()).scale(factor);
  return scales.try_emplace(index, device_.shrink(*parent.volume, size), volume_from_voxel).first->second;
}

}  // namespace rayfit
