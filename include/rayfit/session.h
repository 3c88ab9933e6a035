#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <variant>

#include "error.h"
#include "results.h"

namespace rayfit {

/// A case that stays on a device, from files or from memory. One thread uses it at a time.
/// Bad input throws InputError. A pose that cannot be found is a verdict, not an exception.
class Session {
 public:
  /// Grey values by rows and then slices, with no gaps. They are borrowed: keep them alive and unchanged for as long
  /// as the session has them.
  struct Array {
    /// `width * height * depth` of them.
    std::variant<std::span<const std::uint8_t>, std::span<const std::int16_t>, std::span<const std::uint16_t>,
                 std::span<const float>>
        values;
    std::size_t width = 0;   ///< columns
    std::size_t height = 0;  ///< rows
    std::size_t depth = 1;   ///< slices or frames
  };
  /// A file, a folder or an array.
  using Source = std::variant<std::filesystem::path, Array>;
  /// From a point in the world to a pixel: `w (u, v, 1) = P (x, y, z, 1)`.
  using Projection = std::array<std::array<double, 4>, 3>;
  /// A point or a direction.
  using Vector = std::array<double, 3>;
  /// A column and a row of an image as it is stored, from 0.
  using Pixel = std::array<double, 2>;

  /// One screw or wire, or several of one size. Members mean what the keys under `screws` do.
  struct Screw {
    std::string name{};                           ///< with a file of plans, the one path to take from it
    std::optional<double> diameter_mm{};          ///< over the threads
    std::optional<double> length_mm{};            ///< of the shaft; fitted if it is left out
    std::filesystem::path mesh{};                 ///< in place of those two
    std::optional<std::array<Vector, 2>> axis{};  ///< of the mesh, from under its head to its tip
    /// A file of paths, or the entry and the tip of this one, in the volume's frame.
    std::variant<std::filesystem::path, std::array<Vector, 2>> plan{};
    std::map<int, std::array<Pixel, 2>> clicks{};  ///< by view, on its entry and its tip
    int count = 1;                                 ///< of screws with no plan and no clicks
  };

  /// Seeds or beads. Members mean what the keys under `markers` do.
  struct Markers {
    /// A file, or points by their names in the volume's frame. With neither, they are found in the volume.
    std::variant<std::filesystem::path, std::map<std::string, Vector>> points{};
    std::optional<double> diameter_mm{};  ///< 1 by default
    std::optional<double> length_mm{};    ///< by default 3 in a treatment, and else the diameter
    std::optional<bool> follow{};         ///< whether they give the pose, or only check the bone's
    bool none = false;                    ///< a treatment then matches the bone, whatever its target holds
  };

  /// A CT, a bone or an implant. Members mean what the keys of a case file do.
  struct Object {
    std::string name{};                  ///< by default the file's
    Source volume{};                     ///< left out for a mesh
    std::optional<Vector> spacing_mm{};  ///< for an array, or a file that stores none
    /// For an array, in place of `spacing_mm`: from a voxel's indices to its centre in LPS mm.
    std::optional<std::array<std::array<double, 4>, 4>> volume_from_voxel{};
    std::string units = "auto";              ///< "hu", "density" or "auto"
    std::optional<PoseMatrix> initial{};     ///< with none, the pose is searched for
    std::filesystem::path mesh{};            ///< in place of `volume`: an STL, PLY or OBJ file in mm
    std::string material{};                  ///< of a mesh: "metal", which is the default, or "bone"
    std::map<std::string, Vector> points{};  ///< to report, by their labels, in the volume's frame
    std::string motion = "rigid";            ///< or "bending", for a deformable registration
    std::vector<Screw> screws{};             ///< to find in it, and to grade
    std::optional<Markers> markers{};        ///< by default a treatment follows those in its target
    std::optional<Source> segmentation{};    ///< labels to draw; an array has the volume's size
  };

