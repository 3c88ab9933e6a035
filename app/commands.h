#pragma once

#include "app/command.h"

namespace rayfit::app {

std::unique_ptr<Command> make_register_command();
std::unique_ptr<Command> make_drr_command();
std::unique_ptr<Command> make_info_command();

}  // namespace rayfit::app
