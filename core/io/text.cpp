#include "core/io/text.h"

#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "core/io/limits.h"

namespace rayfit {
namespace {

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string source(bytes);
  std::string text(3 * bytes.size(), '\0');
  char* in = source.data();
  char* out = text.data();
  std::size_t in_left = source.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return in_left == 0 ? std::optional(text) : std::nullopt;
}

std::string in_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return static_cast<signed char>(c) > 0; })) return std::string(bytes);
  const bool little = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[0] != 0 && bytes[1] == 0);
  const bool big = bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0 && bytes[1] != 0);
  for (const char* encoding : {little ? "UTF-16LE" : big ? "UTF-16BE" : "UTF-8", "WINDOWS-1252"}) {
    if (std::optional<std::string> text = to_utf8(bytes, encoding)) return *text;
  }
  throw InputError("the file is not text in any known encoding");
}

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

std::string nearest_word(std::string_view word, const std::vector<std::string>& known) {
  const std::string lower = lower_case(word.substr(0, 100));
  return std::ranges::min(known, {}, [&](const std::string& other) {
    return other.starts_with(lower) ? 0 : edit_distance(lower, lower_case(other));
  });
}

}  // namespace rayfit
