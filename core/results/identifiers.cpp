#include "core/results/identifiers.h"

#include <algorithm>

#include "core/io/dicom/dicom_file.h"
#include "core/io/pixels/format.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// Shorter texts count only as whole words.
constexpr std::size_t kTellingLength = 4;

/// A word also ends between a letter and a digit, and before a capital that follows a small letter.
bool is_word_at(std::string_view text, std::size_t at, std::size_t length) {
  const auto goes_on_at = [&](std::size_t i) {
    if (i == 0 || i >= text.size()) return false;
    const auto before = static_cast<unsigned char>(text[i - 1]);
    const auto own = static_cast<unsigned char>(text[i]);
    if (std::isdigit(before) != 0) return std::isdigit(own) != 0;
    return std::isalpha(before) != 0 && std::isalpha(own) != 0 && (std::isupper(before) != 0 || std::islower(own) != 0);
  };
  return !goes_on_at(at) && !goes_on_at(at + length);
}

}  // namespace

void Replacements::add(const std::string& text, const std::string& other) {
  if (text.size() > 1) others_.emplace(text, other);
}

void Replacements::add_files(const Source& source, const std::string& role) {
  if (source.array() != nullptr) return;
  std::vector<Path> files = source.is_folder() ? source.files() : std::vector<Path>();
  files.push_back((source.path() / "").parent_path());
  for (const Path& file : files) {
    // A folder's own name is seldom shown, and a bare number or word would stand in other sentences too.
    if (file.has_extension() ||
        std::ranges::any_of(file.filename().string(), [](char c) { return c < 'a' || c > 'z'; })) {
      if (parse_number(file.filename().string()) && file.filename().string().size() < 5) continue;
      add(file.string(), role);
      add(file.filename().string(), role);
    }
  }
}

std::string Replacements::in(std::string_view text, std::string_view key, bool as_words) const {
  std::string replaced;
  for (std::size_t at = 0; at < text.size();) {
    auto longest = others_.end();
    for (auto other = others_.lower_bound(std::string(key.substr(at, 2)));
         other != others_.end() && key.substr(at).starts_with(other->first.substr(0, 2)); ++other) {
      const std::size_t length = other->first.size();
      if (key.substr(at).starts_with(other->first) &&
          ((length >= kTellingLength && !as_words) || is_word_at(text, at, length)))
        longest = other;
    }
    replaced += longest == others_.end() ? text.substr(at, 1) : longest->second;
    at += longest == others_.end() ? 1 : longest->first.size();
  }
  return replaced;
}

Identifiers::Identifiers(std::span<const Path> files) {
  for (const Path& file : files) {
    if (!head_contains(file, "") || pixel_format_of(file) != PixelFormat::dicom) continue;
    for (const std::string& word : DicomFile(file).identifiers()) folded_.add(folded_case(word), "***");
  }
}

std::string Identifiers::blotted(const std::string& name) const { return folded_.in(name, folded_case(name)); }

std::string Identifiers::blotted_words(const std::string& sentence) const {
  return folded_.in(sentence, folded_case(sentence), true);
}

}  // namespace rayfit
