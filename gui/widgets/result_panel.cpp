#include "gui/widgets/result_panel.h"

#include "core/io/results/correction.h"
#include "core/io/results/html.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {
namespace {

std::string heading_of(Verdict verdict, const char* lost) {
  const std::array words{"Trusted", "Doubtful", lost};
  return fmt::format("<h2 style='color: {}'>{}</h2>", colour_of(verdict).name().toStdString(),
                     words[static_cast<int>(verdict)]);
}

std::string describe(const Finding& found, int index) {
  const ObjectOutcome& object = found.outcome.objects[index];
  std::string page = heading_of(object.verdict, "Failed");
  for (const std::string& reason : object.texts()) page += "<p>" + escape_markup(reason) + "</p>";
  if (const std::optional<Uncertainty>& within = object.evidence.uncertainty) {
    page +=
        "<table width='100%' style='margin-top: 10px'><tr><td><b>95% within</b></td><td>shift</td><td>turn</td></tr>";
    for (int k = 0; k < 3; ++k)
      page += fmt::format("<tr><td>{}</td><td>± {:.2f} mm</td><td>± {:.2f}°</td></tr>", "xyz"[k], within -> shift_mm[k],
                          within -> rotation_degrees[k]);
    page += "</table>";
  }
  if (const std::optional<Correction> correction = correction_of(found.input, found.loaded, found.outcome, index))
    page += fmt::format("<p>{}</p>", fmt::join(correction->lines(), "<br>"));
  page += "<p>Show <a href='before'>before</a> · <a href='after'>after</a></p>";
  for (std::size_t i = 0; i < object.evidence.rivals.size(); ++i) {
    const Rival& rival = object.evidence.rivals[i];
    page += fmt::format("<a href='rival#{}'>Rival {}</a>: {:.0f}% as good, {:.0f} mm and {:.0f}° away<br>", i, i + 1,
                        100 * rival.relative_score, rival.distance_mm, rival.degrees);
  }
  return page + fmt::format("<p>Score {:.3f}, in {:.2f} s.</p>", object.score, found.outcome.seconds);
}

}  // namespace

ResultPanel::ResultPanel(Workspace& workspace) : workspace_(workspace) {
  setObjectName("result");
  setOpenLinks(false);
  setFrameShape(QFrame::NoFrame);
  document()->setDocumentMargin(10);
  connect(this, &QTextBrowser::anchorClicked, this, &ResultPanel::follow);
  const auto refresh = [this] {
    if (std::string next = page(); next != shown_) setHtml(text_of(shown_ = std::move(next)));
  };
  connect(&workspace.document, &Document::changed, this, refresh);
  connect(&workspace.jobs, &Jobs::progressed, this, refresh);
}

std::string ResultPanel::page() const {
  const Document& open = workspace_.document;
  if (!open.is_open()) return "";
  if (workspace_.jobs.is_running()) return "<p>" + workspace_.jobs.activity().toStdString() + "…</p>";
  std::string page =
      "<p>No verdict yet.</p><p><b>Register</b> refines the pose that you see. <b>Find</b> searches with no start.</p>";
  std::vector<std::string> warnings = open.contents()->loaded.warnings;
  const auto tracked = open.state().track->find(open.frame());
  if (const Finding* found = open.finding()) {
    page = describe(*found, open.selected());
    warnings.insert(warnings.end(), found->outcome.notes.begin(), found->outcome.notes.end());
  } else if (tracked != open.state().track->end() && tracked->second[open.selected()].is_tried) {
    const TrackPoint& point = tracked->second[open.selected()];
    page = heading_of(point.verdict, "Lost");
    page += point.seen() ? fmt::format("<p>Tracked, with a score of {:.3f}; 95% within {:.2f} mm and {:.2f}°.</p>",
                                       point.score, point.uncertainty_mm, point.uncertainty_degrees)
                         : "<p>It is drawn where it was last seen.</p>";
    page += "<p><b>Register</b> this frame to see the reasons.</p>";
  }
  for (const std::string& warning : warnings) page += "<p style='color: #e8b339'>" + escape_markup(warning) + "</p>";
  return page;
}

void ResultPanel::follow(const QUrl& link) {
  Document& open = workspace_.document;
  const Finding* found = open.finding();
  if (found == nullptr) return;
  Poses poses = link.path() == "before" ? found->before : open.poses();
  if (link.hasFragment())
    poses[open.selected()] =
        found->outcome.objects[open.selected()].evidence.rivals[link.fragment().toInt()].world_from_volume;
  open.preview(link.path() == "after" ? Poses{} : poses);
}

}  // namespace rayfit::gui
