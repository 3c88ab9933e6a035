#pragma once

#include "core/workflow/batch/batch_folder.h"

// What a batch's summary says of couch corrections.
namespace rayfit {

/// The names of the columns, between commas.
std::string couch_columns();
/// Of one of a status's objects. The values are left out unless they are trusted.
std::string couch_cells(const Json& object);

/// For each plan and machine: the corrections by day, their mean, deviation and drift, and plots against the
/// tolerances. Empty if there are none.
std::string couch_trends(const std::vector<CaseStatus>& cases);

std::string couch_signatures(const std::vector<CaseStatus>& cases);

/// Whether a trusted correction of the case is beyond its tolerance.
bool is_out_of_tolerance(const CaseStatus& item);

}  // namespace rayfit