  /// A slot scanner's camera. Members mean what the keys under `slot` do. A CT's scout in DICOM needs none of them.
  struct Slot {
    std::string scanner{};                                    ///< "eos-frontal" or "eos-lateral"
    std::optional<std::array<double, 3>> first_pixel{};       ///< on the plane through the axis
    std::optional<std::array<double, 3>> column_direction{};  ///< in the world
    std::optional<std::array<double, 3>> row_direction{};     ///< in the world
    std::optional<std::array<double, 3>> towards_source{};    ///< fitted if it is left out
    std::optional<double> source_to_axis_mm{};                ///< fitted if nothing gives it
    std::string spacing{};                                    ///< "equal-steps" or "equal-angles"
    std::optional<std::array<double, 3>> axis_point{};        ///< for an image that is not centred on the axis
  };

  /// An X-ray and its camera. Members mean what the keys of a case file do.
  struct View {
    std::string name{};                                       ///< by default view0, view1, ...
    std::optional<Source> image{};                            ///< for `find_poses`
    std::optional<Source> frames{};                           ///< for `track`
    std::optional<std::array<int, 2>> size{};                 ///< for `render` and `follow` alone
    std::optional<Projection> projection{};                   ///< or else
    std::filesystem::path calibration{};                      ///< or else the image's DICOM header
    std::optional<std::array<double, 2>> pixel_spacing_mm{};  ///< at the detector
    std::string intensity = "auto";                           ///< "transmission", "attenuation" or "auto"
    std::optional<bool> log{};                                ///< whether the logarithm is still to be taken
    std::optional<Source> mask{};                             ///< pixels that hold 0 are left out
    std::string camera{};                                     ///< how well it is known: "exact", "nominal" or "unknown"
    std::filesystem::path distortion{};                       ///< a file, or "auto" to fit one
    std::optional<Slot> slot{};                               ///< in place of a projection or a calibration
  };

  /// By the keys of a case file's `settings`, such as {{"search", "local"}, {"max_shift_mm", 20}}. They are laid over
  /// the case's own.
  using Settings = std::map<std::string, std::variant<bool, int, double, std::string>>;

  /// The files to write of a result, as the flags of `rayfit register` do. An empty path leaves that one out.
  struct Files {
    std::filesystem::path output{};                ///< the result file
    std::filesystem::path report{};                ///< one HTML page
    std::filesystem::path overlay{};               ///< a folder, for each X-ray under the DRR's edges
    std::vector<std::filesystem::path> exports{};  ///< by extension: .tfm, .tra, .jts, .csv, .dcm or .mrb
    std::filesystem::path bend_field{};            ///< the deformation as a displacement field (.mha)
    std::filesystem::path bent_volume{};           ///< the deformed CT (.nii.gz)
    std::filesystem::path metric_images{};         ///< a folder, for what the metric compared last
    bool identify = false;                         ///< whether the report and the exports may name the patient
    bool with_doubtful = false;                    ///< exports doubtful poses in the formats that cannot mark them too
    std::filesystem::path labels{};                ///< a folder, for the X-rays with their trusted masks and points
  };

  /// What `find_poses` is to do.
  struct Request {
    std::vector<PoseMatrix> initial{};                ///< one for each object, in place of the case's own
    Settings settings{};                              ///< for this run alone
    std::function<void(const Progress&)> progress{};  ///< called on this thread
    std::stop_token stop{};  ///< the result then holds the best poses so far, and none that was cut short is trusted
    std::vector<std::string> objects{};  ///< to fit, while the others are only drawn in; none means all
    bool stay_near = false;              ///< an object whose best fit lies far from its initial pose is left there
    Files files{};                       ///< to write
  };

  /// The half-widths of 95% intervals, along and about the world's axes.
  struct Uncertainty {
    Vector centre{};                    ///< of the rotations, in the world
    Vector translation_mm{};            ///< of that centre
    Vector rotation_degrees{};          ///< about that centre
    double along_first_beam_mm = 0;     ///< depth, as the first view sees it
    double across_first_beam_mm = 0;    ///< in the worst direction across that beam
    double worst_rotation_degrees = 0;  ///< about any axis
  };

