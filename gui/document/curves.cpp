#include "gui/document/curves.h"

namespace rayfit::gui {
namespace {

using MotionAt = std::function<std::optional<Vec6>(int frame)>;

std::optional<Rigid> seen_at(const Document& document, int frame, std::size_t object) {
  const TrackPoint* point = document.track_point_at(frame, static_cast<int>(object));
  return point != nullptr ? point->seen() : std::nullopt;
}

void add_motion(std::vector<Curves>& all, const std::string& name, const std::string& axes,
                const std::vector<int>& objects, const MotionAt& motion) {
  const auto three_from = [&](int first) {
    return [motion, first](int frame) {
      const std::optional<Vec6> values = motion(frame);
      return values ? std::vector(values->begin() + first, values->begin() + first + 3) : std::vector<double>();
    };
  };
  const auto about = [&](int k) { return fmt::format("about {}", axes[k]); };
  all.push_back({name + ": angles (°)", {about(0), about(1), about(2)}, objects, three_from(3)});
  all.push_back({name + ": translation (mm)", {"x", "y", "z"}, objects, three_from(0)});
}

}  // namespace

std::vector<Curves> curves_of(const Document& document) {
  const Contents& contents = *document.contents();
  std::vector<Curves> all;
  for (const Joint& joint : contents.loaded.joints) {
    add_motion(all, joint.entry.name, name_of(joint.entry.order),
               {static_cast<int>(joint.parent), static_cast<int>(joint.child)}, [&document, joint](int frame) {
                 const std::optional<Rigid> parent = seen_at(document, frame, joint.parent);
                 const std::optional<Rigid> child = seen_at(document, frame, joint.child);
                 return parent && child ? std::optional(joint.values(joint.parent_from_child(*parent, *child)))
                                        : std::nullopt;
               });
  }
  for (int i = 0; i < std::ssize(document.scene().objects); ++i) {
    const std::string& name = document.scene().objects[i].name;
    std::optional<Rigid> first;
    for (int frame = 0; !first && frame < contents.frames(); ++frame) first = seen_at(document, frame, i);
    add_motion(all, name, "xyz", {i}, [&document, i, first](int frame) -> std::optional<Vec6> {
      const std::optional<Rigid> pose = seen_at(document, frame, i);
      if (!pose || !first) return std::nullopt;
      Vec6 step = step_between(*first, *pose, document.scene().objects[i].volume->centre());
      step.tail<3>() *= degrees(1);
      return step;
    });
    if (contents.titles.size() < 2) continue;
    all.push_back({name + ": residuals (mm)", contents.titles, {i}, [&document, i](int frame) {
                     const TrackPoint* point = document.track_point_at(frame, i);
                     return point != nullptr ? point->residuals_mm : std::vector<double>();
                   }});
  }
  return all;
}

}  // namespace rayfit::gui
