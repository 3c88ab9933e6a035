#include "core/case/settings_json.h"

#include <limits>
#include <type_traits>

#include "core/scene/setting_list.h"

namespace rayfit {

Settings changed_by(Settings settings, const JsonValue& json) {
  if (json.json().is_null()) return settings;
  std::vector<std::string> keys;
  for_each_setting(settings, [&](const char* key, const auto&, const char*) { keys.emplace_back(key); });
  json.allow_keys(keys);
  const Json defaults = settings_json({});
  for_each_setting(settings, [&]<class Member>(const char* key, Member& member, const char*) {
    if (!json.json().contains(key)) return;
    std::optional<JsonValue> value = json.find(key);
    if (!value) value = JsonValue(defaults).find(key);
    if constexpr (std::is_enum_v<Member>) {
      member = value->choice<Member>();
    } else if constexpr (std::is_same_v<Member, bool>) {
      member = value->flag();
    } else if constexpr (std::is_integral_v<Member>) {
      member = value->whole(0, std::numeric_limits<int>::max());
    } else {
      member = value ? Member(value->number()) : Member();
    }
  });
  return settings;
}

Json settings_json(const Settings& settings) {
  Json json = Json::object();
  for_each_setting(settings, [&]<class Member>(const char* key, const Member& member, const char*) {
    if constexpr (std::is_enum_v<Member>) {
      json[key] = name_of(member);
    } else if constexpr (std::is_arithmetic_v<Member>) {
      json[key] = member;
    } else if (member) {
      json[key] = *member;
    }
  });
  return json;
}

Json chosen_settings_json(const Settings& settings) {
  Json chosen = settings_json(settings);
  const Json defaults = settings_json({});
  for (const auto& [key, value] : defaults.items()) {
    if (chosen[key] == value) chosen.erase(key);
  }
  return chosen;
}

}  // namespace rayfit
