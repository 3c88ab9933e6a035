#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rayfit {

/// A text that stays text in HTML or SVG, within an attribute too.
std::string escape_markup(std::string_view text);

/// A whole page that needs no other file, and prints well. `body` is markup already.
std::string html_page(std::string_view title, std::string_view body);

/// A row of a table. The cells are markup already.
std::string html_row(const std::vector<std::string>& cells, bool is_heading = false);

/// A verdict, or another one-word status, in its colour.
std::string html_badge(std::string_view word);

/// `labels` is markup that is laid over it.
std::string html_image(std::string_view png, std::string_view caption, std::string_view labels);

/// A place to sign, on one page with `signed_for`, which is markup.
std::string html_signatures(std::string_view signed_for);

/// Empty for no items. They are escaped.
std::string html_list(const std::vector<std::string>& items);

}  // namespace rayfit
