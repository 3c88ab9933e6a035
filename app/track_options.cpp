#include "app/track_options.h"

#include "app/terminal.h"
#include "core/io/limits.h"
#include "core/io/text.h"

namespace rayfit::app {

namespace {

/// The range of each of a joint's angles and gaps.
std::vector<std::string> summary_of(const CurveSet& joint) {
  std::vector<std::string> lines;
  for (const Quantity& quantity : joint.quantities) {
    std::vector<double> values;
    for (std::size_t row = 0; row < quantity.values.size(); ++row) {
      if (joint.verdicts[row] == Verdict::trusted) values.push_back(quantity.values[row]);
    }
    if (!values.empty() && (quantity.group == "angles" || quantity.group == "gap"))
      lines.push_back(fmt::format("{} {}: {:.1f} to {:.1f} {}", joint.name, quantity.name,
                                  rounded(std::ranges::min(values), 1), rounded(std::ranges::max(values), 1),
                                  quantity.unit));
  }
  return lines;
}

}  // namespace

void TrackOptions::declare(Options& options) {
  options.required("case", file, "A case whose views have \"frames\", or an Autoscoper trial");
  options.required("-o,--output", folder, "The folder for poses.csv and the rest");
  options.add("--first", first, "The first frame to work on, from 0", 0, limits::kFrames);
  options.add("--last", last, "The last frame to work on", 0, limits::kFrames);
  options.add("--frame-rate-hz", frame_rate_hz, "In place of the rate that the frames' file states", 1e-3, 1e7);
  options.add("--cutoff-hz", outputs.cutoff_hz, "Also write poses through a zero-lag Butterworth filter", 1e-3, 1e7);
  options.add("--smooth", outputs.smoothing_frames, "Or smoothed over this many frames (a Gaussian's sigma)", 0,
              OutputOptions::kMostSmoothingFrames);
  options.flag("--trusted-only", outputs.trusted_only,
               "Leave even hand-set and imported poses out of .tra, .jts and .mot files");
  options.flag("--with-doubtful", outputs.with_doubtful,
               "Put doubtful poses into those files too, which cannot mark them");
  options.add("--movie", outputs.movie, "An MP4 file of the frames under the objects' edges");
  options.add("--map", outputs.map_frames, "Frames, between commas, for which to write the joints' distance maps");
}

Case TrackOptions::read() const {
  Case input = read_case(file);
  input.trial = {frame_rate_hz ? frame_rate_hz : input.trial.frame_rate_hz, first.value_or(input.trial.first),
                 last ? last : input.trial.last};
  return input;
}

ExitStatus show_tallies(std::span<const Tally> tallies, const Measures& measures) {
  for (const Tally& tally : tallies) show(tally.describe());
  for (std::size_t i = 0; i < measures.joints.size(); ++i) {
    for (const std::string& line : summary_of(measures.curves.subjects[i])) show(line);
  }
  if (measures.has_doubted_joint()) return kNotTrusted;
  return std::ranges::count(tallies, Verdict::trusted, &Tally::worst) == std::ssize(tallies) ? kDone : kNotTrusted;
}

}  // namespace rayfit::app