  /// Where one of an object's points has come to lie.
  struct Point {
    Vector world{};             ///< in mm
    std::vector<Pixel> pixels;  ///< in each view; NaN where a distortion's table does not cover it
    double radius_mm = 0;       ///< holds its true position 95% of the time
    std::string verdict{};      ///< its own; an object is trusted only if all its points are
  };

  /// How a piece of a CT has moved against the piece before it, along and about the CT's axes.
  struct RelativePose {
    std::string reference{};                ///< that piece's name
    PoseMatrix reference_from_piece{};      ///< the identity if they lie as they did in the CT
    Vector centre{};                        ///< of the piece, in the CT
    Vector translation_mm{};                ///< of that centre
    Vector rotation_degrees{};              ///< a rotation vector
    Vector translation_half_widths_mm{};    ///< of 95% intervals
    Vector rotation_half_widths_degrees{};  ///< of 95% intervals
    std::string verdict{};                  ///< the worse of the two poses'
  };

  /// How a screw lies against the surface of its bone.
  struct Breach {
    char grade = 'A';               ///< by Gertzbein and Robbins, from A to E
    std::string possible_grades{};  ///< each that the bound allows, such as "AB"
    double depth_mm = 0;            ///< by which it stands out of the bone; if negative, it stays that far within
    double least_mm = 0;            ///< of the 95% interval
    double most_mm = 0;             ///< of the 95% interval
    std::string side{};  ///< the patient's: "left", "right", "anterior", "posterior", "superior" or "inferior"
    Vector place{};      ///< on the screw, in the volume's frame
  };

  /// How a screw differs from its plan.
  struct PlanDeviation {
    double entry_mm = 0;  ///< from the planned entry to its axis
    double tip_mm = 0;    ///< between the tips
    double degrees = 0;   ///< between the directions
  };

  /// Where a screw was found, in the volume's frame. Its bounds hold 95% of the errors.
  struct PlacedScrew {
    Vector entry{};                            ///< where its axis meets the bone
    Vector tip{};                              ///< in mm
    Vector direction{};                        ///< of length 1, towards the tip
    double length_mm = 0;                      ///< of its shaft
    double entry_radius_mm = 0;                ///< across its axis
    double tip_radius_mm = 0;                  ///< in any direction
    double direction_degrees = 0;              ///< the direction's bound
    std::string bounds_cover{};                ///< "all-axes", or "across-beams" if only one beam shows it
    std::optional<PlanDeviation> from_plan{};  ///< none if it has no plan
    std::optional<Breach> breach{};            ///< none if only one beam shows it, or it ends beyond the CT
  };

  /// What `find_poses` found of one screw.
  struct FoundScrew {
    std::string name{};                       ///< its plan's, or the stated one
    std::string verdict{};                    ///< its own; "failed" if it was not found
    std::vector<std::string> reasons{};       ///< for the verdict
    std::vector<std::string> reason_codes{};  ///< one for each reason
    std::optional<PlacedScrew> placed{};      ///< none if it was not found
  };

  /// What `find_poses` found of one marker.
  struct FoundMarker {
    std::string name{};                          ///< the stated one, or such as "marker 1"
    std::string state{};                         ///< "found", "migrated", "not-found" or "out-of-view"
    Vector world{};                              ///< where its rays meet
    double residual_mm = 0;                      ///< from where the markers' pose has it
    std::vector<std::optional<Pixel>> pixels{};  ///< by view
  };

  /// How one of a case's joints stands.
  struct Joint {
    std::string name{};                                  ///< the case's
    std::string verdict{};                               ///< no better than its two objects'
    Vector translation_mm{};                             ///< of the child's anatomical frame in the parent's
    Vector angles_degrees{};                             ///< in the joint's order
    std::optional<Vector> translation_half_widths_mm{};  ///< of 95% intervals
    std::optional<Vector> angle_half_widths_degrees{};   ///< of 95% intervals
    std::string reason{};                                ///< if no joint of its preset could stand so
  };

