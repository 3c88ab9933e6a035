#include "core/base/diagnostic.h"

#include "core/base/error.h"

namespace rayfit {

Diagnostic Diagnostic::in(std::filesystem::path path) const {
  Diagnostic named = *this;
  named.file = std::move(path);
  return named;
}

Diagnostic Diagnostic::at(std::string outer) const {
  Diagnostic placed = place.empty() ? *this : led_by(place + ": ");
  placed.place = std::move(outer);
  return placed;
}

Diagnostic Diagnostic::led_by(const std::string& words) const {
  Diagnostic longer = *this;
  longer.cause = words + cause;
  return longer;
}

std::string Diagnostic::text() const {
  return (file.empty() ? "" : file.string() + ": ") + (place.empty() ? "" : place + ": ") + cause;
}

std::vector<std::string> texts_of(const Warnings& warnings) {
  std::vector<std::string> texts;
  for (const Diagnostic& warning : warnings) texts.push_back(warning.text());
  return texts;
}

Refusal::Refusal(Diagnostic diagnostic)
    : InputError(diagnostic.text(), Names<Code>::values.at(static_cast<std::size_t>(diagnostic.code))),
      diagnostic_(std::make_shared<const Diagnostic>(std::move(diagnostic))) {}

Diagnostic diagnostic_of(const std::exception& error) {
  const auto* refusal = dynamic_cast<const Refusal*>(&error);
  return refusal != nullptr ? refusal->diagnostic() : Diagnostic(error.what());
}

}  // namespace rayfit
