#pragma once

#include "core/workflow/curves/figures.h"
#include "gui/document/jobs.h"

// Each asks what to write, and gives none if the user cancels.
namespace rayfit::gui {

/// `stem` is the folder and the name to offer, and becomes those that were chosen.
std::optional<ResultExports> ask_result_exports(const Document& document, Path& stem, QWidget* parent);
std::optional<TrackExport> ask_track_exports(const Document& document, TrackExport offered, QWidget* parent);
std::optional<FigureRequest> ask_figure(const Curves& curves, const Path& offered, QWidget* parent);

}  // namespace rayfit::gui