  /// What `find_poses` found of one object.
  struct Pose : FoundPose {
    std::vector<std::string> reason_codes;   ///< one for each reason; unlike the words, they never change
    std::vector<std::string> remedies;       ///< one for each reason: what to try, or else empty
    std::optional<Uncertainty> uncertainty;  ///< none if nothing matched
    std::map<std::string, Point> points;     ///< by their labels
    /// The mean error at its points, or else over the bone in view, stays under this 95% of the time.
    double error_bound_mm = 0;
    std::string error_bound_covers{};             ///< "all-axes", or "across-beams" if it and the radii leave depth out
    std::optional<RelativePose> relative_pose{};  ///< if it and the piece before it have matched
    std::vector<FoundScrew> screws{};             ///< as the object lists them
    std::vector<FoundMarker> markers{};           ///< empty if it has none, or they were not sought
    std::optional<PoseMatrix>
        world_from_bone{};  ///< the bony match, if the markers gave the pose and the bone was found
  };

  /// A view's camera as the registration used it, and so after any self-calibration.
  struct Camera {
    std::string name;           ///< the view's
    std::array<int, 2> size{};  ///< the image's width and height
    Projection projection{};    ///< to pixels with any distortion corrected; `w` is the depth in mm
    std::string kind;           ///< "exact" if it was taken as given; "nominal" or "unknown" if it was fitted
    std::string travel;         ///< of the source over the image: "none", or for a slot camera "across" or "down"
    std::optional<Slot> slot;   ///< its side, distance and spacing
  };

  /// What `find_poses` gives.
  struct Result {
    std::vector<Pose> objects;          ///< in the case's order
    std::vector<std::string> warnings;  ///< of the case, the run and its files
    bool cancelled = false;             ///< the run was stopped
    std::string json;                   ///< the result file's text, with paths as they read from the case's folder
    std::vector<Camera> cameras;        ///< by view
    std::vector<Joint> joints{};        ///< of a case file
  };

  /// What `track` and `import_track` are to do. All from `cutoff_hz` on are about the files, and need the folder.
  struct TrackRequest {
    /// Gets the files of `rayfit track`, and a checkpoint to go on from.
    std::optional<std::filesystem::path> folder{};
    Settings settings{};                                                  ///< for this run alone
    std::function<void(int frame, const std::string& error)> progress{};  ///< `error` says why a frame is left out
    std::stop_token stop{};      ///< frames that were not reached then have no pose
    std::optional<int> first{};  ///< the first frame to work on, from 0
    std::optional<int> last{};   ///< the last one
    /// To track, while the folder's poses of the others stay; none means all. For an import, the one that a file of one
    /// nameless object is of.
    std::vector<std::string> objects{};
    std::optional<double> cutoff_hz{};  ///< of a zero-lag Butterworth filter
    double smooth = 0;                  ///< or else a Gaussian's sigma in frames
    bool trusted_only = false;          ///< leaves even hand-set and imported poses out of files with no verdicts
    std::filesystem::path movie{};      ///< an MP4 file of the frames under the objects' edges
    bool with_doubtful = false;         ///< puts doubtful poses into the files that cannot mark them too
    std::vector<int> maps{};            ///< frames for which the joints' distance maps are written
  };

  /// One quantity of a joint or an object along a track: a column of curves.csv.
  struct Curve {
    std::string key;                    ///< the column's name, such as "knee_flexion_degrees"
    std::string of;                     ///< the joint or the object
    std::string name;                   ///< such as "flexion"
    std::string unit;                   ///< "mm" or "degrees"
    std::vector<double> values;         ///< by frame; NaN where there is none
    std::vector<std::string> verdicts;  ///< by frame
  };

  /// What `rayfit plot` takes.
  struct PlotRequest {
    std::vector<std::filesystem::path> trials{};  ///< tracks' folders, or their curves.csv
    std::vector<std::string> curves{};            ///< their keys, or enough of those words
    std::filesystem::path output{};               ///< an SVG file
    std::string against{};                        ///< "time", "frame" or a curve; by default the time if there is one
    std::vector<std::string> labels{};            ///< for the trials
  };

