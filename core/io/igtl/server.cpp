#include "core/io/igtl/server.h"

#include <asio/connect.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <atomic>
#include <deque>
#include <set>
#include <thread>

#include "core/io/text.h"

// NOLINTBEGIN(misc-no-recursion): each handler only asks for the next
namespace rayfit::igtl {
namespace {

using asio::ip::tcp;
using Bytes = std::shared_ptr<const std::string>;

constexpr std::size_t kMostPeers = 256;
constexpr std::size_t kMostWaiting = 64;  // answers, for one peer

std::pair<std::string, std::string> host_and_port(const std::string& place) {
  // An IPv6 address has colons of its own, and stands in brackets before a port.
  const std::size_t colon = place.rfind(':');
  const bool has_port = colon != std::string::npos && (place.find(':') == colon || place[colon - 1] == ']');
  std::string host(trim(place.substr(0, has_port ? colon : place.size())));
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  const double port = has_port ? parse_number(trim(place.substr(colon + 1))).value_or(0) : kUsualPort;
  if (host.empty() || !(port >= 1 && port <= 65535) || port != std::floor(port))
    throw InputError(fmt::format("expected a server as HOST or HOST:PORT, not '{}'", place));
  return {host, fmt::format("{}", port)};
}

}  // namespace

class Server::Network {
 public:
  Network(const Addresses& addresses, Expected expected, Handlers handlers)
      : expected_(std::move(expected)), handlers_(std::move(handlers)) {
    if (!addresses.connect.empty()) upstream_ = host_and_port(addresses.connect);
    try {
      acceptor_ = tcp::acceptor(context_, *resolver_.resolve(addresses.listen, std::to_string(addresses.port)).begin());
    } catch (const std::system_error& error) {
      throw Refusal({Code::cannot_listen, fmt::format("cannot listen on {}, port {}: {}", addresses.listen,
                                                      addresses.port, error.code().message())});
    }
    const tcp::endpoint own = acceptor_.local_endpoint();
    place = fmt::format("{}, port {}", own.address().to_string(), own.port());
    is_local = own.address().is_loopback();
    accept();
    if (upstream_) connect();
    thread_ = std::jthread([this] { run(); });
  }
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network() {
    constexpr int kLastMilliseconds = 300;
    asio::post(context_, [this] { end_within(kLastMilliseconds); });
  }

  void send(std::string messages, bool may_wait) {
    asio::post(context_, [this, may_wait, bytes = std::make_shared<const std::string>(std::move(messages))] {
      for (const std::shared_ptr<Peer>& peer : peers_) {
        if (may_wait || peer->outgoing.empty()) enqueue(peer, bytes);
      }
    });
  }

  std::string place;
  bool is_local = false;
  std::atomic<bool> has_peers = false;

 private:
  struct Peer {
    tcp::socket socket;
    Reader reader;
    std::deque<Bytes> outgoing;  ///< the first is on its way
    std::function<void()> on_close;
    std::string last_refusal;
  };

