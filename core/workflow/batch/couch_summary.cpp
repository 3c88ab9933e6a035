#include "core/workflow/batch/couch_summary.h"

#include <chrono>
#include <numeric>

#include "core/io/formats/html.h"
#include "core/io/formats/plot.h"
#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::string key_of(const CouchAxis& axis) { return fmt::format("{}_{}", axis.name, axis.unit); }

/// Null if it is absent.
Json couch_value(const Json& object, const std::string& key) {
  const Json couch = object.value("couch_correction", Json());
  return couch.is_object() ? couch.value(key, Json()) : Json();
}

std::optional<double> trusted_number(const Json& object, const std::string& key) {
  const Json value = couch_value(object, key);
  return object["verdict"] == "trusted" && value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::string date_of(const Json& object) {
  const Json imaged = couch_value(object, "imaged");
  return imaged.is_string() ? imaged.get<std::string>() : "";
}

std::optional<double> day_number(const std::string& date) {
  const auto part = [&](std::size_t first, std::size_t length) {
    return static_cast<int>(
        std::clamp(parse_number(date.substr(std::min(first, date.size()), length)).value_or(0), 0.0, 9999.0));
  };
  const std::chrono::year_month_day day = std::chrono::year(part(0, 4)) / part(5, 2) / part(8, 2);
  return day.ok() ? std::optional<double>(std::chrono::sys_days(day).time_since_epoch().count()) : std::nullopt;
}

double listed(const Json& object, const std::string& key, std::size_t index) {
  const Json list = couch_value(object, key);
  return list.is_array() && index < list.size() && list[index].is_number() ? list[index].get<double>() : 0;
}

std::string machine_named_in(const Json& object) {
  const Json machine = couch_value(object, "machine");
  return machine.is_string() ? machine.get<std::string>() : "";
}

/// One case's correction.
struct DailyCheck {
  const CaseStatus* item;
  const Json* object;
  double day = 0;

  /// Less what is expected. A couch of fewer axes cannot make a rotation, but the check has still measured it.
  [[nodiscard]] std::optional<double> offset(std::size_t axis) const {
    const std::optional<double> value = trusted_number(*object, key_of(kCouchAxes[axis]));
    if (!value) return std::nullopt;
    return *value + (axis < 3 ? 0 : listed(*object, "rotation_left_degrees", axis - 3)) -
           listed(*object, "expected", axis);
  }
  [[nodiscard]] double tolerance(std::size_t axis) const {
    return trusted_number(*object, axis < 3 ? "tolerance_mm" : "tolerance_degrees").value_or(NAN);
  }
};

/// Of three axes, from `first`.
Plot trend_plot(std::span<const DailyCheck> checks, std::size_t first, const std::string& x_label) {
  Plot plot{x_label, first == 0 ? "Translation (mm)" : "Rotation (degrees)", {}};
  for (std::size_t axis = first; axis < first + 3; ++axis) {
    Curve& curve = plot.curves.emplace_back(Curve{kCouchAxes[axis].name, {}, true});
    for (const DailyCheck& check : checks) curve.points.push_back({check.day, check.offset(axis).value_or(NAN)});
  }
  for (const DailyCheck& check : checks) {
    if (const double own = check.tolerance(first); own > 0 && std::ranges::count(plot.limits, own) == 0)
      plot.limits.insert(plot.limits.end(), {own, -own});
  }
  return plot;
}

/// The cells of the mean, the standard deviation and the drift in 30 days.
std::array<std::string, 3> statistics_of(std::span<const DailyCheck> checks, std::size_t axis, bool are_dated) {
  std::vector<Vec2> points;
  for (const DailyCheck& check : checks) {
    if (const std::optional<double> offset = check.offset(axis)) points.emplace_back(check.day, *offset);
  }
  if (points.empty()) return {};
  const auto count = static_cast<double>(points.size());
  const Vec2 mean = std::accumulate(points.begin(), points.end(), Vec2(0, 0)) / count;
  Eigen::Matrix2d squares = Eigen::Matrix2d::Zero();
  for (const Vec2& point : points) squares += (point - mean) * (point - mean).transpose();
  std::array<std::string, 3> cells{fmt::format("{:+.2f}", rounded(mean.y(), 2))};
  if (count > 1) cells[1] = fmt::format("{:.2f}", std::sqrt(squares(1, 1) / (count - 1)));
  if (!are_dated || count < 4 || !(squares(0, 0) > 0)) return cells;
  constexpr double kDays = 30;
  const double slope = squares(0, 1) / squares(0, 0);
  const double error = std::sqrt(std::max(squares(1, 1) - slope * squares(0, 1), 0.0) / (count - 2) / squares(0, 0));
  const double student = 1.96 + 2.4 / (count - 2) + 4.5 / std::pow(count - 2, 2);  // within 2% of its 97.5% quantile
  cells[2] = fmt::format("{:+.2f}&nbsp;±&nbsp;{:.2f}", rounded(kDays * slope, 2), kDays * student * error);
  return cells;
}

std::string days_table(std::span<const DailyCheck> checks, bool are_dated) {
  std::vector<std::string> heads{"Case", "Imaged"};
  for (std::size_t axis = 0; axis < 6; ++axis)
    heads.push_back(fmt::format("{} ({})", kCouchAxes[axis].name, axis < 3 ? "mm" : "°"));
  heads.emplace_back("Tolerance");
  std::string html = "<table class=\"tight\">" + html_row(heads, true);
  for (const DailyCheck& check : checks) {
    std::vector<std::string> cells{escape_markup(check.item->name),
                                   escape_markup(date_of(*check.object).substr(0, 16))};
    for (std::size_t axis = 0; axis < 6; ++axis) {
      const std::optional<double> offset = check.offset(axis);
      cells.push_back(!offset
                          ? ""
                          : fmt::format("<span class=\"{}\">{:+.1f}</span>",
                                        std::abs(*offset) > check.tolerance(axis) ? "bad" : "", rounded(*offset, 1)));
    }
    const Json is_within = couch_value(*check.object, "within_tolerance");
    cells.emplace_back((*check.object)["verdict"] != "trusted" ? "<span class=\"unsure\">not trusted</span>"
                       : is_within == true                     ? "within"
                       : is_within == false                    ? "<span class=\"bad\">outside</span>"
                                                               : "<span class=\"unsure\">cannot tell</span>");
    html += html_row(cells);
  }
  std::array<std::vector<std::string>, 3> rows{{{"Mean", ""}, {"Standard deviation", ""}, {"Drift in 30 days", "95%"}}};
  for (std::size_t axis = 0; axis < 6; ++axis) {
    const std::array<std::string, 3> cells = statistics_of(checks, axis, are_dated);
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row].push_back(cells[row]);
  }
  for (const std::vector<std::string>& row : rows) html += std::ranges::count(row, "") < 6 ? html_row(row, true) : "";
  return html + "</table>\n";
}