  /// How one object stands in one frame.
  struct TrackedPose {
    std::optional<PoseMatrix> world_from_volume;  ///< none where the object is lost, or the frame was not reached
    std::string verdict;                          ///< "trusted", "doubtful" or "failed"
    double score = 0;                             ///< the metric on the finest level
    std::vector<std::string> reason_codes;        ///< as in poses.csv
    double uncertainty_mm = 0;                    ///< the largest 95% half-width; 0 if it is not known
    double uncertainty_degrees = 0;               ///< the same of the rotation
    std::vector<Projection> projections{};        ///< by view, if the cameras were fitted
    std::vector<Vector> points{};  ///< of a deformable object, in the world and in the order of their labels
  };

  /// What the views show at one moment.
  struct Frame {
    double time = 0;                        ///< in seconds, by any clock
    std::vector<Source> images{};           ///< one for each view; arrays are copied before the next frame is asked for
    std::vector<Projection> projections{};  ///< one for each view, if the cameras have moved from the case's
  };

  /// How an object stands against its plan or its reference pose.
  struct Tolerance {
    std::string position;                     ///< "within", "within-across-beam", "outside" or "unknown"
    std::string event;                        ///< "left" or "returned" in the frame in which it does, and else empty
    std::optional<double> deviation_mm;       ///< none unless the pose is trusted
    std::optional<double> deviation_degrees;  ///< likewise
    std::optional<Vector>
        shift_mm{};  ///< of the target from a plan, along the couch's axes, by this frame and the earlier ones
    std::optional<Vector> shift_half_widths_mm{};  ///< of 95% intervals
  };

  /// What `follow` says of one frame.
  struct Answer {
    int frame = 0;                      ///< counts all that have come, from 0
    double time = 0;                    ///< the frame's own
    int dropped = 0;                    ///< frames since the last answer, for a newer one
    double delay_ms = 0;                ///< from the frame's arrival
    std::vector<Pose> objects;          ///< each with the verdict of this frame alone
    std::vector<Tolerance> tolerances;  ///< by object; empty if there is no tolerance
    std::vector<Camera> cameras;        ///< by view
    std::vector<std::string> warnings;  ///< of the case and the frame
    std::string json;                   ///< as `rayfit serve` sends it
  };

  /// What `follow` is to do.
  struct FollowRequest {
    std::function<void(const Answer&)> on_answer{};  ///< called on this thread
    /// Whether frames come at their own pace. They are then asked for on another thread, and only the newest is
    /// answered.
    bool live = false;
    std::filesystem::path folder{};  ///< gets a poses.csv that grows by each answer
    /// What the tolerance is about, if not a plan: "first" for the first trusted pose, "initial", or a file of poses.
    std::string reference{};
    std::optional<double> tolerance_mm{};       ///< by default the plan's, or 2
    std::optional<double> tolerance_degrees{};  ///< by default the plan's, or 1
    Settings settings{};                        ///< for this run alone
    std::stop_token stop{};                     ///< it takes effect once `frames` has returned
  };

  /// What `locate` is to find.
  struct Clicks {
    std::map<int, Pixel> pixels{};  ///< by view, of one thing
    int object = 0;                 ///< in whose volume
    double click_error = 0.5;       ///< a click's standard deviation in pixels
  };

  /// A click's ray in the volume's frame.
  struct Ray {
    int view = 0;          ///< that was clicked
    Vector through{};      ///< where it passes the point, or else the bone
    Vector direction{};    ///< of length 1, away from the source
    double radius_mm = 0;  ///< holds the true ray there 95% of the time
  };

  /// What `locate` gives.
  struct Location {
    std::string verdict;               ///< trusted if the registration is, and the rays meet as nearly as they should
    std::vector<std::string> reasons;  ///< for any doubt
    std::vector<Ray> rays;             ///< one for each click
    std::optional<Vector> point;       ///< in the volume's frame; one click gives none
    double radius_mm = 0;              ///< holds the true point 95% of the time
    double miss_mm = 0;                ///< by which the rays miss each other
  };

  /// How one case of a batch stands.
  struct BatchCase {
    std::string name;        ///< that its files begin with
    std::string status;      ///< its worst verdict, or "error", or "pending"
    std::string message;     ///< the first reason, or the error
    std::string error_code;  ///< as `InputError::code`; empty unless the status is "error"
  };

