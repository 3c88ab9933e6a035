#include "core/results/screw_json.h"

namespace rayfit {

Json screw_json(const ScrewOutcome& screw) {
  Json json{{"name", screw.name},
            {"verdict", name_of(screw.verdict)},
            {"reasons", screw.texts()},
            {"reason_codes", screw.codes()},
            {"diameter_mm", screw.diameter_mm},
            {"found", screw.placed.has_value()}};
  if (!screw.placed) return json;
  const PlacedScrew& placed = *screw.placed;
  json.update({{"entry", json_list(placed.path.entry)},
               {"tip", json_list(placed.path.tip)},
               {"direction", json_list(placed.shaft.direction())},
               {"length_mm", placed.shaft.length()},
               {"entry_radius_mm", placed.entry_radius_mm},
               {"tip_radius_mm", placed.tip_radius_mm},
               {"direction_degrees", placed.direction_degrees},
               {"bounds_cover", placed.depth_is_weak ? "across-beams" : "all-axes"},
               {"world_shaft", {json_list(placed.world_shaft.entry), json_list(placed.world_shaft.tip)}},
               {"match", placed.match},
               {"rival_mm", placed.rival_mm},
               {"from_plan", nullptr},
               {"breach", nullptr}});
  if (const std::optional<PlanDeviation>& off = placed.from_plan)
    json["from_plan"] = {{"entry_mm", off->entry_mm}, {"tip_mm", off->tip_mm}, {"degrees", off->degrees}};
  if (const std::optional<Breach>& breach = placed.breach) {
    json["breach"] = {{"grade", std::string(1, breach->grade())},
                      {"possible_grades", breach->possible_grades()},
                      {"depth_mm", breach->depth_mm},
                      {"least_mm", breach->least_mm},
                      {"most_mm", breach->most_mm},
                      {"side", breach->side()},
                      {"place", json_list(breach->place)},
                      {"outwards", json_list(breach->outwards)}};
  }
  return json;
}

std::optional<PlacedScrew> placed_screw_in(const JsonValue& json) {
  if (!json["found"].flag()) return std::nullopt;
  const Vec3 tip = json["tip"].numbers(3);
  const Eigen::MatrixXd world = json["world_shaft"].matrix(2, 3);
  PlacedScrew placed{{json["entry"].numbers(3), tip},
                     {tip - json["length_mm"].number() * Vec3(json["direction"].numbers(3)), tip},
                     {world.row(0).transpose(), world.row(1).transpose()},
                     json["entry_radius_mm"].number(),
                     json["tip_radius_mm"].number(),
                     json["direction_degrees"].number(),
                     json["bounds_cover"].one_of({"all-axes", "across-beams"}) == 1,
                     json["match"].number(),
                     json["rival_mm"].number()};
  if (const std::optional<JsonValue> off = json.find("from_plan"))
    placed.from_plan = {(*off)["entry_mm"].number(), (*off)["tip_mm"].number(), (*off)["degrees"].number()};
  if (const std::optional<JsonValue> breach = json.find("breach")) {
    placed.breach = {(*breach)["depth_mm"].number(), (*breach)["least_mm"].number(), (*breach)["most_mm"].number(),
                     (*breach)["place"].numbers(3), (*breach)["outwards"].numbers(3)};
  }
  return placed;
}

}  // namespace rayfit
