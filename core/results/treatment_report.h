#pragma once

#include "core/results/result_json.h"

// The parts of a report that are about a treatment plan.
namespace rayfit {

/// An object's correction against the tolerances, or why it has none.
std::string correction_section(const Result& result, std::size_t object);

/// The inputs with their dates and hashes, the plan, the isocentre and the structures.
std::string treatment_section(const Result& result);

/// Which colour is what in the overlays.
std::string overlay_legend(const Result& result);

/// It repeats the machine and the correction, as it may be printed on a page of its own.
std::string signature_section(const Result& result);

/// Empty unless the result may name the patient.
std::string patient_line(const Result& result);

}  // namespace rayfit
