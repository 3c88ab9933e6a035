#pragma once

#include <initializer_list>
#include <memory>

#include "core/io/output.h"

namespace rayfit {

/// A ZIP archive that appears whole, at `commit`, or not at all.
class ZipWriter {
 public:
  explicit ZipWriter(const Path& file);

  /// A member whose content is the parts, one after another.
  void add(const std::string& name, std::initializer_list<std::string_view> parts);
  void commit();

 private:
  void check(int status) const;

  Path path_;
  AtomicFile file_;
  std::unique_ptr<void, void (*)(void*)> archive_;
};

}  // namespace rayfit
