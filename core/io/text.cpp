#include "core/io/text.h"

#include <unicode/translit.h>
#include <unicode/uchar.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <numeric>

#include "core/io/limits.h"

namespace rayfit {
namespace {

/// ICU's guesses among 8-bit code pages are unsound on a few names, so text that is not Unicode is Windows-1252.
std::string in_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return static_cast<signed char>(c) > 0; })) return std::string(bytes);
  constexpr int kSure = 30;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  const auto size = static_cast<std::int32_t>(bytes.size());
  ucsdet_setText(detector.getAlias(), bytes.data(), size, &status);
  std::int32_t count = 0;
  const UCharsetMatch** found = ucsdet_detectAll(detector.getAlias(), &count, &status);
  const UCharsetMatch** unicode = std::find_if(found, found + count, [&](const UCharsetMatch* match) {
    return std::string_view(ucsdet_getName(match, &status)).starts_with("UTF") &&
           ucsdet_getConfidence(match, &status) >= kSure;
  });
  return from_encoding(bytes, unicode == found + count ? "windows-1252" : ucsdet_getName(*unicode, &status));
}

/// Joins what `replace(bytes, code)` gives for each character. The code is negative for a byte that is not UTF-8.
template <class Replace>
std::string map_characters(std::string_view text, const Replace& replace) {
  std::string mapped;
  for (std::size_t next = 0; next < text.size();) {
    const std::size_t first = next;
    UChar32 code = 0;
    U8_NEXT(text.data(), next, text.size(), code);
    if (code < 0) next = first + 1;
    mapped += replace(std::string(text.substr(first, next - first)), code);
  }
  return mapped;
}

constexpr UChar32 kEscapedBytes = 0xEF00;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = costs[j];
      costs[j] = std::min({replaced, costs[j] + 1, costs[j - 1] + 1});
    }
  }
  return costs.back();
}

/// "1,5;2,5" and "1,5 2,5" have decimal commas; "1,5" and "1, 5" and "1.5,2.5 3" do not.
bool has_decimal_commas(std::string_view line) {
  return line.find_first_of("; \t") != std::string_view::npos && line.find('.') == std::string_view::npos &&
         line.find(", ") == std::string_view::npos && line.find(" ,") == std::string_view::npos &&
         line.find(",\t") == std::string_view::npos;
}

}  // namespace

std::string from_encoding(std::string_view bytes, const char* encoding) {
  std::string text;
  return icu::UnicodeString(bytes.data(), static_cast<std::int32_t>(bytes.size()), encoding).toUTF8String(text);
}

std::string decode_text(std::string_view bytes) {
  const std::string decoded = in_utf8(bytes);
  std::string_view rest = decoded;
  while (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  if (rest.ends_with('\x1A')) rest.remove_suffix(1);
  std::string text;
  text.reserve(rest.size());
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] != '\r') {
      text += rest[i];
    } else if (i + 1 == rest.size() || rest[i + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

std::string read_text(const Path& file) {
  if (require_file(file) > limits::kTextBytes) {
    refuse(file, "the file is larger than the limit of {} MB for text", limits::kTextBytes >> 20U);
  }
  return naming(file, [&] { return decode_text(read_head(file, limits::kTextBytes)); });
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string folded_case(std::string_view text) {
  return map_characters(text, [](const std::string& own, UChar32 code) {
    std::string folded;
    if (code >= 0) icu::UnicodeString(u_foldCase(code, U_FOLD_CASE_DEFAULT)).toUTF8String(folded);
    return folded.size() == own.size() ? folded : own;
  });
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\0'; };
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_blank(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_blank(text.back()) ? 1 : 2);
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const std::string_view line : split(text, '\n')) {
    // A spreadsheet saves a blank row as its separators.
    if (trim(line).find_first_not_of(",; \t") != std::string_view::npos) lines.push_back(trim(line));
  }
  return lines;
}

std::optional<double> parse_number(std::string_view text) {
  constexpr std::string_view kMinusSign = "\xE2\x88\x92";
  std::string plain(trim(text));
  if (plain.starts_with(kMinusSign)) plain.replace(0, kMinusSign.size(), "-");
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  if (plain.find('.') == std::string::npos) std::ranges::replace(plain, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  return error == std::errc() && end == plain.data() + plain.size() ? std::optional(value) : std::nullopt;
}

std::optional<std::vector<double>> parse_numbers(std::string_view line) {
  line = trim(line);
  const std::string_view separators = has_decimal_commas(line) ? " \t;[]\"" : " \t;[]\",";
  std::vector<double> numbers;
  while (!line.empty()) {
    const std::string_view word = line.substr(0, line.find_first_of(separators));
    line.remove_prefix(std::min(line.size(), word.size() + 1));
    if (trim(word).empty()) continue;
    const std::optional<double> number = parse_number(word);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::string suggestion_for(std::string_view word, const std::vector<std::string>& known) {
  const std::string lower = lower_case(word.substr(0, 100));
  const auto distance = [&](const std::string& other) {
    return other.find(lower) != std::string::npos ? other.starts_with(lower) ? 0 : 1
                                                  : edit_distance(lower, lower_case(other));
  };
  const std::string nearest = std::ranges::min(known, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, lower.size() / 3))
    return fmt::format("did you mean \"{}\"?", nearest);
  return fmt::format("the known ones are {}.", fmt::join(known, ", "));
}

double rounded(double value, int decimals) {
  const double scale = std::pow(10.0, decimals);
  return std::round(value * scale) / scale + 0.0;
}

std::string printable(std::string_view text) {
  return map_characters(text, [](const std::string& bytes, UChar32 code) {
    // The last two ranges make a terminal reorder the line.
    return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
                   (code >= 0x2066 && code <= 0x2069) || !U_IS_UNICODE_CHAR(code)
               ? "?"
               : bytes;
  });
}

std::string in_ascii(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<signed char>(c) > 0; })) return std::string(text);
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<icu::Transliterator> latin(icu::Transliterator::createInstance(
      "Any-Latin; Latin-ASCII; [^\\u0020-\\u007E] Hex/Unicode", UTRANS_FORWARD, status));
  if (U_FAILURE(status) != 0)
    throw std::runtime_error(fmt::format("ICU cannot transliterate: {}", u_errorName(status)));
  icu::UnicodeString letters = icu::UnicodeString::fromUTF8(std::string(text));
  latin->transliterate(letters);
  std::string ascii;
  return letters.toUTF8String(ascii);
}

std::string as_file_name(std::string_view text) {
  constexpr std::size_t kMostBytes = 100;
  std::size_t bytes = 0;
  return map_characters(printable(text), [&](const std::string& own, UChar32 code) -> std::string {
    bytes += own.size();
    return bytes > kMostBytes ? "" : code >= 0x80 || std::isalnum(code) != 0 || code == '-' ? own : "_";
  });
}

std::string name_as_text(std::string_view bytes) {
  return map_characters(bytes, [](const std::string& own, UChar32 code) {
    std::string escaped;
    return code >= 0 ? own
                     : icu::UnicodeString(kEscapedBytes + static_cast<std::uint8_t>(own[0])).toUTF8String(escaped);
  });
}

std::string bytes_of_name(std::string_view text) {
  return map_characters(text, [](const std::string& own, UChar32 code) {
    const int byte = code - kEscapedBytes;
    return byte >= 0x80 && byte <= 0xFF ? std::string(1, static_cast<char>(byte)) : own;
  });
}

}  // namespace rayfit
