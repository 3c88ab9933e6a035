#include "core/workflow/live/answer.h"

#include "core/results/result_json.h"

namespace rayfit {

Json answer_json(const Answer& answer, const Case& input) {
  const Result result{input, *answer.loaded, answer.outcome};
  Json json{{"rayfit_answer", 1},
            {"time", answer.time},
            {"frame", answer.frame},
            {"dropped", answer.dropped},
            {"delay_ms", 1e3 * answer.delay_seconds},
            {"objects", objects_json(result)},
            {"views", views_json(result)},
            {"warnings", answer.findings.warnings},
            {"assumptions", answer.findings.assumptions}};
  for (std::size_t i = 0; i < answer.deviations.size(); ++i) {
    const Deviation& own = answer.deviations[i];
    json["objects"][i]["tolerance"] = {
        {"position", name_of(own.position)},
        {"event", own.has_crossed ? Json(own.event()) : Json()},
        {"deviation_mm", own.mm ? Json(*own.mm) : Json()},
        {"deviation_degrees", own.degrees ? Json(*own.degrees) : Json()},
        {"tolerance_mm", own.tolerance_mm},
        {"tolerance_degrees", own.tolerance_degrees},
        {"shift_mm", own.shift ? json_list(own.shift->mm) : Json()},
        {"shift_half_widths_mm", own.shift ? json_list(own.shift->half_widths) : Json()}};
  }
  return json;
}

std::vector<std::string> crossings_of(const Answer& answer) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < answer.deviations.size(); ++i) {
    const Deviation& own = answer.deviations[i];
    if (!own.has_crossed) continue;
    lines.push_back(fmt::format(
        "At {:.2f} s, '{}' {} the tolerance{}: it is {:.1f} mm and {:.1f} degrees off.", answer.seconds,
        answer.outcome.objects[i].name, own.position == Position::outside ? "has LEFT" : "is back within",
        own.position == Position::within_across_beam ? " across the beam" : "", own.mm.value(), own.degrees.value()));
  }
  return lines;
}

}  // namespace rayfit
