#pragma once

#include <map>
#include <mutex>

#include "core/io/json.h"
#include "core/io/results/correction.h"

namespace rayfit {

/// By each source's path.
using Hashes = std::map<Path, std::string>;

/// The hashes of inputs, each computed once for as long as the input stays as it is.
/// Several threads may use it at once.
class InputHashes {
 public:
  Hashes of(std::span<const Source> sources);
  Hashes of(const Case& input);

 private:
  struct Known {
    std::string stamp;
    std::string hash;
    std::size_t last_use = 0;
  };
  std::mutex mutex_;
  std::map<Path, Known> known_;
  std::size_t uses_ = 0;
};

/// All that a result file tells.
struct Result {
  const Case& input;
  const LoadedCase& loaded;
  const Outcome& outcome;
  std::string device;
  std::string hardware;
  double load_seconds = 0;
  Hashes input_hashes;

  [[nodiscard]] std::optional<Correction> correction(std::size_t object) const {
    return correction_of(input, loaded, outcome, object);
  }
};

/// The result file's document, with its paths as they must read in `folder`.
Json result_json(const Result& result, const Path& folder);

/// A result's `case`, with every setting spelled out, and its `inputs`.
Json stored_case(const Case& input, const Path& folder);
Json stored_inputs(std::span<const Source> sources, const Hashes& hashes);

/// What `rayfit info` tells.
Json info_json(const LoadedCase& loaded);

}  // namespace rayfit
