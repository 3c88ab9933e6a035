#pragma once

#include <map>
#include <set>
#include <span>

#include "core/case/camera_entry.h"
#include "core/geometry/kinematics.h"
#include "core/io/volume_file.h"
#include "core/scene/scene.h"
#include "core/scene/settings.h"

// What a user asks for, with none of its sources read yet. docs/reference.md explains each member under its key.
namespace rayfit {

/// A pose in a .tfm, a .tra, a table of poses or a result.
struct PoseFile {
  Source file;
  int frame = 0;
  /// Which of several, by name or place. With neither, the object's own name or place decides.
  std::variant<std::monostate, std::string, int> object;
  LengthUnit length_unit = LengthUnit::mm;
  bool is_in_radians = false;
};

/// `world_from_volume` as it was given, or where to find it.
using PoseEntry = std::variant<Mat4, PoseFile>;

struct LabelEntry {
  Source file;
  std::vector<int> values;  ///< none keeps every label
  bool has_names = false;   ///< some were given by names that the file has no table for
};

/// A file of points, or points by their labels.
template <class Point>
using PointsEntry = std::variant<Source, std::map<std::string, Point>>;

struct LandmarksEntry {
  PointsEntry<Vec3> volume;
  std::vector<std::optional<PointsEntry<Vec2>>> views;
};

/// One screw, or several of one size.
struct ScrewEntry {
  std::string name;  ///< may be empty
  std::optional<double> diameter_mm;
  std::optional<double> length_mm;
  std::optional<Source> mesh;
  std::optional<Segment> axis;  ///< in the mesh
  std::optional<PointsEntry<Vec3>> plan;
  std::map<int, std::array<Vec2, 2>> clicks;  ///< by view
  int count = 1;
};

/// With no points, they are found in the volume.
struct MarkersEntry {
  bool are_left_out = false;
  std::optional<PointsEntry<Vec3>> points;
  std::optional<double> diameter_mm;
  std::optional<double> length_mm;
  std::optional<bool> follow;  ///< by default a treatment does, and in any other case they check the bone's pose
};

enum class ObjectMotion { rigid, bending };
template <>
struct Names<ObjectMotion> {
  static constexpr std::array values{"rigid", "bending"};
};

struct ObjectEntry {
  std::string name;  ///< may be empty
  Source volume;
  VolumeOptions options;
  std::optional<LabelEntry> label;
  std::optional<Eigen::AlignedBox3d> region;
  std::optional<double> threshold;
  std::optional<PoseEntry> initial;
  std::optional<LandmarksEntry> landmarks;
  std::map<int, PoseEntry> key_frames;
  std::optional<PoseEntry> truth;
  std::optional<PointsEntry<Vec3>> points;
  ObjectMotion motion = ObjectMotion::rigid;
  std::vector<ScrewEntry> screws;
  std::optional<MarkersEntry> markers;  ///< with none, only a treatment has any: those in its target
  std::optional<Source> segmentation;   ///< labels to draw, which play no part in the match

  /// Replaces whatever initial pose it had.
  void set_initial_pose(PoseEntry pose);
};

/// A folder or a stack of all frames, or one source for each.
using FramesEntry = std::variant<Source, std::vector<Source>>;

struct ViewEntry {
  std::string name;  ///< may be empty
  std::optional<Source> image;
  std::optional<FramesEntry> frames;
  std::optional<int> frame;
  std::optional<std::array<int, 2>> size;
  CameraEntry camera;
  std::optional<Vec2> pixel_spacing_mm;
  std::optional<Polarity> polarity;
  std::optional<bool> log;
  std::optional<Source> mask;
  std::optional<DepthRange> depth;
  std::optional<CameraKind> camera_kind;
  bool fits_distortion = false;
  std::optional<Source> distortion;
  int frame_offset = 0;  ///< how many of its `frames` come before the trial's frame 0

