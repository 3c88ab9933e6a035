#pragma once

#include "core/io/files.h"

// Checks that ITK leaves out: it fills a cut MetaImage with zeros, and spends memory on any size that a header claims.
namespace rayfit {

struct TextHeader {
  bool has_spacing = false;
  Path data_file;  ///< the header's own file if the data follows it
};

/// Reads the header of a MetaImage or NRRD file.
TextHeader read_text_header(const Path& file);

/// Refuses a MetaImage, NRRD or JPEG file that cannot hold this many bytes of pixels.
void check_payload(const Path& file, std::size_t expected_bytes);

}  // namespace rayfit
