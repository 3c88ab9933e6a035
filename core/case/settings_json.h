#pragma once

#include "core/io/json.h"
#include "core/scene/settings.h"

namespace rayfit {

/// `settings` with those that the JSON gives laid over them. A null brings the default back.
Settings changed_by(Settings settings, const JsonValue& json);

Json settings_json(const Settings& settings);
/// Only those that differ from the defaults, so a new setting changes no case that does not use it.
Json chosen_settings_json(const Settings& settings);

}  // namespace rayfit
