#include "core/registration/polarity.h"

#include <fmt/format.h>

namespace rayfit {

bool correct_polarities(Pyramid& pyramid, const Evidence& evidence) {
  bool turned = false;
  for (int i = 0; i < std::ssize(evidence.views); ++i) {
    View view = pyramid.views()[i];
    if (!view.polarity_is_guess || evidence.views[i].match >= 0) continue;
    view.intensity = resolve_intensity(*view.image, opposite(view.intensity.polarity),
                                       view.log_is_guess ? std::nullopt : std::optional(view.intensity.log));
    pyramid.set_view(i, std::move(view));
    turned = true;
  }
  return turned;
}

std::string polarity_note(const std::string& view, const Intensity& fitted) {
  return fmt::format("View '{}' fits as \"{}\", and not as its header or its look had suggested.", view,
                     name_of(fitted.polarity));
}

}  // namespace rayfit
