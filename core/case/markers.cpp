#include "core/case/markers.h"

#include "core/case/landmark_pose.h"
#include "core/image/interpolation.h"
#include "core/io/dicom/structures.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/markers/ct_markers.h"

namespace rayfit {
namespace {

/// More in a target are brachytherapy's seeds, or staples.
constexpr std::size_t kMostInTarget = 8;

/// Three seeds are usual. Any that is far fainter than the third brightest is a calcification, however large, and any
/// that is far lighter than the third heaviest is a clip.
void keep_seeds(std::vector<Blob>& blobs) {
  const auto drop_below = [&](auto Blob::*measure, double share) {
    if (blobs.size() <= 3) return;
    std::vector<Blob> most = blobs;
    std::ranges::sort(most, std::greater{}, measure);
    std::erase_if(blobs, [&](const Blob& blob) { return blob.*measure < share * most[2].*measure; });
  };
  drop_below(&Blob::peak, 0.9);
  drop_below(&Blob::mass, 0.8);
}

class MarkerReader {
 public:
  MarkerReader(const Case& input, std::size_t index, LoadedCase& loaded)
      : loaded_(loaded),
        object_(loaded.scene.objects[index]),
        source_(loaded.objects[index].source),
        entry_(input.objects[index].markers.value_or(MarkersEntry{})),
        is_asked_(input.objects[index].markers.has_value()),
        is_treated_(index == 0 && object_.planned),
        treatment_(input.radiotherapy.value_or(RadiotherapyEntry{})) {
    if (is_treated_ && treatment_.structures) structures_.emplace(treatment_.structures->path());
  }

  bool read() {
    const std::map<std::string, Vec3> matched =
        structures_ && !treatment_.match.empty() ? places_of(structures_->find(treatment_.match)) : Places();
    if (!matched.empty() && (entry_.are_left_out || entry_.points || entry_.follow == false))
      throw InputError(
          fmt::format("the structure to match on, '{}', is markers, so they can be neither left out nor given again",
                      treatment_.match));
    if (entry_.are_left_out && is_treated_) take_out_metal();
    if (entry_.are_left_out || (!is_asked_ && !is_treated_)) return false;
    if (entry_.points || !matched.empty()) {
      add_given(entry_.points ? read_points(*entry_.points, loaded_.warnings) : matched);
    } else {
      add_found();
    }
    Markers& markers = object_.markers;
    if (std::ssize(markers.all) > limits::kMarkers)
      throw InputError(fmt::format("there are {} markers, and the limit is {}; give those to use as points",
                                   markers.all.size(), limits::kMarkers));
    markers.are_followed = entry_.follow.value_or(is_treated_);
    // A CT shows a seed as far larger than it is, but a large ball nearly as it is.
    constexpr double kLargeMm = 6;
    const double of_ball = widest_mm_ > kLargeMm ? widest_mm_ - 2 * object_.volume->spacing().minCoeff() : 0;
    markers.diameter_mm = entry_.diameter_mm.value_or(std::max(of_ball, markers.diameter_mm));
    markers.length_mm = entry_.length_mm.value_or(
        entry_.diameter_mm || !is_treated_ ? markers.diameter_mm : std::max(of_ball, markers.length_mm));
    if (!markers.all.empty() && !entry_.diameter_mm)
      loaded_.assumptions.push_back(fmt::format("the markers of '{}' are about {:.2g} by {:.2g} mm", object_.name,
                                                markers.diameter_mm, markers.length_mm));
    return !matched.empty();
  }

 private:
  using Places = std::map<std::string, Vec3>;

  /// None unless all of the structure's parts are as small as markers.
  [[nodiscard]] Places places_of(const StructureFile::Entry& structure) const {
    Places places;
    const std::vector<Vec3> middles =
        structure.is_target ? std::vector<Vec3>() : structures_.value().small_parts(structure, source_.grid);
    for (const Vec3& middle : middles)
      places[middles.size() == 1 ? structure.name : fmt::format("{} {}", structure.name, places.size() + 1)] = middle;
    return places;
  }

  void add(const std::string& name, const Blob& blob) {
    widest_mm_ = std::max(widest_mm_, blob.width_mm);
    object_.markers.all.push_back({name, blob.centre, 0.03 + 0.12 * object_.scan().spacing().maxCoeff()});
  }

  [[nodiscard]] bool has_one_at(const Vec3& place) const {
    return std::ranges::any_of(object_.markers.all, [&](const Marker& one) {
      return (one.place - place).norm() < object_.scan().spacing().minCoeff();
    });
  }

  void add_given(const Places& places) {
    if (places.empty()) throw InputError("it names no marker");
    for (const auto& [name, place] : places) {
      const std::optional<Blob> blob = blob_at(object_.scan(), place);
      if (has_one_at(blob ? blob->centre : place))
        throw InputError(fmt::format("the marker '{}' is at the position of another", name));
      if (blob) {
        add(name, *blob);
        continue;
      }
      const bool is_of_mesh = object_.volume->material.has_value();
      object_.markers.all.push_back({name, place, is_of_mesh ? 0.2 : 0.4 * object_.scan().spacing().maxCoeff()});
      if (!is_of_mesh)
        loaded_.warn(fmt::format(
            "The volume shows no marker at '{}', which is taken where it is given. Are its coordinates LPS, in mm?",
            name));
    }
  }

