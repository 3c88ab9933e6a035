#pragma once

#include "core/case/findings.h"
#include "core/case/objects.h"
#include "core/case/views.h"

// Comparisons of what two inputs both state.
namespace rayfit {

/// Refuses views between which the table moved, unless the cameras are to be refined.
void compare_tables(std::span<const LoadedView> views, bool refines_cameras, Findings& findings);

/// Doubts scouts that put the scanner's axis at different places from left to right, as when one has been cropped.
void compare_scout_axes(std::span<const LoadedView> views, Findings& findings);

/// Tells of a table that has moved before the frame that a view picks.
void check_table_at_frame(const LoadedView& view, Findings& findings);

/// Tells of a table that moves during a sequence.
void follow_table(const LoadedView& first, const ViewReader& reader, Findings& findings);

/// Tells of images that are no X-rays at all.
void check_headers(std::span<const LoadedView> views, Findings& findings);

/// One for each file that `findings` has met and that is another patient's than an earlier one.
Warnings compare_patients(const Findings& findings);

/// Tells of folders whose files' numbers or names say that they are not one camera's frames, in step with the others'.
void compare_frame_numbers(std::span<const std::shared_ptr<const ViewReader>> readers, bool offset_is_stated,
                           Findings& findings);

/// Looks for frames that were dropped, in all or only up to `last`, and for views at different rates.
void compare_frame_times(std::span<const std::shared_ptr<const ViewReader>> readers, bool rate_is_stated,
                         bool offset_is_stated, std::optional<int> last, Findings& findings);

/// Tells of lengths that can hardly be in mm.
void check_lengths(const Scene& scene, Findings& findings);

}  // namespace rayfit
