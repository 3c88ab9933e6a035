#include "core/platform/process.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <thread>
#include <vector>

namespace rayfit::platform {

std::filesystem::path program_path() { return std::filesystem::canonical("/proc/self/exe"); }

int process_id() { return getpid(); }

int run_program(std::span<const std::string> arguments, std::string_view input) {
  const std::unique_ptr<FILE, int (*)(FILE*)> given(fdopen(memfd_create("input", MFD_CLOEXEC), "w+"), &std::fclose);
  if (!given || std::fwrite(input.data(), 1, input.size(), given.get()) != input.size() ||
      std::fflush(given.get()) != 0 || lseek(fileno(given.get()), 0, SEEK_SET) != 0)
    throw std::system_error(errno, std::generic_category());
  std::vector<std::string> own(arguments.begin(), arguments.end());
  std::vector<char*> pointers(own.size() + 1);
  for (std::size_t i = 0; i < own.size(); ++i) pointers[i] = own[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(given.get()), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void set_default_variable(const char* name, const char* value) { setenv(name, value, 0); }

bool is_standard_error_a_terminal() { return isatty(STDERR_FILENO) != 0; }

std::stop_token watch_for_interrupts(int exit_status) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);  // later threads inherit it
  std::stop_source source;
  std::thread([signals, source, exit_status]() mutable {
    int signal = 0;
    sigwait(&signals, &signal);
    source.request_stop();
    sigwait(&signals, &signal);
    _exit(exit_status);
  }).detach();
  return source.get_token();
}

void survive_file_size_limit() { std::signal(SIGXFSZ, SIG_IGN); }

}  // namespace rayfit::platform
