#pragma once

#include <QWidget>

#include "gui/document/jobs.h"

namespace rayfit::gui {

/// Asks which files to make of the document's finding. They are named after `stem`, unless the user changes it.
std::optional<ResultExports> ask_result_exports(const Document& document, const Path& stem, QWidget* parent);

std::optional<TrackExport> ask_track_exports(const Document& document, const Path& stem, QWidget* parent);

}  // namespace rayfit::gui
