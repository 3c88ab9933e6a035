#pragma once

#include <filesystem>
#include <span>
#include <stop_token>
#include <string>

namespace rayfit::platform {

std::filesystem::path program_path();
int process_id();

/// Runs a program from the PATH on this input, with no shell, and drops its standard output. Returns its exit status,
/// or throws std::system_error.
int run_program(std::span<const std::string> arguments, std::string_view input);

/// Sets an environment variable, unless the user has.
void set_default_variable(const char* name, const char* value);

bool is_standard_error_a_terminal();

/// Turns the first Ctrl-C, or a scheduler's SIGTERM, into a request to stop. A second one ends the program at once,
/// with `exit_status`. Call it before any other thread starts.
std::stop_token watch_for_interrupts(int exit_status);

/// Has a limit on the size of files show as a failed write, where it would end the program.
void survive_file_size_limit();

}  // namespace rayfit::platform
