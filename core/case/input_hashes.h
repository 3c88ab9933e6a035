#pragma once

#include <mutex>
#include <span>

#include "core/case/case.h"
#include "core/io/json.h"

namespace rayfit {

/// The hashes of inputs, each computed once for as long as the input stays as it is.
/// Several threads may use it at once.
class InputHashes {
 public:
  Hashes of(std::span<const Source> sources);
  Hashes of(const Case& input);
  /// For work that does not read them: a file that is not there is left out.
  Hashes of_those_present(const Case& input);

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

/// The one check of a stored result: says which sources of its case are not as they were, and is none if all are, or if
/// the case came from no result. A source that is not among `hashes` is passed over.
std::optional<Diagnostic> changed_inputs(const Case& input, const Hashes& hashes);

/// A result's `inputs`.
Json stored_inputs(std::span<const Source> sources, const Hashes& hashes);

/// Stands for what is registered to what: the case by its files' content, without its initial poses and settings.
std::string data_fingerprint(Case input, const Hashes& hashes);

}  // namespace rayfit
