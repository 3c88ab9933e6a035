#include "core/io/json.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/io/limits.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

// NOLINTNEXTLINE(misc-no-recursion): the depth of a document is limited
void format_into(std::string& text, const Json& json, std::size_t indent) {
  if (json.is_primitive() || json.empty()) {
    text += compact(json);
    return;
  }
  const bool one_line = json.is_array() && std::ranges::all_of(json, [](const Json& item) { return item.is_number(); });
  text += json.is_array() ? '[' : '{';
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (item != json.begin()) text += one_line ? ", " : ",";
    if (!one_line) text.append("\n").append(indent + 2, ' ');
    if (json.is_object()) text += compact(item.key()) + ": ";
    format_into(text, *item, indent + 2);
  }
  if (!one_line) text.append("\n").append(indent, ' ');
  text += json.is_array() ? ']' : '}';
}

std::string shown(const Json& json) {
  constexpr std::size_t kLongest = 40;
  const std::string text = json.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

/// A pass that builds nothing. The library's parser takes quadratic time when it is given a callback to do this.
class StructureCheck final : public Json::json_sax_t {
 public:
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& key) override {
    constexpr std::size_t kMostKeys = 10000;  // they are looked up one by one
    if (!keys_.back().insert(key).second)
      throw InputError(fmt::format("the key {} stands twice in one JSON object", shown(key)));
    if (keys_.back().size() > kMostKeys)
      throw InputError(fmt::format("a JSON object has more than {} keys", kMostKeys));
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view message = error.what();
    throw InputError(fmt::format("not valid JSON: {}", message.substr(message.find(']') + 2, 200)));
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(Json::binary_t& /*value*/) override { return true; }

 private:
  bool enter() {
    if (std::ssize(keys_) > limits::kJsonDepth)
      throw InputError(fmt::format("the JSON is nested more than {} deep", limits::kJsonDepth));
    keys_.emplace_back();
    return true;
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

}  // namespace

Json parse_json(std::string_view text) {
  StructureCheck check;
  Json::sax_parse(text, &check, Json::input_format_t::json, true, true);
  return Json::parse(text, nullptr, true, true);
}

Json read_json(const Path& file) {
  return naming(file, [&] { return parse_json(read_text(file)); });
}

std::string format_json(const Json& json) {
  std::string text;
  format_into(text, json, 0);
  return text + '\n';
}

void JsonValue::refuse(const Diagnostic& fault) const { throw Refusal(fault.at(place_)); }

void JsonValue::allow_keys(const std::vector<std::string>& known) const {
  if (!json_->is_object()) refuse("expected a JSON object, not " + shown(*json_));
  for (const auto& [key, value] : json_->items()) {
    if (std::ranges::count(known, key) == 0) {
      refuse({Code::unknown_key, fmt::format("unknown key {}; {}", shown(key), suggestion_for(key, known))});
    }
  }
}

std::optional<JsonValue> JsonValue::find(const std::string& key) const {
  if (!json_->is_object()) refuse("expected a JSON object, not " + shown(*json_));
  const auto found = json_->find(key);
  if (found == json_->end() || found->is_null()) return std::nullopt;
  return JsonValue(*found, place_.empty() ? key : place_ + "." + key);
}

JsonValue JsonValue::operator[](const std::string& key) const {
  const std::optional<JsonValue> found = find(key);
  if (!found) refuse(fmt::format("the key \"{}\" is missing", key));
  return *found;
}

std::vector<JsonValue> JsonValue::items() const {
  if (!json_->is_array()) refuse("expected a list, not " + shown(*json_));
  std::vector<JsonValue> items;
  for (const Json& item : *json_) items.emplace_back(item, fmt::format("{}[{}]", place_, items.size()));
  return items;
}

std::vector<JsonValue> JsonValue::items_if_any(const std::string& key) const {
  const std::optional<JsonValue> list = find(key);
  return list ? list->items() : std::vector<JsonValue>{};
}

std::string JsonValue::text() const {
  if (!json_->is_string()) refuse("expected a text in quotes, not " + shown(*json_));
  return json_->get<std::string>();
}

bool JsonValue::flag() const {
  if (!json_->is_boolean()) refuse("expected true or false, not " + shown(*json_));
  return json_->get<bool>();
}

double JsonValue::number() const {
  if (!json_->is_number()) refuse("expected a number, not " + shown(*json_));
  return json_->get<double>();
}

int JsonValue::whole(int least, int most) const {
  const double value = number();
  if (value != std::floor(value) || value < least || value > most) {
    refuse(fmt::format("expected a whole number from {} to {}, not {}", least, most, shown(*json_)));
  }
  return static_cast<int>(value);
}

Eigen::VectorXd JsonValue::numbers(int count) const {
  if (!json_->is_array() || std::ssize(*json_) != count) {
    refuse(fmt::format("expected a list of {} numbers, not {}", count, shown(*json_)));
  }
  Eigen::VectorXd vector(count);
  std::ranges::transform(items(), vector.data(), &JsonValue::number);
  return vector;
}

Eigen::MatrixXd JsonValue::matrix(int rows, int columns) const {
  if (!json_->is_array() || std::ssize(*json_) != rows) {
    refuse(fmt::format("expected a {0}x{1} matrix: a list of {0} rows of {1} numbers", rows, columns));
  }
  Eigen::MatrixXd matrix(rows, columns);
  int row = 0;
  for (const JsonValue& item : items()) matrix.row(row++) = item.numbers(columns);
  return matrix;
}

Rigid JsonValue::rigid() const {
  const Mat4 rows = matrix(4, 4);
  return at_place(place_, [&] { return checked_rigid(rows); });
}

std::size_t JsonValue::one_of(const std::vector<std::string>& words) const {
  const auto found = std::ranges::find(words, lower_case(text()), lower_case);
  if (found == words.end()) refuse(fmt::format("expected one of {}, not {}", fmt::join(words, ", "), shown(*json_)));
  return found - words.begin();
}

void check_version(const JsonValue& root, const char* key, int newest) {
  if (const int version = root[key].whole(1, 1'000'000); version > newest)
    root[key].refuse({Code::later_version,
                      fmt::format("version {} needs a newer rayfit; this one reads up to {}", version, newest)});
}

}  // namespace rayfit
