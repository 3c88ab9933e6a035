#pragma once

#include "core/io/output.h"

namespace rayfit {

/// Refuses a PDF, before any work, if WeasyPrint is not installed. Any other file passes.
void require_page_writer(const Path& file);

/// Writes one of rayfit's HTML pages, as a PDF if the file's name ends so.
void write_page(Outputs& outputs, const Path& file, std::string_view html);

}  // namespace rayfit
