#include "core/registration/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace rayfit {
namespace {

int binning_to_fit(const Device& device, const Size3& size) {
  constexpr int kMost = 16;
  for (int factor = 1; factor <= kMost; ++factor) {
    const auto binned = [&](int axis) { return (size[axis] + factor - 1) / factor; };
    if (device.fits({binned(0), binned(1), binned(2)})) return factor;
  }
  throw OutOfDeviceMemory("too little memory is free on " + device.description() + "; try --device cpu");
}

Grid make_grid(std::unique_ptr<DeviceVolume> volume, const Affine& volume_from_voxel) {
  return {std::move(volume), volume_from_voxel, volume_from_voxel.inverse()};
}

VolumeUpload matching_upload(const Volume& volume, const Survey& survey, Tissue tissue) {
  // Long enough to leave no edge in a patch, short enough to spare most of a small bone.
  constexpr double kFadeShare = 0.08;
  const double fade_mm = kFadeShare * std::sqrt(survey.shape.lengths[0] * survey.shape.lengths[1]);
  VolumeUpload upload = plain_upload(volume, tissue);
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

Grid upload_whole(Device& device, const Volume& volume, Tissue tissue, int& binning) {
  binning = binning_to_fit(device, volume.size);
  const Volume binned = binning > 1 ? bin_voxels(volume, binning) : Volume{};
  const Volume& used = binning > 1 ? binned : volume;
  return make_grid(device.upload(plain_upload(used, tissue)), used.volume_from_voxel);
}

std::string binning_note(const std::string& object, int binning) {
  return fmt::format("The volume of '{}' does not fit the device, so it was resampled to voxels {} times as wide.",
                     object, binning);
}

Model::Model(Device& device, std::shared_ptr<const Volume> volume, Tissue tissue, bool keep_couch)
    : device_(device),
      volume_(std::move(volume)),
      keep_couch_(keep_couch),
      survey_(survey_volume(*volume_, keep_couch)),
      binning_(binning_to_fit(device, survey_.size)),
      coarse_{tissue} {
  if (binning_ > 1) {
    binned_ = bin_voxels(*volume_, binning_);
    survey_ = survey_volume(binned_, keep_couch);
  }
  constexpr float kDenseBoneHu = 250;
  if (tissue == Tissue::blend && used().units == Units::hu && survey_.bone_value > kDenseBoneHu) bone_ = {Tissue::bone};
  contrast_ = tissue_rule(used().units, tissue)(survey_.bone_value);
  Vec3 spacing = used().spacing();
  std::sort(spacing.begin(), spacing.end());
  finest_mm_ = spacing[0];
  voxel_mm_ = spacing[1];
}

const Grid& Model::grid(double voxel_mm, bool fine) {
  Ladder& ladder = fine && bone_ ? *bone_ : coarse_;
  const int index = std::clamp(static_cast<int>(std::lround(2 * std::log2(voxel_mm / finest_mm_))), 0, 24);
  ladder.needs_first = ladder.needs_first || index == 0;
  return rung(ladder, index);
}

void Model::trim() {
  constexpr std::size_t kLarge = std::size_t{1} << 24U;
  if (voxel_count(survey_.size) < kLarge) return;
  if (!coarse_.needs_first) coarse_.rungs.erase(0);
  if (bone_ && !bone_->needs_first) bone_->rungs.erase(0);
}

const Grid& Model::rung(Ladder& ladder, int index) {
  if (const auto made = ladder.rungs.find(index); made != ladder.rungs.end()) return made->second;
  if (index == 0) {
    trim();
    const Eigen::Translation3d begin(survey_.begin[0], survey_.begin[1], survey_.begin[2]);
    return ladder.rungs[0] = make_grid(device_.upload(matching_upload(used(), survey_, ladder.tissue)),
                                       used().volume_from_voxel * begin);
  }
  // Each rung has one parent, so its voxels do not depend on which rungs were asked for before.
  const Grid& parent = rung(ladder, index <= 3 ? 0 : index - 2);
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
  return ladder.rungs.emplace(index, make_grid(device_.shrink(*parent.volume, size), volume_from_voxel)).first->second;
}

}  // namespace rayfit
