#pragma once

#include <initializer_list>
#include <memory>

#include "core/io/output.h"

namespace rayfit {

/// A ZIP archive, as one of the outputs.
class ZipWriter {
 public:
  ZipWriter(Outputs& outputs, const Path& file);

  /// A member whose content is the parts, one after another.
  void add(const std::string& name, std::initializer_list<std::string_view> parts);
  void finish();

 private:
  void check(int status) const;

  Path path_;
  OutputFile file_;
  std::unique_ptr<void, void (*)(void*)> archive_;
};

}  // namespace rayfit
