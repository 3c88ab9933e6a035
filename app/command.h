#pragma once

#include <functional>
#include <future>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/devices/open_device.h"
#include "core/workflow/inputs.h"

namespace CLI {
class App;
}

namespace rayfit::app {

enum ExitStatus { kDone = 0, kFault = 1, kBadInput = 2, kNotTrusted = 3, kInterrupted = 130 };

/// Declares a subcommand's options. It keeps CLI11, which is slow to compile, in one file.
class Options {
 public:
  explicit Options(CLI::App& command) : command_(command) {}

  /// A name without dashes is positional.
  void required(const std::string& name, Path& value, const std::string& help);
  void required(const std::string& name, std::vector<Path>& values, const std::string& help);
  void add(const std::string& name, Path& value, const std::string& help);
  void add(const std::string& name, std::vector<Path>& values, const std::string& help);
  void add(const std::string& name, std::string& value, const std::string& help,
           const std::vector<std::string>& choices = {});
  void add(const std::string& name, int& value, const std::string& help, int least, int most);
  void add(const std::string& name, std::optional<int>& value, const std::string& help, int least, int most);
  void add(const std::string& name, double& value, const std::string& help, double least, double most);
  void add(const std::string& name, std::optional<double>& value, const std::string& help, double least, double most);
  void add(const std::string& name, std::vector<std::string>& values, const std::string& help);
  /// Numbers between commas.
  void add(const std::string& name, std::vector<double>& values, const std::string& help);
  void add(const std::string& name, std::vector<int>& values, const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);

  void device(std::string& name);
  /// A flag for each setting. Those that are given go into `given`, by their keys.
  void settings(Json& given);

 private:
  CLI::App& command_;
};

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual void declare(Options& options) = 0;
  /// `stop` is requested at the first Ctrl-C.
  virtual ExitStatus run(const std::stop_token& stop) = 0;
};

struct CommandEntry {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> command;
};

/// Parses the arguments and runs the command that they name. Throws InputError for a wrong usage.
ExitStatus run_command_line(int count, const char* const* arguments, std::vector<CommandEntry> commands,
                            const std::stop_token& stop);

/// For a command that needs no device: one that is demanded must still be usable.
void check_device(const std::string& name);

/// Starts a device while the caller reads files: CUDA takes as long to start as a CT does to load.
class StartingDevice {
 public:
  explicit StartingDevice(const std::string& name);
  /// These wait for it, on any thread. The first call says which device "auto" took.
  Engine& engine();
  Device& get() { return engine().device(); }
  [[nodiscard]] EngineSource source() {
    return [this]() -> Engine& { return engine(); };
  }

 private:
  bool is_automatic_;
  std::shared_future<OpenedDevice> starting_;
  std::mutex mutex_;
  std::optional<Engine> engine_;
};

}  // namespace rayfit::app
