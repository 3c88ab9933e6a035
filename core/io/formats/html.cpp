#include "core/io/formats/html.h"

#include <dcmtk/ofstd/ofstd.h>
#include <fmt/format.h>

#include "core/base/version.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.15rem; margin-top: 2rem; border-bottom: 1px solid #d5dae1; }
table { border-collapse: collapse; margin: .8rem 0; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .9rem .2rem 0; text-align: left; vertical-align: top; border-bottom: 1px solid #eceff3; }
.badge { padding: .1rem .55rem; border-radius: .3rem; color: #fff; background: #b3261e; print-color-adjust: exact; }
.trusted { background: #1b7a43; } .doubtful { background: #a86400; } .pending { background: #667085; }
figure { display: inline-block; width: 49%; margin: 0 .5% .6rem 0; break-inside: avoid; }
img, svg { max-width: 100%; break-inside: avoid; } figure img { width: 100%; display: block; }
figure { vertical-align: top; } .thirds figure { width: 32.7%; } h3 { font-size: 1rem; margin: 1rem 0 0; } h3 + ul { margin: .3rem 0; }
figure div { position: relative; overflow: hidden; print-color-adjust: exact; }
figure span { position: absolute; white-space: pre; font-size: .8em; line-height: 1.1; text-shadow: 1px 0 #000, -1px 0 #000, 0 1px #000, 0 -1px #000; }
.conclusion { border: 2px solid; border-radius: .3rem; padding: .5rem .8rem; font-size: 1.1rem; font-weight: 600; }
.good { color: #1b7a43; } .bad { color: #b3261e; font-weight: 600; } .unsure { color: #a86400; }
.tight { font-size: .85em; } .tight th, .tight td { padding-right: .5rem; overflow-wrap: normal; }
.signatures td { width: 11rem; height: 2.4rem; border-bottom: 1px solid #1c2430; vertical-align: bottom; }
section, tr { break-inside: avoid; } h2 + table { break-inside: avoid; } h2 { break-after: avoid; } td { overflow-wrap: anywhere; }
@page { margin: 14mm; @bottom-right { content: "Page " counter(page) " of " counter(pages); font: 10px sans-serif; } }
 @media print { body { margin: 0; font-size: 12px; } h2 { margin-top: 1.1rem; } }
figcaption, footer { color: #667085; font-size: .85rem; } footer { margin-top: 2rem; }
)";

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string html_page(std::string_view title, std::string_view body) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta "
      "charset=\"utf-8\">\n<title>{0}</title>\n<style>{1}</style>\n<h1>{0}</h1>\n{2}\n"
      "<footer>rayfit {3}. Research software, not a medical device.</footer>\n</html>\n",
      escape_markup(title), kStyle, body, kVersion);
}

std::string html_row(const std::vector<std::string>& cells, bool is_heading) {
  std::string row = "<tr>";
  for (const std::string& cell : cells) row += fmt::format("<{0}>{1}</{0}>", is_heading ? "th" : "td", cell);
  return row + "</tr>\n";
}

std::string html_list(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) list += fmt::format("<li>{}</li>\n", escape_markup(item));
  return list.empty() ? "" : "<ul>" + list + "</ul>\n";
}

std::string html_signatures(std::string_view signed_for) {
  return fmt::format("<section><h2>Review</h2>\n{}<table class=\"signatures\">{}{}{}</table></section>\n", signed_for,
                     html_row({"Name", "Signature", "Date"}, true), html_row({"Performed by", "", ""}),
                     html_row({"Checked by", "", ""}));
}

std::string html_badge(std::string_view word) {
  return fmt::format("<span class=\"badge {0}\">{0}</span>", escape_markup(word));
}

std::string html_image(std::string_view png, std::string_view caption, std::string_view labels) {
  OFString encoded;
  OFStandard::encodeBase64(reinterpret_cast<const unsigned char*>(png.data()), png.size(), encoded);
  return fmt::format(
      R"(<figure><div><img alt="{0}" src="data:image/png;base64,{1}">{2}</div><figcaption>{0}</figcaption></figure>)",
      escape_markup(caption), encoded.c_str(), labels);
}

}  // namespace rayfit