  /// What may be given beside a planning system's export. Members mean what the keys under `radiotherapy` do.
  struct Treatment {
    std::filesystem::path volume{};                   ///< the CT, if the export does not hold it
    std::string match{};                              ///< a structure's name
    std::optional<Markers> markers{};                 ///< by default those in the target
    std::optional<int> couch_axes{};                  ///< 3, 4 or, by default, 6
    std::optional<double> tolerance_mm{};             ///< 2 by default
    std::optional<double> tolerance_degrees{};        ///< 1 by default
    std::optional<std::array<double, 6>> expected{};  ///< the correction that a phantom should need
  };

  /// What `motion` is to do. Members mean what the flags of `rayfit motion` do.
  struct MotionRequest {
    std::filesystem::path source{};  ///< a planning system's export
    std::filesystem::path folder{};  ///< for the table and the page; may be empty
    std::string fraction{};          ///< its date, if there are several
    Treatment treatment{};           ///< beside the export
    Settings settings{};             ///< of each image's match
    bool pdf = false;                ///< writes the page as a PDF too
    bool identify = false;           ///< whether the page may name the patient
    std::string device = "auto";     ///< as for a session
    std::stop_token stop{};          ///< the images so far are then kept
  };

  /// Where the target was in one image.
  struct MotionImage {
    double seconds = 0;                      ///< since the first
    double gantry_degrees = 0;               ///< of the imaging source
    std::string verdict{};                   ///< of its match
    std::string position{};                  ///< "within-across-beam", "outside" or "unknown"
    std::optional<double> across_beam_mm{};  ///< from the plan; this and the next two are none unless it is trusted
    std::optional<Vector> shift_mm{};        ///< lateral, longitudinal and vertical
    std::optional<Vector> half_widths_mm{};  ///< of 95% intervals
  };

  /// What `motion` gives.
  struct Motion {
    std::vector<MotionImage> images{};           ///< by their times
    std::optional<std::size_t> first_outside{};  ///< the image in which the tolerance was first left
    std::string conclusion{};                    ///< in a sentence or two
    std::vector<std::string> warnings{};         ///< of the export and the images
  };

  /// What `commission` is to do. Members mean what the flags of `rayfit commission` do.
  struct CommissioningRequest {
    std::filesystem::path phantom{};  ///< an export with a set of images for each position of the couch
    std::filesystem::path folder{};   ///< for the record and the page; may be empty
    std::filesystem::path applied{};  ///< a table of the shifts, in place of the images' read-outs
    std::filesystem::path ball{};     ///< a folder of images of a ball bearing
    double ball_mm = 5;               ///< its diameter
    bool stereotactic = false;        ///< takes the tolerances for SRS and SBRT
    Treatment treatment{};            ///< beside the export
    bool pdf = false;                 ///< writes the page as a PDF too
    std::string device = "auto";      ///< as for a session
    std::stop_token stop{};           ///< the checks so far are then kept
  };

  /// One measure of a machine, against its tolerance.
  struct MachineCheck {
    std::string kind{};                ///< "expected", "shift", "scale" or "ball"
    std::string of{};                  ///< the images
    std::string what{};                ///< such as an axis
    double nominal = 0;                ///< in mm or degrees
    std::optional<double> measured{};  ///< none if the match is not trusted
    double half_width = 0;             ///< of its 95% interval
    std::string state{};               ///< "passed", "unsure" or "failed"
  };

  /// What `commission` gives.
  struct Commissioning {
    std::string state{};                  ///< the worst of the checks'
    std::vector<MachineCheck> checks{};   ///< the ball's first
    std::vector<std::string> warnings{};  ///< of the export and the images
  };

