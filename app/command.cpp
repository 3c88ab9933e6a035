#include "app/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <limits>

#include "app/terminal.h"
#include "core/base/parallel.h"
#include "core/base/version.h"
#include "core/scene/setting_list.h"

namespace rayfit::app {
namespace {

/// CLI11's own range check lets NaN through.
CLI::Validator number_within(double least, double most) {
  return {[=](const std::string& text) {
            double value = 0;
            const bool fits = CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
            return fits ? std::string() : fmt::format("expected a number from {} to {}, not '{}'", least, most, text);
          },
          ""};
}

CLI::Option* add_path(CLI::App& command, const std::string& name, Path& value, const std::string& help) {
  return command
      .add_option_function<std::string>(
          name, [&value](const std::string& text) { value = text; }, help)
      ->type_name("PATH");
}

CLI::Option* add_paths(CLI::App& command, const std::string& name, std::vector<Path>& values, const std::string& help) {
  const auto assign = [&values](const std::vector<std::string>& texts) { values.assign(texts.begin(), texts.end()); };
  return command.add_option_function<std::vector<std::string>>(name, assign, help)->type_name("PATH");
}

}  // namespace

void Options::required(const std::string& name, Path& value, const std::string& help) {
  add_path(command_, name, value, help)->required();
}

void Options::required(const std::string& name, std::vector<Path>& values, const std::string& help) {
  add_paths(command_, name, values, help)->required();
}

void Options::add(const std::string& name, Path& value, const std::string& help) {
  add_path(command_, name, value, help);
}

void Options::add(const std::string& name, std::vector<Path>& values, const std::string& help) {
  add_paths(command_, name, values, help)->allow_extra_args(false);
}

void Options::add(const std::string& name, std::string& value, const std::string& help,
                  const std::vector<std::string>& choices) {
  CLI::Option* option = command_.add_option(name, value, help)->capture_default_str();
  if (!choices.empty()) option->check(CLI::IsMember(choices));
}

void Options::add(const std::string& name, int& value, const std::string& help, int least, int most) {
  command_.add_option(name, value, help)->check(number_within(least, most))->capture_default_str();
}

void Options::add(const std::string& name, std::optional<int>& value, const std::string& help, int least, int most) {
  command_
      .add_option_function<int>(
          name, [&value](int given) { value = given; }, help)
      ->check(number_within(least, most));
}

void Options::add(const std::string& name, double& value, const std::string& help, double least, double most) {
  command_.add_option(name, value, help)->check(number_within(least, most))->capture_default_str();
}

void Options::add(const std::string& name, std::vector<double>& values, const std::string& help) {
  command_.add_option(name, values, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(number_within(-1e7, 1e7))
      ->type_name("X,Y,...");
}

void Options::add(const std::string& name, std::optional<double>& value, const std::string& help, double least,
                  double most) {
  command_
      .add_option_function<double>(
          name, [&value](double given) { value = given; }, help)
      ->check(number_within(least, most));
}

void Options::add(const std::string& name, std::vector<int>& values, const std::string& help) {
  command_.add_option(name, values, help)->delimiter(',')->allow_extra_args(false)->type_name("N,...");
}

void Options::add(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  command_.add_option(name, values, help)->allow_extra_args(false);
}

void Options::flag(const std::string& name, bool& value, const std::string& help) {
  command_.add_flag(name, value, help);
}

void Options::device(std::string& name) {
  name = "auto";
  add("--device", name, "auto, cpu, cuda or cuda:N");
}

void Options::settings(Json& given) {
  given = Json::object();
  const Settings defaults;
  for_each_setting(defaults, [&]<class Member>(const char* key, const Member& member, const char* help) {
    std::string name = key;
    std::ranges::replace(name, '_', '-');
    const auto store = [&given, key](const auto& value) { given[key] = value; };
    CLI::Option* option = nullptr;
    if constexpr (std::is_enum_v<Member>) {
      option = command_.add_option_function<std::string>("--" + name, store, help)
                   ->check(CLI::IsMember(names_of<Member>()))
                   ->default_str(name_of(member));
    } else if constexpr (std::is_same_v<Member, bool>) {
      option = command_.add_flag_function(
          fmt::format("--{0},!--no-{0}", name), [store](std::int64_t count) { store(count > 0); }, help);
    } else if constexpr (std::is_integral_v<Member>) {
      option = command_.add_option_function<int>("--" + name, store, help)
                   ->check(number_within(0, std::numeric_limits<int>::max()));
    } else {
      option = command_.add_option_function<double>("--" + name, store, help)->check(number_within(1e-6, 1e9));
    }
    if constexpr (std::is_same_v<Member, double> || std::is_same_v<Member, int>)
      option->default_str(fmt::format("{}", member));
    option->group("Settings (these win over the case's)");
  });
}

ExitStatus run_command_line(int count, const char* const* arguments, std::vector<CommandEntry> commands,
                            const std::stop_token& stop) {
  CLI::App program("rayfit finds the pose of a CT from X-rays. It is research software, not a medical device.",
                   "rayfit");
  program.set_version_flag("--version", fmt::format("rayfit {}", kVersion));
  program.require_subcommand(0, 1);
  program.footer(
      "Exit status: 0 done and trusted, 3 written but not trusted, 2 bad input, 130 interrupted, 1 other fault.");
  for (CommandEntry& entry : commands) {
    Options options(*program.add_subcommand(entry.name, entry.summary));
    entry.command->declare(options);
  }
  try {
    program.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw InputError(fmt::format("{} (see --help)", error.what()));
    program.exit(error);
    return kDone;
  }
  for (CommandEntry& entry : commands) {
    if (program.got_subcommand(entry.name)) return entry.command->run(stop);
  }
  fmt::print(stderr, "{}", program.help());
  return kBadInput;
}

void check_device(const std::string& name) {
  if (name != "auto") open_device(name);
}

StartingDevice::StartingDevice(const std::string& name)
    : is_automatic_(name == "auto"), starting_(std::async(std::launch::async, open_device, name)) {}

Engine& StartingDevice::engine() {
  const std::scoped_lock lock(mutex_);
  if (engine_) return *engine_;
  // A GPU takes far longer to start than this does.
  if (starting_.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready)
    touch_heap(std::size_t{30} << 20U);
  const OpenedDevice& opened = starting_.get();
  if (is_automatic_) {
    say(fmt::format("Using {}{}", opened.device->description(),
                    opened.why_not_gpu.empty() ? "." : fmt::format(" ({}).", opened.why_not_gpu)));
  }
  return engine_.emplace(*opened.device);
}

}  // namespace rayfit::app
