#pragma once

#include "core/registration/climb.h"

namespace rayfit {

/// The steps by which a search widens.
enum class Reach { start, near, wide, wide_faint, everywhere, thorough };

/// Whether a search that nobody asked for by name ends within about a minute on the matcher's kind of device.
/// It goes by the work, not by a clock, so that results repeat.
bool is_affordable(const Matcher& matcher, Reach reach);

/// The best few distinct poses, best first, climbed on the judging level. Those short of `everywhere` need a start,
/// which is carried to the end however it scores on the way.
Candidates search(const Workbench& bench, Reach reach, const std::optional<Rigid>& start);

/// Takes scored seeds from the coarsest level to the judging level, keeping fewer at each step.
struct Funnel {
  std::size_t coarse = 0;
  std::size_t middle = 0;
  std::size_t judged = 0;
};

/// Candidates for which `is_wanted` is false are dropped whenever some are.
Candidates narrow(const Workbench& bench, const Funnel& funnel, Candidates seeds,
                  const std::function<bool(const Candidate&)>& is_wanted = {});

}  // namespace rayfit
