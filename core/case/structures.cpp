#include "core/case/structures.h"

#include "core/image/silhouette.h"
#include "core/io/dicom/structures.h"

namespace rayfit {
namespace {

constexpr std::size_t kMostUnasked = 5;

Structure measured(std::string name, Volume mask, bool is_matched) {
  Vec3 sum = Vec3::Zero();
  double count = 0;
  for (int z = 0; z < mask.size[2]; ++z) {
    for (int y = 0; y < mask.size[1]; ++y) {
      for (int x = 0; x < mask.size[0]; ++x) {
        sum += mask(x, y, z) * Vec3(x, y, z);
        count += mask(x, y, z);
      }
    }
  }
  const Affine frame = mask.volume_from_voxel;
  return {std::move(name), std::make_shared<Volume>(std::move(mask)),
          count * std::abs(frame.linear().determinant()) / 1000, frame * (sum / count), is_matched};
}

/// The one to match on comes first.
std::vector<const StructureFile::Entry*> chosen_of(const StructureFile& file, const RadiotherapyEntry& entry) {
  std::vector<const StructureFile::Entry*> chosen;
  const auto add = [&](const StructureFile::Entry& one) {
    if (std::ranges::count(chosen, &one) == 0) chosen.push_back(&one);
  };
  if (!entry.match.empty()) add(file.find(entry.match));
  for (const std::string& name : entry.contours) add(file.find(name));
  const bool has_targets = std::ranges::any_of(file.entries(), &StructureFile::Entry::is_target);
  for (const StructureFile::Entry& one : file.entries()) {
    if (entry.contours.empty() && chosen.size() < kMostUnasked && (one.is_target || (!has_targets && !one.is_marker)))
      add(one);
  }
  return chosen;
}

}  // namespace

std::vector<Structure> read_structures(const RadiotherapyEntry& entry, const ObjectVolume& volume, Findings& findings) {
  if (!entry.structures) return {};
  const std::string& frame = volume.set_up.frame_of_reference;
  std::vector<Structure> structures;
  const StructureFile file(entry.structures->path());
  for (const StructureFile::Entry* one : chosen_of(file, entry)) {
    if (!frame.empty() && !one->frame_of_reference.empty() && frame != one->frame_of_reference)
      refuse(file.file().path(), "'{}' is not in the CT's frame of reference; export the structures of this scan",
             one->name);
    const bool is_matched = !entry.match.empty() && one == &file.find(entry.match);
    try {
      Volume mask = file.mask(*one, volume.grid, findings.warnings);
      if (!mask.voxels.empty()) {
        structures.push_back(measured(one->name, std::move(mask), is_matched));
      } else if (is_matched) {
        refuse(file.file().path(),
               "'{}' encloses nothing of the CT, so there is nothing to match on; choose another structure", one->name);
      } else {
        findings.warn(fmt::format("'{}' encloses nothing of the CT, and is not drawn.", one->name));
      }
    } catch (const InputError& error) {
      if (is_matched || !entry.contours.empty()) throw;
      findings.warn(fmt::format("'{}' is not drawn: {}.", one->name, diagnostic_of(error).cause));
    }
  }
  const auto targets = std::ranges::count_if(file.entries(), &StructureFile::Entry::is_target);
  if (entry.contours.empty() && std::cmp_greater(targets, kMostUnasked))
    findings.assumptions.push_back(
        fmt::format("only the first of the {} targets are drawn, as no contours are named", targets));
  findings.meet(file.file());
  if (frame.empty())
    findings.assumptions.emplace_back("the structures were drawn on this CT; it has no frame of reference to show it");
  return structures;
}

void match_on(const Structure& structure, double margin_mm, Scene& scene) {
  Object& object = scene.objects[0];
  const Eigen::AlignedBox3d box = occupied_box(*structure.mask);
  object.focus.emplace(box.min().array() - margin_mm, box.max().array() + margin_mm);
  for (View& view : scene.views) {
    if (!view.image) continue;
    auto mask =
        std::make_shared<Image>(silhouette(*structure.mask, object.initial_pose.value(), view.camera, margin_mm));
    if (view.mask) std::ranges::transform(mask->pixels, view.mask->pixels, mask->pixels.begin(), std::multiplies{});
    if (std::ranges::max(mask->pixels) == 0)
      throw InputError(
          fmt::format("'{}' is outside the image of '{}', so it cannot be matched on; check the isocentre, or choose "
                      "another structure",
                      structure.name, view.name));
    view.mask = mask;
  }
}

}  // namespace rayfit
