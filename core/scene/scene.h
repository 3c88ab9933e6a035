#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/image.h"
#include "core/evidence/reasons.h"
#include "core/geometry/camera.h"
#include "core/geometry/deformation.h"
#include "core/geometry/distortion.h"
#include "core/geometry/slot.h"
#include "core/image/intensity.h"
#include "core/image/volume.h"
#include "core/scene/markers.h"
#include "core/scene/screw.h"

namespace rayfit {

/// Two points whose labels differ only by these endings are the ends of a path, such as a screw's.
inline constexpr const char* kPathEntry = ":entry";
inline constexpr const char* kPathTip = ":tip";

/// How an implant is joined to the other of its knee. In both anatomical frames x points forward, y up and z to the
/// right, and z is 0 in the component's middle.
struct KneeLink {
  std::string other;  ///< an object's name
  bool is_tibia = false;
  bool is_left = false;
  Rigid femur_from_anatomy = Rigid::Identity();
  Rigid tibia_from_anatomy = Rigid::Identity();
};

struct Object {
  std::string name;
  std::shared_ptr<const Volume> volume;
  std::optional<Rigid> initial_pose;  ///< world_from_volume
  std::optional<Rigid> planned;       ///< where a treatment plan has it, with the isocentre at the origin
  /// The part of the volume that the views' masks are about. The levels and the probes are then sized for it.
  std::optional<Eigen::AlignedBox3d> focus;
  std::vector<Reason> doubts;          ///< about the inputs; with any, no pose is trusted
  std::map<std::string, Vec3> points;  ///< places in the volume that the user cares about
  bool is_deformable = false;
  std::shared_ptr<const Volume> whole;  ///< the CT that it was cut out of, on the same lattice of voxels
  bool is_constrained = false;          ///< by that CT's match, which has settled which bone it is and nearly where
  bool is_fixed = false;  ///< it is only drawn in behind the others, at its initial pose; its outcome means nothing

  std::optional<Rigid> bounds_about;  ///< what bounds and locked axes are counted from, if not the initial pose
  Deformation deformation;            ///< with which it is drawn, if it is not registered
  bool is_labelled = false;           ///< a label has emptied all voxels but its own
  std::vector<Screw> screws;
  Markers markers;
  std::optional<KneeLink> knee;

  /// The CT that it was cut out of, or else its own volume.
  [[nodiscard]] const Volume& scan() const { return whole ? *whole : *volume; }
  /// Its points, isocentre and focus: where a non-rigid residual matters. With none, it matters everywhere.
  [[nodiscard]] std::vector<Vec3> targets() const;
};

struct DepthRange {
  double nearest = 400;
  double farthest = 1500;
};

/// How well a view's camera is known.
enum class CameraKind { exact, nominal, unknown };
template <>
struct Names<CameraKind> {
  static constexpr std::array values{"exact", "nominal", "unknown"};
};

struct View {
  std::string name;
  Camera camera;
  std::shared_ptr<const Image> image;
  std::shared_ptr<const Image> mask;  ///< optional; pixels that hold 0 are left out
  Intensity intensity;
  bool polarity_is_guess = false;  ///< then the fit decides
  bool log_is_guess = false;
  std::shared_ptr<const Image> specimen;  ///< the frame from which those of a sequence are guessed
  DepthRange depth;                       ///< where to look for an object with no initial pose, in mm from the source
  CameraKind camera_kind = CameraKind::exact;
  bool may_be_nominal = false;  ///< it is a C-arm's header's, and nobody has said that it is exact
  bool was_found = false;       ///< an unknown camera, in an earlier frame; the initial poses then hold in it
  bool has_pixel_spacing = false;
  bool fits_distortion = false;
  std::shared_ptr<const Distortion> distortion;  ///< optional; it has been undone in `image` and `mask`
  std::optional<SlotGeometry> slot;              ///< of a slot camera

  [[nodiscard]] bool is_calibrated() const { return camera_kind == CameraKind::exact && !fits_distortion; }
  [[nodiscard]] bool fits_slot() const { return slot && !slot->is_settled(); }
  /// In the proportions in which a pixel is to be shown.
  [[nodiscard]] Vec2 pixel_shape() const { return camera.pixel_size(slot ? slot->source_to_axis_mm : 1); }
};

/// What a registration works on, with every file read.
struct Scene {
  std::vector<Object> objects;
  std::vector<View> views;
};

/// Throws an `InputError` if a view has only a size.
void require_images(std::span<const View> views);
/// Throws an `InputError` if a camera is still to be fitted. `purpose` is what needs them, such as "a DRR".
void require_exact_cameras(std::span<const View> views, std::string_view purpose);

/// The point nearest to the views' central rays; none if they do not cross, and so do not see depth.
std::optional<Vec3> where_views_cross(std::span<const View> views);

/// How many views there are for each direction that they look along. Views with no parallax between them, such as one
/// image that is listed twice, are wrong together and so count as one.
double views_per_direction(std::span<const View> views);

/// The two views with the most parallax between them.
std::array<int, 2> widest_pair(std::span<const View> views);

/// Where to expect an object that has no initial pose: where the views cross, or well within the first view's depths.
Vec3 expected_place(std::span<const View> views);

}  // namespace rayfit
