#pragma once

#include "core/workflow/curves/curves.h"

namespace rayfit {

/// An SVG image of the main groups of each subject, against time or else the frames.
std::string overview_of(const Curves& curves);

struct FigureRequest {
  std::vector<Path> trials;         ///< tracks' folders, or their tables of curves
  std::vector<std::string> curves;  ///< see `Curves::find`
  std::string against;              ///< "time", "frame" or a curve; empty for time where all have one
  std::vector<std::string> labels;  ///< for the trials, in place of their numbers
  Path output;
};

/// Writes an SVG file with a plot for each curve, and in it a line for each trial. One trial's curves share a plot if
/// they share a unit. `unsaved` is one more trial, which comes first.
Warnings run_figure_job(const FigureRequest& request, const Curves* unsaved = nullptr);

}  // namespace rayfit
