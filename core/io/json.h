#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/base/names.h"
#include "core/geometry/rigid.h"
#include "core/io/files.h"

namespace rayfit {

using Json = nlohmann::ordered_json;

/// Files store a warning's text, without any front's remedy.
inline void to_json(Json& json, const Diagnostic& warning) { json = warning.text(); }

/// Throws InputError for bad syntax, a key that stands twice, or deep nesting.
Json parse_json(std::string_view text);
Json read_json(const Path& file);
/// Indented, with each list of numbers on one line.
std::string format_json(const Json& json);

template <class Derived>
Json json_rows(const Eigen::MatrixBase<Derived>& matrix) {
  Json rows = Json::array();
  for (int i = 0; i < matrix.rows(); ++i) {
    Json& row = rows.emplace_back(Json::array());
    for (int j = 0; j < matrix.cols(); ++j) row.push_back(matrix(i, j) + 0.0);  // adding 0 turns -0 into 0
  }
  return rows;
}

template <class Derived>
Json json_list(const Eigen::MatrixBase<Derived>& vector) {
  return json_rows(vector.transpose())[0];
}

/// A value and its place in a document. Every accessor throws an InputError that names that place.
class JsonValue {
 public:
  explicit JsonValue(const Json& json, std::string place = "") : json_(&json), place_(std::move(place)) {}

  [[nodiscard]] const Json& json() const { return *json_; }
  [[nodiscard]] const std::string& place() const { return place_; }
  [[noreturn]] void refuse(const Diagnostic& fault) const;

  /// Refuses any other key, and suggests the nearest of these.
  void allow_keys(const std::vector<std::string>& known) const;
  /// None if the key is absent or null.
  [[nodiscard]] std::optional<JsonValue> find(const std::string& key) const;
  [[nodiscard]] JsonValue operator[](const std::string& key) const;
  [[nodiscard]] std::vector<JsonValue> items() const;
  /// Of the list under a key; none if it is absent.
  [[nodiscard]] std::vector<JsonValue> items_if_any(const std::string& key) const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] int whole(int least, int most) const;
  [[nodiscard]] Eigen::VectorXd numbers(int count) const;
  [[nodiscard]] Eigen::MatrixXd matrix(int rows, int columns) const;
  [[nodiscard]] Rigid rigid() const;
  [[nodiscard]] std::size_t one_of(const std::vector<std::string>& words) const;

  template <class Enum>
  [[nodiscard]] Enum choice() const {
    return static_cast<Enum>(one_of(names_of<Enum>()));
  }
  template <class Enum>
  [[nodiscard]] std::optional<Enum> choice_or_auto() const {
    std::vector<std::string> words = names_of<Enum>();
    words.emplace_back("auto");
    return from_name<Enum>(words[one_of(words)]);
  }

 private:
  const Json* json_;
  std::string place_;
};

/// Refuses a document whose version, which is under `key`, is later than `newest`.
void check_version(const JsonValue& root, const char* key, int newest);

}  // namespace rayfit
