#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/files.h"

// Text as people and their programs save it. Nothing here depends on the locale.
namespace rayfit {

/// UTF-8 with "\n" line ends, from UTF-8, UTF-16 or Windows-1252 with any line ends and with or without a byte order
/// mark.
std::string decode_text(std::string_view bytes);
/// UTF-8, from an encoding that is known by its name.
std::string from_encoding(std::string_view bytes, const char* encoding);

std::string read_text(const Path& file);

std::string lower_case(std::string_view text);

/// For comparing names in any script. Each character keeps its length in bytes.
std::string folded_case(std::string_view text);

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// Trimmed, and without the blank ones.
std::vector<std::string_view> lines_of(std::string_view text);

/// The whole text as a number, NaN included. A lone comma is taken for a decimal point.
std::optional<double> parse_number(std::string_view text);

/// The numbers on a line, between blanks, semicolons or commas; none if it holds anything else. Commas are decimal
/// points where something else divides the numbers.
std::optional<std::vector<double>> parse_numbers(std::string_view line);

/// `did you mean "known"?` if a known word is near enough to be what was meant, and otherwise a list of them all.
std::string suggestion_for(std::string_view word, const std::vector<std::string>& known);

/// To so many decimals, and never the -0 that would print with a sign.
double rounded(double value, int decimals);

/// With a '?' for each control code and each byte that is not UTF-8: safe for a terminal, a page or a plot.
std::string printable(std::string_view text);

/// Transliterated, for where there is no font of other scripts. What has no Latin spelling is given by its number.
std::string in_ascii(std::string_view text);

/// As a part of a file's name on any system: at most 100 bytes, with '_' for what may not stand there.
std::string as_file_name(std::string_view text);

/// A file's name may hold bytes that are not UTF-8, and JSON may not. Each becomes one of the private characters U+EF80
/// to U+EFFF, and back.
std::string name_as_text(std::string_view bytes);
std::string bytes_of_name(std::string_view text);

}  // namespace rayfit