/// Of one plan on one machine.
std::string trend_section(std::vector<DailyCheck> checks) {
  const auto date = [](const DailyCheck& check) { return date_of(*check.object); };
  const bool are_dated =
      std::ranges::all_of(checks, [&](const DailyCheck& check) { return day_number(date(check)).has_value(); });
  if (are_dated) std::ranges::stable_sort(checks, {}, date);
  const std::string first_day = date(checks[0]).substr(0, 10);
  for (std::size_t i = 0; i < checks.size(); ++i)
    checks[i].day = 1 + (are_dated ? day_number(date(checks[i])).value_or(0) - day_number(first_day).value_or(0)
                                   : static_cast<double>(i));
  const std::string x_label =
      are_dated ? fmt::format("Day, with {} as 1", first_day) : "Case, in the order of the names";
  const Json& first = *checks[0].object;
  const std::string machine = machine_named_in(first);
  const bool is_expected = std::ranges::any_of(
      checks, [](const DailyCheck& check) { return couch_value(*check.object, "expected").is_array(); });
  return fmt::format(
      "<h2>Couch corrections{}</h2>\n<p>For the isocentre at {:.1f}, {:.1f}, {:.1f} mm, in IEC 61217{}.</p>\n{}{}",
      machine.empty() ? "" : " on " + escape_markup(machine), listed(first, "isocentre_mm", 0),
      listed(first, "isocentre_mm", 1), listed(first, "isocentre_mm", 2),
      is_expected ? ", less the expected correction" : "", days_table(checks, are_dated),
      format_plots({trend_plot(checks, 0, x_label), trend_plot(checks, 3, x_label)}));
}

std::string outside_in_words(const std::vector<CaseStatus>& cases) {
  return fmt::format("Trusted and outside their tolerance: {}.", std::ranges::count_if(cases, is_out_of_tolerance));
}

}  // namespace

std::string couch_columns() {
  std::string columns = "imaged";
  for (const CouchAxis& axis : kCouchAxes) columns += ',' + key_of(axis);
  return columns + ",within_tolerance";
}

std::string couch_cells(const Json& object) {
  std::string cells = csv_text(date_of(object));
  for (const CouchAxis& axis : kCouchAxes) {
    const std::optional<double> value = trusted_number(object, key_of(axis));
    cells += value ? fmt::format(",{:.2f}", rounded(*value, 2)) : ",";
  }
  const Json is_within = couch_value(object, "within_tolerance");
  return cells + (!is_within.is_boolean() ? "," : is_within == true ? ",yes" : ",no");
}

bool is_out_of_tolerance(const CaseStatus& item) {
  return std::ranges::any_of(item.objects,
                             [](const Json& object) { return couch_value(object, "within_tolerance") == false; });
}

std::string couch_trends(const std::vector<CaseStatus>& cases) {
  std::map<std::string, std::vector<DailyCheck>> by_plan;
  for (const CaseStatus& item : cases) {
    for (const Json& object : item.objects) {
      if (const Json isocentre = couch_value(object, "isocentre_mm"); !isocentre.is_null())
        by_plan[machine_named_in(object) + isocentre.dump()].push_back({&item, &object});
    }
  }
  std::string html;
  for (const auto& [plan, checks] : by_plan) html += trend_section(checks);
  return html.empty() ? "" : fmt::format("<p>{}</p>\n{}<h2>Cases</h2>\n", outside_in_words(cases), html);
}

std::string couch_signatures(const std::vector<CaseStatus>& cases) {
  return html_signatures(fmt::format("<p>{} of {} cases are trusted. {}</p>\n",
                                     std::ranges::count(cases, "trusted", &CaseStatus::status), cases.size(),
                                     outside_in_words(cases)));
}

}  // namespace rayfit
