#include "core/case/settings_json.h"

#include <limits>
#include <type_traits>

namespace rayfit {

Settings parse_settings(const JsonValue& json) {
  Settings settings;
  std::vector<std::string> keys;
  for_each_setting(settings, [&](const char* key, const auto&, const char*) { keys.emplace_back(key); });
  json.allow_keys(keys);
  for_each_setting(settings, [&]<class Member>(const char* key, Member& member, const char*) {
    const std::optional<JsonValue> value = json.find(key);
    if (!value) return;
    if constexpr (std::is_enum_v<Member>) {
      member = value->choice<Member>();
    } else if constexpr (std::is_same_v<Member, bool>) {
      member = value->flag();
    } else if constexpr (std::is_integral_v<Member>) {
      member = value->whole(0, std::numeric_limits<int>::max());
    } else {
      member = value->positive();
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

}  // namespace rayfit
