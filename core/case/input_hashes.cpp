#include "core/case/input_hashes.h"

#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/io/text.h"

namespace rayfit {

Hashes InputHashes::of(const Case& input) { return of(sources_of(input)); }

Hashes InputHashes::of(std::span<const Source> sources) {
  constexpr std::size_t kMostKept = 64;
  Hashes hashes;
  for (const Source& source : sources) {
    const std::string stamp = source.stamp();
    const Path place = std::filesystem::weakly_canonical(source.path());
    const std::scoped_lock lock(mutex_);
    if (known_.size() > kMostKept)
      std::erase_if(known_, [&](const auto& entry) { return entry.second.last_use + kMostKept / 2 < uses_; });
    Known& known = known_[place];
    if (known.stamp != stamp) known = {stamp, source.hash(), 0};
    known.last_use = ++uses_;
    hashes[source.path()] = known.hash;
  }
  return hashes;
}

Hashes InputHashes::of_those_present(const Case& input) {
  std::vector<Source> sources = sources_of(input);
  std::erase_if(sources, [](const Source& source) {
    std::error_code missing;
    return source.array() == nullptr && !exists(source.path(), missing);
  });
  return of(sources);
}

std::optional<Diagnostic> changed_inputs(const Case& input, const Hashes& hashes) {
  constexpr std::size_t kMostNames = 4;
  std::vector<std::string> names;
  for (const auto& [path, then] : input.recorded.value_or(Hashes{})) {
    if (const auto now = hashes.find(path); now != hashes.end() && now->second != then)
      names.push_back((path.has_filename() ? path : path.parent_path()).filename().string());
  }
  if (names.empty()) return std::nullopt;
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostNames));
  return Diagnostic(Code::inputs_changed,
                    fmt::format("Since the result was made, {}{} {} changed.", fmt::join(names, ", "),
                                count > kMostNames ? " and others" : "", count > 1 ? "have" : "has"));
}

Json stored_inputs(std::span<const Source> sources, const Hashes& hashes) {
  Json inputs = Json::array();
  for (const Source& source : sources)
    inputs.push_back({{"name", name_as_text(source.path().filename().string())}, {"xxh128", hashes.at(source.path())}});
  return inputs;
}

std::string data_fingerprint(Case input, const Hashes& hashes) {
  for (ObjectEntry& object : input.objects) {
    object.initial.reset();
    object.landmarks.reset();
    object.key_frames.clear();
    object.truth.reset();
  }
  const Case data{.objects = input.objects, .views = input.views, .radiotherapy = input.radiotherapy};
  return hash_bytes(format_json(encode_case(data, [&](const Source& source) { return hashes.at(source.path()); })));
}

}  // namespace rayfit
