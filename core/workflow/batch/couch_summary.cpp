#include "core/workflow/batch/couch_summary.h"

#include <chrono>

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

/// Of three axes, from `first`.
Plot trend_plot(const std::multimap<double, const Json*>& checks, std::size_t first, const std::string& x_label) {
  Plot plot{x_label, first == 0 ? "Translation (mm)" : "Rotation (degrees)", {}};
  for (std::size_t axis = first; axis < first + 3; ++axis) {
    Curve& curve = plot.curves.emplace_back(Curve{kCouchAxes[axis].name, {}, true});
    for (const auto& [day, object] : checks) {
      // A couch of fewer axes cannot make a rotation, but the check has still measured it.
      const Json left = couch_value(*object, "rotation_left_degrees");
      const double unmade = first > 0 && left.is_array() && left.size() == 3 && left[axis - 3].is_number()
                                ? left[axis - 3].get<double>()
                                : 0;
      curve.points.push_back({day, trusted_number(*object, key_of(kCouchAxes[axis])).value_or(NAN) + unmade});
    }
  }
  Curve& limits = plot.curves.emplace_back(Curve{"tolerance", {}});
  for (const int sign : {1, -1}) {
    for (const auto& [day, object] : checks) {
      const double tolerance = trusted_number(*object, first == 0 ? "tolerance_mm" : "tolerance_degrees").value_or(NAN);
      for (const double aside : {-0.4, 0.4}) limits.points.push_back({day + aside, sign * tolerance});
    }
    limits.points.push_back({0, NAN});
  }
  return plot;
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
  std::vector<const Json*> trusted;
  for (const CaseStatus& item : cases) {
    for (const Json& object : item.objects) {
      if (trusted_number(object, "yaw_degrees")) trusted.push_back(&object);
    }
  }
  if (trusted.empty()) return "";
  const bool are_dated =
      std::ranges::all_of(trusted, [](const Json* object) { return day_number(date_of(*object)).has_value(); });
  const std::string first_day =
      date_of(*std::ranges::min(trusted, {}, [](const Json* object) { return date_of(*object); })).substr(0, 10);
  std::multimap<double, const Json*> checks;
  for (const Json* object : trusted)
    checks.emplace(1 + (are_dated ? day_number(date_of(*object)).value_or(0) - day_number(first_day).value_or(0)
                                  : static_cast<double>(checks.size())),
                   object);
  const std::string x_label =
      are_dated ? fmt::format("Day, with {} as 1", first_day) : "Trusted case, in the order of the names";
  return fmt::format(
      "<h2>Couch corrections</h2>\n<p>{} trusted cases are outside their tolerance.</p>\n{}<h2>Cases</h2>\n",
      std::ranges::count_if(cases, is_out_of_tolerance),
      format_plots({trend_plot(checks, 0, x_label), trend_plot(checks, 3, x_label)}));
}

}  // namespace rayfit