  /// What `batch` is to do.
  struct BatchRequest {
    std::vector<std::filesystem::path> cases{};        ///< case files, folders of them, tables and exports of many days
    std::filesystem::path folder{};                    ///< for the results and the summary
    Settings settings{};                               ///< laid over each case's own
    bool reports = false;                              ///< an HTML report for each case
    std::string shard{};                               ///< "K/N"; by default a Slurm array's task, or else all
    std::string device = "auto";                       ///< as for a session
    std::function<void(const BatchCase&)> progress{};  ///< hears of each case, on this thread
    std::function<void(const std::string&)> on_warning{};  ///< hears of each warning, on this thread
    std::stop_token stop{};                                ///< cases that were not reached are then pending
    Treatment treatment{};                                 ///< for the cases of an export
    bool pdf = false;                                      ///< writes the summary's page as a PDF too
    bool labels = false;  ///< writes each case's X-rays with their trusted masks and points
  };

  /// Opens a case, a result or an Autoscoper trial. `device` is "auto", "cpu", "cuda" or "cuda:N".
  explicit Session(const std::filesystem::path& case_file, const std::string& device = "auto");
  /// Opens a case that is given member by member.
  Session(const std::vector<Object>& objects, const std::vector<View>& views, const std::string& device = "auto");
  /// Takes the case over.
  Session(Session&& other) noexcept;
  /// Closes its own case, and takes the other over.
  Session& operator=(Session&& other) noexcept;
  /// Frees the device's memory.
  ~Session();

  /// The device in use.
  [[nodiscard]] std::string device() const;
  /// What was assumed where the case and its files are silent.
  [[nodiscard]] std::vector<std::string> assumptions() const;
  /// What looked wrong in them, and what the last track or import had to say.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// New X-rays of the same objects, whose volumes stay on the device. If they are refused, the old ones stay.
  void set_views(const std::vector<View>& views);

  /// The DRR of a view, with one pose for each object or else their initial poses. Given poses are drawn through the
  /// cameras that the last registration fitted, if it fitted any.
  Radiograph render(int view, const std::vector<PoseMatrix>& world_from_volume = {});
  /// The same for each label. The `measure` is its "share" of the DRR, or the "path" through it.
  std::vector<LabelImage> render_labels(int view, const std::string& measure,
                                        const std::vector<PoseMatrix>& world_from_volume = {});

  /// How well each pose of one object fits, through the same cameras; higher is better. Each `level` from 0 to 2 is
  /// finer.
  std::vector<double> score(const std::vector<PoseMatrix>& world_from_volume, int object = 0, int level = 2,
                            const Settings& settings = {});

  /// Registers the objects to the views.
  Result find_poses(const Request& request);
  /// The same, as the case says.
  Result find_poses();

  /// Follows the objects through the views' frames. The result is indexed by frame and object.
  std::vector<std::vector<TrackedPose>> track(const TrackRequest& request);
  /// The same, as the case says.
  std::vector<std::vector<TrackedPose>> track();

  /// Follows the objects through frames that `frames` gives one by one, until it gives none. The case's views lend
  /// their sizes and cameras.
  void follow(const std::function<std::optional<Frame>()>& frames, const FollowRequest& request);

  /// Reads a poses.csv, Autoscoper's .tra or JointTrack's .jts as a track of this case. A folder gets the files of
  /// `rayfit kinematics`.
  std::vector<std::vector<TrackedPose>> import_track(const std::filesystem::path& poses, const TrackRequest& request);
  /// The same, with no files.
  std::vector<std::vector<TrackedPose>> import_track(const std::filesystem::path& poses);

  /// The angles, contact and other curves of the last track or import, after any smoothing.
  [[nodiscard]] std::vector<Curve> curves() const;
  /// Draws the curves of tracks' folders, and returns any warnings.
  static std::vector<std::string> plot(const PlotRequest& request);

  /// Finds in the CT what is seen at the clicked pixels, given a result of this session.
  Location locate(const Result& result, const Clicks& clicks);
  /// The same, given a result file.
  static Location locate(const std::filesystem::path& result_file, const Clicks& clicks);

  /// Does what `rayfit batch` does, and returns how all of the folder's cases stand.
  static std::vector<BatchCase> batch(const BatchRequest& request);
  /// Follows a treatment's target through the RT Images of one fraction.
  static Motion motion(const MotionRequest& request);
  /// Checks a treatment machine's couch and imager against TG-142.
  static Commissioning commission(const CommissioningRequest& request);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace rayfit