  /// Whether a place is in the structure to match on, or else in a target, or else near the isocentre.
  [[nodiscard]] std::function<bool(const Vec3&)> target() const {
    constexpr double kNearIsocentreMm = 35;
    constexpr double kMarginMm = 5;
    std::vector<Volume> masks;
    for (const StructureFile::Entry& one : structures_ ? structures_->entries() : std::vector<StructureFile::Entry>()) {
      if (treatment_.match.empty() ? !one.is_target : one.number != structures_->find(treatment_.match).number)
        continue;
      Warnings said_elsewhere;
      try {
        masks.push_back(structures_->mask(one, source_.grid, said_elsewhere));
      } catch (const InputError&) {
        continue;  // as when it is drawn
      }
    }
    std::erase_if(masks, [](const Volume& mask) { return mask.voxels.empty(); });
    return [masks = std::move(masks),
            isocentre = Vec3(object_.planned.value().inverse().translation())](const Vec3& place) {
      for (const Volume& mask : masks) {
        for (int k = 0; k < 9; ++k) {
          const int side = k / 3 - 1;
          const Vec3 voxel = mask.volume_from_voxel.inverse() * (place + side * kMarginMm * Vec3::Unit(k % 3));
          if (voxel_box(mask).contains(voxel) && interpolated(mask.voxels, mask.size, voxel) > 0.5F) return true;
        }
      }
      return masks.empty() && (place - isocentre).norm() < kNearIsocentreMm;
    };
  }

  /// Planning systems also give the type MARKER to reference points, so the CT must show something there.
  void add_those_of_structure_set() {
    for (const StructureFile::Entry& structure :
         structures_ ? structures_->entries() : std::vector<StructureFile::Entry>()) {
      for (const auto& [name, place] : structure.is_marker ? places_of(structure) : Places()) {
        const std::optional<Blob> blob = blob_at(object_.scan(), place);
        if (blob && (is_asked_ || blob->borders_soft_tissue) && !has_one_at(blob->centre)) add(name, *blob);
      }
    }
  }

  [[nodiscard]] std::vector<Blob> metal_near_isocentre(bool Blob::*is_wanted) const {
    constexpr double kNearMm = 120;
    const Volume& volume = *object_.volume;
    if (volume.units != Units::hu) return {};
    const Vec3 isocentre = object_.planned.value().inverse().translation();
    std::vector<Blob> blobs =
        blobs_in(volume, {isocentre.array() - kNearMm, isocentre.array() + kNearMm}, metal_value(volume));
    std::erase_if(blobs, std::not_fn(is_wanted));
    return blobs;
  }

  /// It would pass for the bone at the target.
  void take_out_metal() {
    const std::vector<Blob> blobs = metal_near_isocentre(&Blob::is_in_soft_tissue);
    if (blobs.empty()) return;
    object_.volume = std::make_shared<Volume>(without_blobs(*object_.volume, blobs));
    loaded_.assumptions.push_back(
        fmt::format("{} pieces of metal in the CT's soft tissue are left out of the match", blobs.size()));
  }

  void add_found() {
    const Volume& volume = *object_.volume;
    if (volume.material && is_asked_) throw InputError("a mesh shows no markers; give their points");
    if (volume.material || (volume.units != Units::hu && !is_asked_)) return;
    std::vector<Blob> blobs =
        is_asked_ ? blobs_in(volume, voxel_box(volume).transformed(volume.volume_from_voxel), metal_value(volume))
                  : metal_near_isocentre(&Blob::borders_soft_tissue);
    std::ranges::stable_sort(blobs, std::greater{}, [](const Blob& blob) { return blob.centre.z(); });
    add_those_of_structure_set();
    std::erase_if(blobs, [&](const Blob& blob) { return has_one_at(blob.centre); });
    std::vector<Marker>& all = object_.markers.all;
    if (!is_asked_ && (!blobs.empty() || !all.empty())) {
      const std::function<bool(const Vec3&)> is_in_target = target();
      std::erase_if(blobs, [&](const Blob& blob) { return !is_in_target(blob.centre); });
      std::erase_if(all, [&](const Marker& marker) { return !is_in_target(marker.place); });
    }
    if (!all.empty() && !is_asked_) blobs.clear();  // the rest are clips
    // Metal at a bone is a filling or an implant, unless it is one of a set of seeds.
    if (!is_asked_ && std::ranges::none_of(blobs, &Blob::is_in_soft_tissue)) blobs.clear();
    if (!is_asked_) keep_seeds(blobs);
    for (const Blob& blob : blobs) add(fmt::format("marker {}", all.size() + 1), blob);
    if (is_asked_ && all.empty())
      throw InputError(
          fmt::format("the volume shows no marker, which would be a small spot of {:.0f} or more; give their points",
                      volume.grey_scale.stored_of(metal_value(volume))));
    if (is_asked_ || all.empty()) return;
    if (all.size() <= kMostInTarget)
      return loaded_.assumptions.push_back(
          fmt::format("the {} {} that the CT shows in the target {} to be followed, and not the bone", all.size(),
                      all.size() == 1 ? "marker" : "markers", all.size() == 1 ? "is" : "are"));
    loaded_.warn(
        {Code::markers_not_chosen,
         fmt::format("The target holds {} pieces of metal, too many to be its markers, so the bone is matched.",
                     all.size())});
    all.clear();
    take_out_metal();
  }

  LoadedCase& loaded_;
  Object& object_;
  const ObjectVolume& source_;
  MarkersEntry entry_;
  bool is_asked_;
  bool is_treated_;
  RadiotherapyEntry treatment_;
  std::optional<StructureFile> structures_;
  double widest_mm_ = 0;
};

}  // namespace

bool add_markers(const Case& input, LoadedCase& loaded) {
  bool is_match_on_markers = false;
  for (std::size_t i = 0; i < input.objects.size(); ++i) {
    const auto read = [&] { return MarkerReader(input, i, loaded).read(); };
    is_match_on_markers |= input.objects[i].markers ? at_place(place_of("objects", i) + ".markers", read) : read();
  }
  return is_match_on_markers;
}

}  // namespace rayfit
