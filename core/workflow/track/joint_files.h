#pragma once

#include "core/io/output.h"
#include "core/workflow/curves/measures.h"

namespace rayfit {

/// joints.csv, helical.csv and, if the frames have times, joints.mot.
class JointFiles {
 public:
  /// `is_exported` says which poses go into joints.mot and the helical axes.
  JointFiles(Outputs& outputs, const Measures& measures, const Path& folder,
             std::function<bool(const TrackPoint&)> is_exported);

  static std::vector<Path> files_in(const Path& folder);

  /// In the order of the measures' rows.
  void add(std::size_t row, const TrackFrame& frame, bool is_stopped);
  void finish();

 private:
  /// Where a joint's next helical step begins.
  struct Anchor {
    int frame = 0;
    Rigid parent_from_child;
    Verdict verdict = Verdict::trusted;
  };

  void add_helical_step(std::size_t joint, const std::optional<Anchor>& now);

  const Measures& measures_;
  std::span<const MeasuredJoint> joints_;
  Path folder_;
  std::function<bool(const TrackPoint&)> is_exported_;
  Outputs& outputs_;
  OutputFile table_;
  OutputFile helical_;
  std::vector<std::optional<Anchor>> anchors_;
  std::vector<JointValues> values_;
  std::string motion_rows_;  ///< the header must count them
};

struct JointRow {
  int frame = 0;
  std::string joint;
  Verdict verdict = Verdict::failed;
};

/// Of the folder's joints.csv, if it has one. Throws InputError if that is damaged.
std::vector<JointRow> read_joint_verdicts(const Path& folder);

}  // namespace rayfit
