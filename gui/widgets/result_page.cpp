#include "gui/widgets/result_page.h"

#include "core/case/joint_pose.h"
#include "core/io/formats/html.h"
#include "core/io/text.h"
#include "core/registration/relative_pose.h"
#include "gui/document/findings.h"
#include "gui/document/layers.h"
#include "gui/document/remedies.h"
#include "gui/document/tracks.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {
namespace {

std::string coloured(const std::string& markup, const QColor& colour) {
  return fmt::format("<span style='color: {}'>{}</span>", colour.name().toStdString(), markup);
}

std::string paragraph(const std::string& markup) { return "<p>" + markup + "</p>"; }

template <class Message>
std::string markup_of(const Message& message, const Document& document) {
  return escape_markup(worded(message, document.state().input).toStdString());
}

std::string table_of(const std::string& rows) {
  return "<table width='100%' style='margin: 2px 0 6px 0'>" + rows + "</table>";
}

std::string correction_part(const Correction& correction) {
  std::string rows;
  for (int i = 0; i < 6; ++i) {
    const char* unit = i < 3 ? " mm" : "°";
    const std::string value = "<b>" + correction.shown(i) + (correction.values[i] ? unit : "") + "</b>";
    if (i < correction.freedom) {
      rows += html_row(
          {kCouchAxes[i].name, correction.exceeds(i) ? coloured(value, colour_of(Verdict::failed)) : value,
           correction.values[i] && correction.half_widths ? fmt::format("± {:.2f}", (*correction.half_widths)[i]) : "",
           correction.of_bone ? coloured(fmt::format("bone {:+.1f}", (*correction.of_bone)[i]), kLabel) : ""});
    } else if (correction.left_degrees && i >= 3) {
      rows += html_row(
          {kCouchAxes[i].name, "cannot be made", fmt::format("{:+.1f}° left", (*correction.left_degrees)[i - 3])});
    }
  }
  return paragraph("<b>Couch correction</b>, IEC 61217. " + escape_markup(correction.conclusion())) + table_of(rows);
}

std::string location_part(const Document& document) {
  const Location& location = document.location();
  if (!location.refusal.empty()) return paragraph(coloured(markup_of(location.refusal, document), kNeedle));
  if (location.json.is_null()) return "";
  const JsonValue json(location.json);
  std::string text = (json["verdict"].choice<Verdict>() == Verdict::trusted
                          ? coloured("<b>Needle</b>", kNeedle)
                          : coloured("<b>Needle, doubtful</b>", colour_of(Verdict::doubtful))) +
                     ": ";
  if (const std::optional<Vec3> point = location.point()) {
    text += fmt::format("at ({:.1f}) in the CT, 95% within {:.1f} mm. The rays miss by {:.1f} mm.",
                        fmt::join(*point, ", "), json["radius_mm"].number(), json["miss_mm"].number());
  } else {
    text += "on the dashed ray. Click it in another X-ray.";
  }
  for (const JsonValue& reason : json["reasons"].items())
    text += " " + coloured(markup_of(reason.text(), document), colour_of(Verdict::doubtful));
  return paragraph(text);
}

std::string precision_part(const ObjectOutcome& object, bool is_in_given_world) {
  std::string page = object.evidence.bound ? paragraph(fmt::format("The {}.", bound_in_words(object.evidence))) : "";
  if (const std::optional<Uncertainty>& within = object.evidence.uncertainty; within && is_in_given_world) {
    std::string rows = html_row({"<b>95% within</b>", "translation", "rotation"});
    for (int k = 0; k < 3; ++k) {
      rows += html_row({std::string(1, "xyz"[k]), fmt::format("± {:.2f} mm", within->shift_mm[k]),
                        fmt::format("± {:.2f}°", within->rotation_degrees[k])});
    }
    page += table_of(rows);
  }
  std::string rows;
  for (const auto& [label, point] : object.points)
    rows += html_row({escape_markup(label), fmt::format("{:.1f} mm", point.radius_mm),
                      coloured(name_of(point.verdict), colour_of(point.verdict))});
  return rows.empty() ? page : page + table_of(html_row({"<b>Points</b>", "95% within", ""}) + rows);
}

std::string rivals_part(const Document& document, const ObjectOutcome& object) {
  std::string page;
  for (std::size_t i = 0; i < object.evidence.rivals.size(); ++i) {
    const Rival& rival = object.evidence.rivals[i];
    const bool is_offer = object.has(ReasonCode::not_registered);
    const std::string name = is_offer ? "Best fit" : rival.is_twin ? "Twin" : fmt::format("Rival {}", i + 1);
    const bool is_shown = &rival == document.shown_rival();
    page += paragraph(
        fmt::format("{0}: {1}{2:.0f} mm and {3:.0f}° away. <a href='show#{4}'>{5}</a> · <a href='take#{4}'>take</a>",
                    is_shown ? coloured(name, colour_of(kRivalColour)) : name,
                    is_offer ? "" : fmt::format("{:.0f}% as good, ", 100 * rival.relative_score), rival.distance_mm,
                    rival.degrees, i, is_shown ? "hide" : "show"));
  }
  return page;
}

std::string screws_part(const Document& document, const ObjectOutcome& object) {
  std::string page;
  for (const ScrewOutcome& screw : object.screws) {
    const bool is_trusted = screw.verdict == Verdict::trusted;
    std::string text = fmt::format(
        "<b>{}</b>: {}.", escape_markup(screw.name),
        coloured(screw.placed ? name_of(screw.verdict) : "not found", is_trusted ? kLabel : colour_of(screw.verdict)));
    for (const Reason& reason : screw.reasons) {
      if (reason.code != ReasonCode::checks_passed) text += " " + markup_of(reason, document);
    }
    const bool is_far_out = screw.placed && screw.placed->breach && screw.placed->breach->grade() > 'B';
    for (const std::string& line : screw.lines())
      text += "<br>" + (is_far_out && line == screw.grade_in_words()
                            ? coloured(escape_markup(line), colour_of(Verdict::failed))
                            : escape_markup(line));
    page += paragraph(text);
  }
  return page;
}

std::string markers_part(const ObjectOutcome& object) {
  if (!object.evidence.markers) return "";
  std::string rows = html_row({"<b>Markers</b>", "residual", ""});
  for (const MarkerMatch& marker : object.evidence.markers->each)
    rows += html_row(
        {escape_markup(marker.name), marker.is_seen() ? fmt::format("{:.2f} mm", marker.residual_mm) : "",
         coloured(name_of(marker.state), marker.state == MarkerState::found ? kLabel : colour_of(Verdict::doubtful))});
  return table_of(rows);
}

std::string outcome_part(const Document& document, const Finding& found, const ObjectOutcome& object) {
  std::string page;
  if (const auto correction = correction_of(found.input, found.loaded, found.outcome, document.selected()))
    page += correction_part(*correction);
  page += location_part(document);
  const bool is_trusted = object.verdict == Verdict::trusted;
  if (is_trusted) page += screws_part(document, object);
  for (const Reason& reason : object.reasons) page += paragraph(markup_of(reason, document));
  if (!is_trusted) page += screws_part(document, object);
  if (awaits_acceptance(object))
    page += paragraph("<b>Register</b> refines this pose, and <b>Accept</b> keeps it as your own.");
  page +=
      markers_part(object) + rivals_part(document, object) + precision_part(object, found.outcome.is_in_given_world());
  if (const auto relative = relative_pose(found.loaded.scene.objects, found.outcome, document.selected()))
    page += paragraph(escape_markup(relative->in_words()));
  for (const JointPose& joint : joint_poses(found.loaded.joints, found.loaded.scene.objects, found.outcome))
    page += paragraph(escape_markup(joint.in_words()));
  if (object.has(ReasonCode::by_hand) || object.has(ReasonCode::not_registered)) return page;
  return page + paragraph(fmt::format(
                    "Score {:.3f}, in {:.2f} s. Show <a href='before'>before</a> · <a href='after'>after</a>",
                    object.score, found.outcome.seconds));
}

std::string tracked_part(const TrackPoint& point) {
  if (has_reason(point, ReasonCode::by_hand))
    return paragraph(
        "It is a key frame. <b>Register</b> refines it, and <b>Re-track</b> tracks from it until the track agrees "
        "again.");
  std::vector<std::string> reasons;
  for (std::size_t code = 1; code < point.reasons.size(); ++code) {
    if (point.reasons[code])
      std::ranges::replace(reasons.emplace_back(name_of(static_cast<ReasonCode>(code))), '-', ' ');
  }
  std::string page = paragraph(!point.seen() ? "It is drawn where it was last seen."
                               : point.uncertainty_mm == 0
                                   ? "This pose comes with no uncertainty."
                                   : fmt::format("Tracked, with a score of {:.3f}; 95% within {:.2f} mm and {:.2f}°.",
                                                 point.score, point.uncertainty_mm, point.uncertainty_degrees));
  if (!reasons.empty()) page += paragraph(fmt::format("Noted: {}.", fmt::join(reasons, "; ")));
  return page + paragraph("<b>Register</b> this frame to see the whole verdict.");
}

std::string joints_part(const Document& document, const Measures& measures) {
  const std::vector<int>& frames = measures.curves.frames;
  const auto row = static_cast<std::size_t>(std::ranges::find(frames, document.frame()) - frames.begin());
  std::string page;
  for (std::size_t i = 0; i < measures.joints.size() && row < frames.size(); ++i) {
    const CurveSet& joint = measures.curves.subjects[i];
    if (joint.verdicts[row] == Verdict::failed) continue;
    std::string rows = html_row({"<b>" + escape_markup(joint.name) + "</b>",
                                 coloured(name_of(joint.verdicts[row]), colour_of(joint.verdicts[row]))});
    for (const Quantity& one : joint.quantities) {
      if (one.group == "angles" || one.group == "gap" || one.group == "lengths")
        rows += html_row({escape_markup(one.name),
                          fmt::format("{:.1f}{}", rounded(one.values[row], 1), one.unit == "mm" ? " mm" : "°")});
    }
    page += table_of(rows);
  }
  return page;
}

/// What a trusted match leaves to be said first.
std::optional<Status> concern_of(const Document& document, int object) {
  const ObjectOutcome* found = document.outcome(object);
  if (found == nullptr) return std::nullopt;
  const Finding& finding = *document.finding();
  if (const auto correction = correction_of(finding.input, finding.loaded, finding.outcome, object)) {
    const std::optional<bool> is_within = correction->is_within_tolerance();
    if (is_within == false) return Status{"Outside the tolerance", colour_of(Verdict::failed)};
    if (!is_within) return Status{"Tolerance unsure", colour_of(Verdict::doubtful)};
  }
  const auto breaches = [](const ScrewOutcome& screw) {
    return screw.placed && screw.placed->breach && screw.placed->breach->grade() > 'A';
  };
  if (std::ranges::count(found->screws, Verdict::trusted, &ScrewOutcome::verdict) < std::ssize(found->screws))
    return Status{"Doubtful screws", colour_of(Verdict::doubtful)};
  if (std::ranges::any_of(found->screws, breaches)) return Status{"Screw breach", colour_of(Verdict::failed)};
  for (const Joint& joint : finding.loaded.joints) {
    if (joint.parent != static_cast<std::size_t>(object) && joint.child != static_cast<std::size_t>(object)) continue;
    for (const JointPose& pose : joint_poses({&joint, 1}, finding.loaded.scene.objects, finding.outcome)) {
      if (!pose.reason.empty()) return Status{"Doubtful joint", colour_of(Verdict::doubtful)};
    }
  }
  const Json& needle = document.location().json;
  if (object == document.selected() && !needle.is_null() &&
      JsonValue(needle)["verdict"].choice<Verdict>() != Verdict::trusted)
    return Status{"Doubtful needle", colour_of(Verdict::doubtful)};
  return std::nullopt;
}

}  // namespace

