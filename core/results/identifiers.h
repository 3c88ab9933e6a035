#pragma once

#include <map>
#include <span>
#include <utility>

#include "core/io/source.h"

// Keeps what names a patient out of texts that are passed on.
namespace rayfit {

/// Replaces texts within others, the longest first.
class Replacements {
 public:
  void add(const std::string& text, const std::string& other);
  /// The names of a source's files, as those are often the patient's.
  void add_files(const Source& source, const std::string& role);

  [[nodiscard]] std::string in(const std::string& text) const { return in(text, text); }
  /// `key` is the text as it is searched, and as long.
  [[nodiscard]] std::string in(std::string_view text, std::string_view key, bool as_words = false) const;

 private:
  std::map<std::string, std::string> others_;
};

/// The names and IDs in DICOM headers.
class Identifiers {
 public:
  /// Files of other kinds are passed over.
  explicit Identifiers(std::span<const Path> files);

  /// For a name, in which they may be joined to anything.
  [[nodiscard]] std::string blotted(const std::string& name) const;
  /// For a sentence, whose own words may contain them.
  [[nodiscard]] std::string blotted_words(const std::string& sentence) const;

  /// The keys stay distinct. Returns the new ones by the old.
  template <class Named>
  std::map<std::string, std::string> blot_keys(Named& all) const {
    std::map<std::string, std::string> renamed;
    for (auto [name, value] : std::exchange(all, {})) {
      std::string own = blotted(name);
      while (all.contains(own)) own.insert(0, "*");
      if (own != name) renamed.emplace(name, own);
      all.emplace(own, value);
    }
    return renamed;
  }

 private:
  Replacements folded_;
};

}  // namespace rayfit
