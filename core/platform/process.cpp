#include "core/platform/process.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

namespace rayfit::platform {

std::filesystem::path program_path() { return std::filesystem::canonical("/proc/self/exe"); }

int process_id() { return getpid(); }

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