Status status_of(const Document& document, int object) {
  const ObjectOutcome* found = document.outcome(object);
  const TrackPoint* tracked = document.track_point_at(document.frame(), object);
  if (found == nullptr && tracked == nullptr) return {};
  const TrackPoint point = found != nullptr ? track_point(*found) : *tracked;
  if (is_accepted_by_hand(point)) return {"Accepted by hand", kAccent};
  if (has_reason(point, ReasonCode::not_registered)) return {"Not registered", kLabel};
  if (const auto concern = point.verdict == Verdict::trusted ? concern_of(document, object) : std::nullopt)
    return *concern;
  const std::array words{"Trusted", "Doubtful", found != nullptr ? "Failed" : "Lost"};
  return {words[static_cast<int>(point.verdict)], colour_of(point.verdict)};
}

std::string result_page(const Document& document, const Measures* measures) {
  const int object = document.selected();
  const Status status = status_of(document, object);
  const std::string name = escape_markup(document.scene().objects[object].name);
  std::string page = status.word.empty() ? "" : "<h3>" + coloured(status.word + ": " + name, status.colour) + "</h3>";
  for (int other = 0, listed = 0; other < std::ssize(document.scene().objects) && listed < 3; ++other) {
    const Status own = status_of(document, other);
    if (other == object || own.word.empty() || own.colour == colour_of(Verdict::trusted)) continue;
    page += paragraph(coloured(own.word + ": " + escape_markup(document.scene().objects[other].name), own.colour));
    ++listed;
  }
  if (const ObjectOutcome* found = document.outcome(object)) {
    if (found->verdict == Verdict::trusted && status.colour != colour_of(Verdict::trusted))
      page += paragraph("The match of " + name + " is trusted.");
    page += outcome_part(document, *document.finding(), *found);
  } else if (const TrackPoint* point = document.track_point_at(document.frame(), object)) {
    page +=
        (measures != nullptr ? joints_part(document, *measures) : "") + tracked_part(*point) + location_part(document);
  } else {
    page += paragraph("No verdict yet.") +
            paragraph(document.has_cameras()
                          ? "<b>Register</b> refines the pose that you see. <b>Find</b> searches with no initial pose."
                          : "The cameras are unknown, so nothing is drawn yet. <b>Find</b> searches for them.") +
            location_part(document);
  }
  const LoadedCase& loaded = document.contents()->loaded;
  for (const std::string& assumption : loaded.assumptions)
    page += paragraph(coloured("Assumed: " + markup_of(assumption, document), kLabel));
  return page;
}

}  // namespace rayfit::gui
