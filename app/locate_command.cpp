#include "app/clicks.h"

#include <fmt/ranges.h>
#include "app/commands.h"
#include "app/terminal.h"
#include "core/io/text.h"
#include "core/results/location.h"

namespace rayfit::app {
namespace {

/// Of the entry with this name, or else this number.
int index_in(const JsonValue& list, const std::string& name, const char* what) {
  std::vector<std::string> names;
  for (const JsonValue& entry : list.items()) names.push_back(entry["name"].text());
  for (int i = 0; i < 2 * std::ssize(names); ++i) {
    const int index = i % static_cast<int>(names.size());
    if (name == (i == index ? names[index] : std::to_string(index))) return index;
  }
  throw InputError(
      fmt::format("there is no {} '{}'; give its number from 0, or its name: {}", what, name, fmt::join(names, ", ")));
}

std::string coordinates(const Json& list) {
  return fmt::format("({:.2f})", fmt::join(list.get<std::vector<double>>(), ", "));
}

void print_location(const Json& location) {
  fmt::print("{}: {}\n", printable(location["object"].get<std::string>()), location["verdict"].get<std::string>());
  for (const Json& reason : location["reasons"]) show(fmt::format("  {}", reason.get<std::string>()));
  if (location.contains("point")) {
    return fmt::print("  The point is at {} in the CT (LPS mm), within {:.2f} mm. The rays miss by {:.2f} mm.\n",
                      coordinates(location["point"]), location["radius_mm"].get<double>(),
                      location["miss_mm"].get<double>());
  }
  const Json& ray = location["rays"][0];
  fmt::print("  The ray passes {} in the CT (LPS mm) along {}, within {:.2f} mm.\n", coordinates(ray["through"]),
             coordinates(ray["direction"]), ray["radius_mm"].get<double>());
}

class LocateCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("result", result_, "A result file");
    options.add("--click", clicks_, "VIEW=COLUMN,ROW in the image as it is stored, from 0; repeat for another view");
    options.add("--object", object_, "Which object's CT, by name or number");
    options.add("--click-error", request_.click_error_pixels, "A click's standard deviation, in pixels", 0, 100);
    options.flag("--json", as_json_, "Print JSON");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& /*stop*/) override {
    check_device(device_);
    std::vector<std::pair<std::string, Vec2>> clicks;
    for (const std::string& click : clicks_) clicks.push_back(parse_click(click, "--click", "0=412.5,230"));
    const Json location = naming(result_, [&] {
      const Json result = read_result(result_);
      const JsonValue root(result);
      request_.object = index_in(root["objects"], object_, "object");
      for (const auto& [view, pixel] : clicks)
        request_.clicks.push_back({index_in(root["views"], view, "view"), pixel});
      InputHashes hashes;
      return locate(result, result_, request_, hashes);
    });
    as_json_ ? fmt::print("{}", format_json(location)) : print_location(location);
    return location["verdict"] == name_of(Verdict::trusted) ? kDone : kNotTrusted;
  }

 private:
  Path result_;
  std::vector<std::string> clicks_;
  std::string object_ = "0";
  LocationRequest request_;
  bool as_json_ = false;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_locate_command() { return std::make_unique<LocateCommand>(); }

}  // namespace rayfit::app