  void run() {
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        handlers_.on_warning(diagnostic_of(error));
      }
    }
  }

  void end_within(int milliseconds) {
    if (milliseconds <= 0 || std::ranges::all_of(peers_, [](const auto& peer) { return peer->outgoing.empty(); }))
      return context_.stop();
    after(std::chrono::milliseconds(10), [this, milliseconds] { end_within(milliseconds - 10); });
  }

  void after(std::chrono::milliseconds delay, std::function<void()> work) {
    const auto timer = std::make_shared<asio::steady_timer>(context_, delay);
    timer->async_wait([timer, work = std::move(work)](const std::error_code&) { work(); });
  }

  void accept() {
    acceptor_.async_accept([this](const std::error_code& error, tcp::socket socket) {
      if (error) return after(std::chrono::milliseconds(100), [this] { accept(); });
      accept();
      if (peers_.size() < kMostPeers) return admit(std::move(socket), {});
      handlers_.on_warning(fmt::format("A client was turned away, as there are {} already.", kMostPeers));
    });
  }

  void connect() {
    const auto& [host, port] = upstream_.value();
    const auto again = [this, name = fmt::format("{}, port {}", host, port)](const std::string& cause) {
      handlers_.on_warning(
          fmt::format("There is no connection to {} ({}). It is tried again every second.", name, cause));
      after(std::chrono::seconds(1), [this] { connect(); });
    };
    resolver_.async_resolve(
        host, port, [this, again](const std::error_code& unknown, const tcp::resolver::results_type& places) {
          if (unknown) return again(unknown.message());
          const auto socket = std::make_shared<tcp::socket>(context_);
          asio::async_connect(*socket, places,
                              [this, again, socket](const std::error_code& error, const tcp::endpoint&) {
                                if (error) return again(error.message());
                                admit(std::move(*socket), [again] { again("it was closed"); });
                              });
        });
  }

  void admit(tcp::socket socket, std::function<void()> on_close) {
    std::error_code gone;  // the first read finds that out
    gone = socket.set_option(tcp::no_delay(true), gone);
    gone = socket.set_option(tcp::socket::keep_alive(true), gone);
    const auto peer = std::make_shared<Peer>(Peer{std::move(socket), Reader(expected_), {}, std::move(on_close)});
    peers_.insert(peer);
    has_peers = true;
    read(peer);
  }

  void close(const std::shared_ptr<Peer>& peer) {
    if (peers_.erase(peer) == 0) return;
    has_peers = !peers_.empty();
    std::error_code gone;
    gone = peer->socket.close(gone);
    if (peer->on_close) peer->on_close();
  }

  void read(const std::shared_ptr<Peer>& peer) {
    const std::span<char> room = peer->reader.room();
    peer->socket.async_read_some(asio::buffer(room.data(), room.size()), [this, peer](const std::error_code& error,
                                                                                      std::size_t count) {
      if (error) return close(peer);
      Reader::Event event = peer->reader.took(count);
      try {
        if (auto* image = std::get_if<ImageMessage>(&event)) {
          handlers_.on_image(std::move(*image));
          peer->last_refusal.clear();
        }
      } catch (const InputError& fault) {
        event = Refused{diagnostic_of(fault)};
      }
      if (const auto* refused = std::get_if<Refused>(&event)) {
        handlers_.on_warning(refused->why);
        // Once is enough, and a peer that sends messages back must not start an endless exchange.
        if (std::exchange(peer->last_refusal, refused->why.text()) != refused->why.text())
          enqueue(peer, std::make_shared<const std::string>(string_message("rayfit-error", 0, refused->why.text())));
        if (refused->ends_connection) return close(peer);
      }
      read(peer);
    });
  }

  void enqueue(const std::shared_ptr<Peer>& peer, const Bytes& bytes) {
    if (peer->outgoing.size() == kMostWaiting) peer->outgoing.erase(peer->outgoing.begin() + 1);
    peer->outgoing.push_back(bytes);
    if (peer->outgoing.size() == 1) write(peer);
  }

  void write(const std::shared_ptr<Peer>& peer) {
    asio::async_write(peer->socket, asio::buffer(*peer->outgoing.front()),
                      [this, peer](const std::error_code& error, std::size_t) {
                        if (error) return close(peer);
                        peer->outgoing.pop_front();
                        if (!peer->outgoing.empty()) write(peer);
                      });
  }

  Expected expected_;
  Handlers handlers_;
  std::optional<std::pair<std::string, std::string>> upstream_;
  asio::io_context context_;
  tcp::resolver resolver_{context_};
  tcp::acceptor acceptor_{context_};
  std::set<std::shared_ptr<Peer>> peers_;
  std::jthread thread_;  ///< last, so that it ends before what it uses
};

Server::Server(const Addresses& addresses, Expected expected, Handlers handlers)
    : network_(std::make_unique<Network>(addresses, std::move(expected), std::move(handlers))) {}

Server::~Server() = default;

const std::string& Server::place() const { return network_->place; }
bool Server::is_local() const { return network_->is_local; }
bool Server::has_peers() const { return network_->has_peers; }
void Server::send(std::string messages) { network_->send(std::move(messages), true); }
void Server::offer(std::string messages) { network_->send(std::move(messages), false); }

}  // namespace rayfit::igtl
// NOLINTEND(misc-no-recursion)