  /// Whether its camera is to come from the header of an image that it does not have yet.
  [[nodiscard]] bool awaits_header() const;
};

struct RadiotherapyEntry {
  std::optional<Source> plan;
  std::optional<Vec3> isocentre_mm;
  std::optional<PatientPosition> position;
  std::optional<double> couch_degrees;
  std::optional<Source> structures;
  std::vector<std::string> contours;  ///< to draw; with none named, the targets
  std::string match;                  ///< the structure to match on; empty for the whole CT
  double margin_mm = 10;
  int couch_axes = 6;
  double tolerance_mm = 2;
  double tolerance_degrees = 1;
  std::optional<Vec6> expected;  ///< the correction that a phantom should need; the tolerances are about it
  bool is_simultaneous = false;  ///< nothing moved between the images, whatever their times
};

enum class Construction { midpoint, sphere, cylinder };
template <>
struct Names<Construction> {
  static constexpr std::array values{"midpoint", "sphere", "cylinder"};
};

/// A landmark that is made of others.
struct DerivedLandmark {
  std::string name;
  Construction construction = Construction::midpoint;
  std::vector<std::string> of;  ///< one that ends in '*' stands for all that begin so
};

/// The labels of three of the points; see `frame_from_landmarks`. With no `axes`, the joint's preset names its own.
struct AnatomicalLandmarks {
  PointsEntry<Vec3> points;
  std::string origin;
  std::string along;
  std::string towards;
  std::string axes;  ///< such as "yz"
  std::vector<DerivedLandmark> derived;
};

/// The child's frame is the parent's in this frame, of a file of poses or else of the track itself.
struct NeutralFrame {
  std::optional<Source> file;
  int frame = 0;
};

/// For a body whose axes are anatomical, each named as "y" or "-y". A mesh's are those of its file, also in RAS.
struct OwnAxes {
  std::string forward = "x";
  std::string up = "y";
  Vec3 origin = Vec3::Zero();
};

/// `volume_from_anatomy`: by the body's own axes, in a file, from landmarks, from a neutral frame, or as it was given.
using AnatomyEntry = std::variant<OwnAxes, Source, AnatomicalLandmarks, NeutralFrame, Mat4>;

enum class JointPreset { knee, hip, shoulder, wrist };
template <>
struct Names<JointPreset> {
  static constexpr std::array values{"knee", "hip", "shoulder", "wrist"};
};

/// Meshes in the objects' frames, such as an insert or cartilage, that stand in for their own surfaces.
struct ContactEntry {
  std::optional<Source> parent_surface;
  std::optional<Source> child_surface;
};

/// Between a point of the parent and one of the child, each in its volume's frame or by its label.
struct DistanceEntry {
  std::string name;
  std::array<std::variant<Vec3, std::string>, 2> ends;
};

enum class Side { right, left };
template <>
struct Names<Side> {
  static constexpr std::array values{"right", "left"};
};

enum class Axis { x, y, z };
template <>
struct Names<Axis> {
  static constexpr std::array values{"x", "y", "z"};
};

struct JointEntry {
  std::string name;
  std::string parent;
  std::string child;
  AnatomyEntry parent_volume_from_anatomy;
  AnatomyEntry child_volume_from_anatomy;
  AxisOrder order = AxisOrder::xyz;
  Side side = Side::right;
  std::optional<Axis> lateral_axis;  ///< z unless it is stated
  Vec3 signs = Vec3::Ones();
  std::optional<std::array<std::string, 6>> coordinates;
  bool negative_elevation = false;  ///< of the two ways to write a rotation in an order such as yxy
  std::optional<JointPreset> preset;
  std::optional<ContactEntry> contact;
  std::vector<DistanceEntry> distances;
};

/// Throws InputError unless they name two different axes.
Mat4 frame_from_axes(const OwnAxes& own);

struct TrialEntry {
  std::optional<double> frame_rate_hz;
  int first = 0;
  std::optional<int> last;
};

/// The hash of each source, by its path.
using Hashes = std::map<Path, std::string>;

struct Case {
  Path file;  ///< what messages call it; it need not exist
  std::vector<ObjectEntry> objects;
  std::vector<ViewEntry> views;
  Settings settings;
  std::optional<RadiotherapyEntry> radiotherapy;
  std::vector<JointEntry> joints;
  TrialEntry trial;
  std::string schema;              ///< for an editor's sake
  std::string as_written;          ///< the JSON that it came from, if any; only upgrade.h reads it
  std::optional<Hashes> recorded;  ///< if it came from a result: its sources as they were then

  [[nodiscard]] Path folder() const { return file.parent_path(); }
  /// Whether some view has `frames` and picks none of them.
  [[nodiscard]] bool is_sequence() const;
  /// The stated names, or else the files' own, made unique.
  [[nodiscard]] std::vector<std::string> object_names() const;
  [[nodiscard]] std::vector<std::string> view_names() const;
  /// Its index, by a name in any case. Throws InputError if there is none.
  [[nodiscard]] std::size_t object_named(const std::string& name) const;
  /// The same for several. No names stand for all.
  [[nodiscard]] std::set<std::size_t> objects_named(std::span<const std::string> names) const;
};

/// Checks all that can be checked without reading a source, however the case was made. Throws an InputError that names
/// the case and the entry.
void validate(const Case& input);

/// What an object is called where its file's name might be the patient's.
inline std::string neutral_name(std::size_t object) { return fmt::format("object{}", object); }

/// Such as "views[1]".
inline std::string place_of(const char* list, std::size_t index) { return fmt::format("{}[{}]", list, index); }

}  // namespace rayfit
