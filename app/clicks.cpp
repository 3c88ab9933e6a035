#include "app/clicks.h"

#include "core/io/files.h"
#include "core/io/text.h"

namespace rayfit::app {

std::pair<std::string, Vec2> parse_click(const std::string& text, const char* flag, const char* example) {
  const std::vector<std::string_view> sides = split(text, '=');
  const std::vector<std::string_view> numbers =
      sides.size() == 2 ? split(sides[1], ',') : std::vector<std::string_view>();
  const Vec2 pixel = numbers.size() == 2 ? Vec2(parse_number(trim(numbers[0])).value_or(NAN),
                                                parse_number(trim(numbers[1])).value_or(NAN))
                                         : Vec2(NAN, NAN);
  if (!pixel.allFinite())
    throw InputError(
        fmt::format("{0} expects a name, a column and a row, as in {0} {1}, not '{2}'", flag, example, text));
  return {std::string(trim(sides[0])), pixel};
}

}  // namespace rayfit::app
