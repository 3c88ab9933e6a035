#pragma once

#include "core/io/json.h"
#include "core/workflow/treatment/commissioning.h"

namespace rayfit {

Json commissioning_json(const Commissioning& done);
std::string commissioning_page(const Commissioning& done);

}  // namespace rayfit
