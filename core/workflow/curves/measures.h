#pragma once

#include <mutex>

#include "core/case/loaded_case.h"
#include "core/contact/contact.h"
#include "core/tracking/track.h"
#include "core/workflow/curves/curves.h"

namespace rayfit {

/// None unless both of the joint's objects are seen, and it has its frames.
std::optional<Rigid> joint_pose(const Joint& joint, const TrackFrame& frame);

/// `Joint::values` frame by frame. The angles run on past 180 degrees, but a doubtful pose adds no turn to a trusted
/// one.
class JointValues {
 public:
  explicit JointValues(const Joint& joint) : joint_(joint) {}

  std::optional<Vec6> next(const TrackFrame& frame);

 private:
  const Joint& joint_;
  Vec6 last_ = Vec6::Zero();
  Vec6 last_standing_ = Vec6::Zero();
};

/// A joint along one track.
struct MeasuredJoint {
  Joint joint;                             ///< with the track's neutral frame taken
  std::shared_ptr<const Contact> contact;  ///< may be null
  std::vector<std::string> regions;        ///< "medial" and "lateral", or one with no name
  // By row:
  std::vector<std::vector<Touch>> touches;  ///< in the order of `regions`; none where the joint is not seen
  std::vector<bool> is_implausible;         ///< whatever the verdicts of its objects
};

struct Measures {
  Curves curves;
  std::vector<MeasuredJoint> joints;
  Warnings warnings;

  /// Whether a joint is doubted for a cause of its own.
  [[nodiscard]] bool has_doubted_joint() const;
};

/// Measures the tracks of one case. Several threads may use it at once.
class TrackMeter {
 public:
  /// Reads and indexes the joints' surfaces, and tells `findings` what it takes for granted of them.
  TrackMeter(const Case& input, const LoadedCase& loaded, Findings& findings);

  /// Null for a joint with no contact.
  [[nodiscard]] const std::shared_ptr<const Contact>& contact(std::size_t joint) const { return contacts_[joint]; }

  struct Names {
    std::vector<std::string> objects;
    std::vector<std::string> views;
  };
  /// A row for each of the `frames`.
  [[nodiscard]] Measures measure(const Track& track, const std::vector<int>& frames, const std::vector<double>& seconds,
                                 const Names& names) const;

 private:
  /// By joint, and by the bytes of the poses that they are for.
  using Touches = std::map<std::pair<std::size_t, std::string>, std::vector<Touch>>;

  void find_touches(std::size_t index, std::span<const TrackFrame> rows, MeasuredJoint& measured, Touches& kept) const;

  std::vector<Joint> joints_;
  std::vector<std::shared_ptr<const Contact>> contacts_;
  std::vector<Vec3> centres_;
  double deepest_mm_;
  // A window measures a track and its filtered twin again after each edit, which leaves most frames as they were.
  mutable std::mutex mutex_;
  mutable std::array<std::shared_ptr<const Touches>, 2> last_touches_;
};

}  // namespace rayfit
