#pragma once

#include "core/io/results/result_json.h"

namespace rayfit {

/// One view's PNG files.
struct Overlays {
  std::string before;
  std::string after;
};

/// One self-contained HTML page.
std::string format_report(const Result& result, const std::vector<Overlays>& overlays, bool identifies);

}  // namespace rayfit
