#pragma once

#include <optional>

#include "core/backend/target.h"
#include "core/base/image.h"
#include "core/base/names.h"

namespace rayfit {

/// In a transmission image bone is dark; in an attenuation image it is bright.
enum class Polarity { transmission, attenuation };

template <>
struct Names<Polarity> {
  static constexpr std::array values{"transmission", "attenuation"};
};

inline Polarity opposite(Polarity polarity) {
  return polarity == Polarity::transmission ? Polarity::attenuation : Polarity::transmission;
}

/// How an X-ray's values relate to attenuation.
struct Intensity {
  Polarity polarity = Polarity::transmission;
  bool log = true;  ///< the values are linear in the photon count, so the logarithm is still to be taken

  bool operator==(const Intensity&) const = default;
};

/// Whether it shows nothing but noise, as a frame does before the beam is on.
bool is_blank(const Image& image);

/// Fills in from the pixels whatever is not given. The polarity is a guess: a registration checks it by the fit.
Intensity resolve_intensity(const Image& image, std::optional<Polarity> polarity, std::optional<bool> log);

/// For a guess the logarithm is a gentler one, which leaves the bone visible even if the polarity is wrong.
AttenuationLaw attenuation_law(const Intensity& intensity, bool is_guess);

/// Values that grow with attenuation, in proportion if `intensity` is right.
Image to_attenuation(Image image, const Intensity& intensity);

}  // namespace rayfit
