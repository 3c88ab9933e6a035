#include "core/verdict/checks.h"

namespace rayfit {

void doubt_the_limits(const Evidence& evidence, Reasons& doubts) {
  if (evidence.camera_is_on_bound)
    doubts.add(ReasonCode::camera_on_bound, "A camera would have to move beyond its bounds.");
  if (const std::optional<Rival>& freed = evidence.with_axes_free) {
    doubts.add(
        ReasonCode::locked_axes,
        "The locked axes hide an error: with all six free, a pose {:.1f} degrees and {:.1f} mm away fits better.",
        freed->degrees, freed->distance_mm);
  }
  if (evidence.is_on_bound)
    doubts.add(ReasonCode::on_bound, "The pose lies on a bound of its motion, so a better one may lie beyond.");
}

/// A correction that no couch would make shows a slip in the inputs, however well the images match. Weak depth has a
/// narrower limit, beyond its interval, since it is the only sign of a wrong scale.
void doubt_the_plan(const Evidence& evidence, Reasons& doubts) {
  constexpr double kMostDegrees = 10;
  constexpr double kMostMm = 60;
  constexpr double kMostWeakDepthMm = 20;
  if (!evidence.from_plan) return;
  const PlanOffset& offset = *evidence.from_plan;
  const std::optional<Uncertainty>& within = evidence.uncertainty;
  // An organ rotates further than a body does.
  if (!(offset.degrees <= (evidence.rests_on_markers() ? 2 : 1) * kMostDegrees && offset.mm <= kMostMm)) {
    doubts.add(ReasonCode::far_from_plan,
               "The patient would be {:.0f} mm and {:.0f} degrees from the plan, which is no set-up error. Check "
               "the isocentre, the patient's position, and that Gantry Angle is the imaging source's.",
               offset.mm, offset.degrees);
  } else if (within && !(offset.weak_depth_mm <= kMostWeakDepthMm + within->depth_mm)) {
    doubts.add(ReasonCode::far_from_plan,
               "Along the beam the patient would be {:.0f} mm from the plan. Check the pixel spacing and the "
               "source's distances, since a wrong scale spoils the other axes too, or add a second image.",
               offset.weak_depth_mm);
  }
}

/// An end has another length if the images show next to nothing of its edge where it is, but show that edge further
/// along, or its flanks going on.
void doubt_the_mesh(const Evidence& evidence, Reasons& doubts) {
  constexpr double kClearGain = 0.09;
  constexpr double kTrace = 0.15;
  const std::optional<MeshEnd>& end = evidence.mesh_end;
  if (!end || end->edge_there - end->edge_here < kClearGain || end->edge_here > kTrace * end->edge_there) return;
  const std::string by = end->edge_there < kClearGain / 2 ? "shorter"
                                                          : fmt::format("{:.0f} mm {}", std::abs(end->longer_mm),
                                                                        end->longer_mm > 0 ? "shorter" : "longer");
  doubts.add(ReasonCode::parts_move,
             "The mesh does not fit: its end at ({:.0f}, {:.0f}, {:.0f}) is {} than the metal in the images. "
             "Is that of another size or length?",
             end->place.x(), end->place.y(), end->place.z(), by);
}

}  // namespace rayfit
