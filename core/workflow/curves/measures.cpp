#include "core/workflow/curves/measures.h"

#include "core/base/parallel.h"
#include "core/workflow/curves/joint_contact.h"

namespace rayfit {
namespace {

using Rows = std::span<const TrackFrame>;

/// Adds a quantity for each name. `at` gives their values in a row, or none.
template <class Values>
void add_quantities(CurveSet& subject, const std::string& group, const char* unit, std::span<const std::string> names,
                    const Values& at) {
  const std::size_t first = subject.quantities.size();
  for (const std::string& name : names) subject.quantities.push_back({name, unit, group});
  for (std::size_t row = 0; row < subject.verdicts.size(); ++row) {
    const std::vector<double> values = at(row);
    for (std::size_t k = 0; k < names.size(); ++k)
      subject.quantities[first + k].values.push_back(k < values.size() ? values[k] : NAN);
  }
}

std::vector<double> listed(const Vec3& values) { return {values.begin(), values.end()}; }

CurveSet subject_of_object(Rows rows, std::size_t object, const Vec3& centre, const TrackMeter::Names& names) {
  CurveSet subject{names.objects[object]};
  std::optional<Rigid> first;
  std::vector<std::optional<Vec6>> steps;
  for (const TrackFrame& row : rows) {
    subject.verdicts.push_back(row[object].verdict);
    const std::optional<Rigid> pose = row[object].seen();
    if (!first) first = pose;
    steps.push_back(pose && first ? std::optional(step_between(*first, *pose, centre)) : std::nullopt);
  }
  add_quantities(
      subject, "rotation", "degrees", std::array<std::string, 3>{"about x", "about y", "about z"},
      [&](std::size_t row) { return steps[row] ? listed(degrees(1) * steps[row]->tail<3>()) : std::vector<double>(); });
  add_quantities(subject, "translation", "mm", std::array<std::string, 3>{"x", "y", "z"},
                 [&](std::size_t row) { return steps[row] ? listed(steps[row]->head<3>()) : std::vector<double>(); });
  std::vector<std::string> residuals;
  for (const std::string& view : names.views) residuals.push_back("residual in " + view);
  if (residuals.size() > 1)
    add_quantities(subject, "residuals", "mm", residuals,
                   [&](std::size_t row) { return rows[row][object].residuals_mm; });
  return subject;
}

/// Grood and Suntay's: along the floating axis, the child's long one and the parent's lateral one.
Vec3 along_joint_axes(const Rigid& parent_from_child) {
  const Vec3 length = parent_from_child.linear().col(1);
  const Vec3 shift = parent_from_child.translation();
  return {shift.dot(length.cross(Vec3::UnitZ()).normalized()), shift.dot(length), shift.z()};
}

void add_motion(CurveSet& subject, const Joint& joint, Rows rows) {
  std::vector<std::optional<Vec6>> values;
  JointValues angles(joint);
  for (const TrackFrame& row : rows) {
    std::optional<Vec6>& own = values.emplace_back(angles.next(row));
    if (own && joint.entry.preset && joint.entry.order == AxisOrder::zxy)
      own->head<3>() = along_joint_axes(joint_pose(joint, row).value());
  }
  add_quantities(subject, "angles", "degrees", joint.angle_names(),
                 [&](std::size_t row) { return values[row] ? listed(values[row]->tail<3>()) : std::vector<double>(); });
  add_quantities(subject, "translation", "mm", joint.direction_names(),
                 [&](std::size_t row) { return values[row] ? listed(values[row]->head<3>()) : std::vector<double>(); });
}

void add_distances(CurveSet& subject, const Joint& joint, Rows rows) {
  std::vector<std::string> names;
  for (const DistanceEntry& distance : joint.entry.distances) names.push_back(distance.name + " length");
  add_quantities(subject, "lengths", "mm", names, [&](std::size_t row) {
    const std::optional<Rigid> parent = rows[row][joint.parent].seen();
    const std::optional<Rigid> child = rows[row][joint.child].seen();
    std::vector<double> lengths;
    for (std::size_t i = 0; parent && child && i < names.size(); ++i)
      lengths.push_back((*parent * joint.attachments[i][0] - *child * joint.attachments[i][1]).norm());
    return lengths;
  });
}

void add_contact(CurveSet& subject, const MeasuredJoint& measured) {
  const Joint& joint = measured.joint;
  const auto add = [&](const std::string& group, const std::string& name, const auto& value_of) {
    std::vector<std::string> names;
    for (const std::string& region : measured.regions)
      names.push_back(region.empty() ? name : fmt::format("{} {}", region, name));
    add_quantities(subject, group, "mm", names, [&](std::size_t row) {
      std::vector<double> values;
      std::ranges::transform(measured.touches[row], std::back_inserter(values), value_of);
      return values;
    });
  };
  const auto add_point = [&](const std::string& name, Vec3 Touch::*point, const Rigid& volume_from_anatomy) {
    for (int axis = 0; axis < 3; ++axis) {
      const std::string direction = joint.direction_names()[axis];
      add(fmt::format("{}, {}", name, direction), fmt::format("{} {}", name, direction),
          [&](const Touch& touch) { return joint.as_right(volume_from_anatomy.inverse() * (touch.*point))[axis]; });
    }
  };
  add("gap", "gap", [](const Touch& touch) { return touch.gap_mm; });
  if (joint.entry.preset == JointPreset::knee) add_point("lowest", &Touch::lowest, joint.child_volume_from_anatomy);
  add_point("closest", &Touch::on_child, joint.child_volume_from_anatomy);
  add_point("closest on parent", &Touch::on_parent, joint.parent_volume_from_anatomy);
}

/// Returns whether that frame's poses stand.
bool take_neutral_frame(const Track& track, Joint& joint, Warnings& warnings) {
  const int index = joint.awaited_frame.value();
  const TrackFrame frame = index < track.frames ? track.frame(index) : TrackFrame();
  const bool is_seen = !frame.empty() && frame[joint.parent].seen() && frame[joint.child].seen();
  if (is_seen) joint.make_neutral(frame[joint.parent].pose.value(), frame[joint.child].pose.value());
  if (is_seen && frame[joint.parent].stands() && frame[joint.child].stands()) return true;
  warnings.emplace_back(Code::implausible_joint, fmt::format("Joint '{}' is {}, as its neutral frame {} is {}.",
                                                             joint.entry.name, is_seen ? "doubtful" : "not measured",
                                                             index, is_seen ? "doubtful" : "not tracked"));
  return false;
}

bool is_like_a_knee(const Joint& joint, Rows rows, std::span<const Vec3> centres, Warnings& warnings) {
  std::vector<std::array<Rigid, 2>> poses;
  for (const TrackFrame& row : rows) {
    if (joint_pose(joint, row) && row[joint.parent].stands() && row[joint.child].stands())
      poses.push_back({row[joint.parent].pose.value(), row[joint.child].pose.value()});
  }
  const auto doubt = joint.unlike_a_knee(poses, {centres[joint.parent], centres[joint.child]});
  if (doubt) warnings.emplace_back(Code::implausible_joint, *doubt);
  return !doubt;
}

void check_penetration(MeasuredJoint& measured, const std::vector<int>& frames, double deepest_mm, Warnings& warnings) {
  std::vector<std::pair<double, int>> deep;
  for (std::size_t row = 0; row < measured.touches.size(); ++row) {
    if (measured.touches[row].empty()) continue;
    const double depth = -std::ranges::min(measured.touches[row], {}, &Touch::gap_mm).gap_mm;
    if (depth <= deepest_mm) continue;
    measured.is_implausible[row] = true;
    deep.emplace_back(depth, frames[row]);
  }
  if (deep.empty()) return;
  warnings.emplace_back(
      Code::penetration,
      fmt::format("The bodies of joint '{}' penetrate each other by over {:g} mm in {} frames, and most, by "
                  "{:.1f} mm, in frame {}. A pose or a surface is wrong, so the joint is doubtful there.",
                  measured.joint.entry.name, deepest_mm, deep.size(), std::ranges::max(deep).first,
                  std::ranges::max(deep).second));
}

/// A joint may be called as an object is, and two names may differ only by an underscore.
void make_keys_distinct(std::vector<CurveSet>& subjects) {
  std::set<std::string> keys;
  for (CurveSet& subject : subjects) {
    while (!keys.insert(subject.key_of({"verdict"})).second) subject.name += '+';
    for (Quantity& quantity : subject.quantities) {
      while (!keys.insert(subject.key_of(quantity)).second) quantity.name += '+';
    }
  }
}

}  // namespace

std::optional<Rigid> joint_pose(const Joint& joint, const TrackFrame& frame) {
  const std::optional<Rigid> parent = frame[joint.parent].seen();
  const std::optional<Rigid> child = frame[joint.child].seen();
  return parent && child && !joint.awaited_frame ? std::optional(joint.parent_from_child(*parent, *child))
                                                 : std::nullopt;
}

std::optional<Vec6> JointValues::next(const TrackFrame& frame) {
  const std::optional<Rigid> pose = joint_pose(joint_, frame);
  if (!pose) return std::nullopt;
  const bool stands = frame[joint_.parent].stands() && frame[joint_.child].stands();
  last_ = joint_.values(*pose, stands ? last_standing_ : last_);
  if (stands) last_standing_ = last_;
  return last_;
}

bool Measures::has_doubted_joint() const {
  return std::ranges::any_of(joints, [](const MeasuredJoint& one) {
    return std::count(one.is_implausible.begin(), one.is_implausible.end(), true) > 0;
  });
}

TrackMeter::TrackMeter(const Case& input, const LoadedCase& loaded, Findings& findings)
    : joints_(loaded.joints), deepest_mm_(input.settings.max_error_mm) {
  const std::vector<Object>& objects = loaded.scene.objects;
  for (const Object& object : objects) centres_.push_back(object.volume->centre());
  for (const Joint& joint : joints_) {
    contacts_.push_back(naming(input.file, [&] {
      return at_place(fmt::format("joint '{}'", joint.entry.name),
                      [&] { return contact_of(joint, objects, findings); });
    }));
  }
  const std::string of_depth =
      "one view hardly fixes depth, so a joint's translations and contact are weak along its beam";
  if (!joints_.empty() && !where_views_cross(loaded.scene.views) &&
      std::ranges::count(findings.assumptions, of_depth) == 0)
    findings.assumptions.push_back(of_depth);
}

void TrackMeter::find_touches(std::size_t index, Rows rows, MeasuredJoint& measured, Touches& kept) const {
  const Joint& joint = measured.joint;
  const auto known = [this] {
    const std::scoped_lock lock(mutex_);
    return last_touches_;
  }();
  const Vec3 up = joint.child_volume_from_anatomy.linear().col(1);
  std::vector<std::string> keys(rows.size());
  parallel_for(static_cast<int>(rows.size()), 1, [&](int row) {
    if (!joint_pose(joint, rows[row])) return;
    const Rigid child_from_parent =
        rows[row][joint.child].pose.value().inverse() * rows[row][joint.parent].pose.value();
    Mat4 asked = child_from_parent.matrix();
    asked.row(3).head<3>() = up;
    keys[row].assign(reinterpret_cast<const char*>(asked.data()), sizeof(asked));
    const auto has_it = [&](const auto& earlier) { return earlier && earlier->contains({index, keys[row]}); };
    const auto before = std::ranges::find_if(known, has_it);
    measured.touches[row] =
        before != known.end() ? (*before)->at({index, keys[row]}) : measured.contact->touches(child_from_parent, up);
  });
  for (std::size_t row = 0; row < rows.size(); ++row) {
    kept[{index, keys[row]}] = measured.touches[row];
    if (joint.entry.side == Side::left) std::ranges::reverse(measured.touches[row]);
  }
}

Measures TrackMeter::measure(const Track& track, const std::vector<int>& frames, const std::vector<double>& seconds,
                             const Names& names) const {
  Measures all{{frames, seconds}};
  std::vector<TrackFrame> rows;
  std::ranges::transform(frames, std::back_inserter(rows), track.frame);
  auto kept = std::make_shared<Touches>();
  for (std::size_t i = 0; i < joints_.size(); ++i) {
    MeasuredJoint& measured = all.joints.emplace_back(MeasuredJoint{joints_[i], contacts_[i]});
    Joint& joint = measured.joint;
    const bool is_knee = joint.entry.preset == JointPreset::knee;
    const bool has_frames = !joint.awaited_frame || take_neutral_frame(track, joint, all.warnings);
    const bool has_plausible_poses = !is_knee || is_like_a_knee(joint, rows, centres_, all.warnings);
    measured.is_implausible.assign(rows.size(), !joint.doubt.empty() || !has_frames || !has_plausible_poses);
    measured.touches.resize(rows.size());
    if (measured.contact) {
      measured.regions = measured.contact->has_two_condyles() ? std::vector<std::string>{"medial", "lateral"}
                                                              : std::vector<std::string>{""};
      find_touches(i, rows, measured, *kept);
      check_penetration(measured, frames, deepest_mm_, all.warnings);
    }
    CurveSet& subject = all.curves.subjects.emplace_back(CurveSet{joint.entry.name});
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const Verdict own = joint.awaited_frame            ? Verdict::failed
                          : measured.is_implausible[row] ? Verdict::doubtful
                                                         : Verdict::trusted;
      subject.verdicts.push_back(std::max({own, rows[row][joint.parent].verdict, rows[row][joint.child].verdict}));
    }
    add_motion(subject, joint, rows);
    if (measured.contact) add_contact(subject, measured);
    add_distances(subject, joint, rows);
  }
  for (std::size_t i = 0; i < centres_.size(); ++i)
    all.curves.subjects.push_back(subject_of_object(rows, i, centres_[i], names));
  make_keys_distinct(all.curves.subjects);
  const std::scoped_lock lock(mutex_);
  last_touches_ = {std::move(kept), last_touches_[0]};
  return all;
}

}  // namespace rayfit
