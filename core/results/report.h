#pragma once

#include "core/results/overlays.h"
#include "core/results/result_json.h"

namespace rayfit {

/// One self-contained HTML page.
std::string format_report(const Result& result, const std::vector<Overlays>& overlays);

}  // namespace rayfit
