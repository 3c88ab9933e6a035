#pragma once

#include <functional>
#include <memory>

#include "core/io/igtl/reader.h"

namespace rayfit::igtl {

inline constexpr int kUsualPort = 18944;

struct Addresses {
  std::string listen = "127.0.0.1";
  int port = kUsualPort;  ///< 0 takes any that is free
  std::string connect;    ///< HOST or HOST:PORT of a server to be a client of; may be empty
};

/// Talks OpenIGTLink on a thread of its own, to its clients and to a server alike. No call waits for any of them.
class Server {
 public:
  /// They are called on that thread.
  struct Handlers {
    std::function<void(ImageMessage)> on_image;  ///< an InputError from it refuses the message
    std::function<void(const Diagnostic&)> on_warning;
  };

  /// Listens at once. Throws InputError if it cannot.
  Server(const Addresses& addresses, Expected expected, Handlers handlers);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// What has not been sent yet gets a moment more.
  ~Server();

  /// Its address and port.
  [[nodiscard]] const std::string& place() const;
  [[nodiscard]] bool is_local() const;
  [[nodiscard]] bool has_peers() const;

  /// To all. A peer that has fallen far behind loses the oldest of these.
  void send(std::string messages);
  /// To those that have taken all that went before.
  void offer(std::string messages);

 private:
  class Network;
  std::unique_ptr<Network> network_;
};

}  // namespace rayfit::igtl
