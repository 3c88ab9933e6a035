#include "core/simulation/spectrum.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/image/volume.h"

namespace rayfit {
namespace {

constexpr std::array kTableKev{10.0, 15.0, 20.0, 30.0, 40.0, 50.0, 60.0, 80.0, 100.0, 150.0};

struct Coefficients {
  double density;                                         ///< in g/cm³
  std::array<double, kTableKev.size()> mass_attenuation;  ///< in cm²/g
};

/// From Hubbell and Seltzer's tables (NISTIR 5632), in the order of `Substance`. None has an edge in this range.
constexpr std::array<Coefficients, 5> kCoefficients{
    {{1.0, {5.329, 1.673, 0.8096, 0.3756, 0.2683, 0.2269, 0.2059, 0.1837, 0.1707, 0.1505}},
     {1.92, {28.51, 9.032, 4.001, 1.331, 0.6655, 0.4242, 0.3148, 0.2229, 0.1855, 0.1480}},
     {2.699, {26.23, 7.955, 3.441, 1.128, 0.5685, 0.3681, 0.2778, 0.2018, 0.1704, 0.1378}},
     {4.54, {110.7, 35.87, 15.85, 4.972, 2.214, 1.213, 0.7661, 0.4052, 0.2721, 0.1649}},
     {7.874, {170.6, 57.08, 25.68, 8.176, 3.629, 1.958, 1.205, 0.5952, 0.3717, 0.1964}}}};

/// One keV of a spectrum.
struct Line {
  double kev;
  double aluminium;
  std::array<double, kMatters> per_mm;
};

/// A voxel above soft tissue is a mixture of that and cortical bone, in the shares that give its CT number.
std::vector<Line> make_lines() {
  constexpr double kScannerKev = 70;
  const double cortex =
      linear_attenuation(Substance::cortical_bone, kScannerKev) / linear_attenuation(Substance::water, kScannerKev);
  const double soft = tissue_rule(Units::hu, Tissue::bone).knee;
  std::vector<Line> lines;
  for (int whole = static_cast<int>(kTableKev.front()); whole < kTableKev.back(); ++whole) {
    const auto of = [&](Substance substance) { return linear_attenuation(substance, whole + 0.5); };
    const double water = of(Substance::water);
    lines.push_back({whole + 0.5,
                     of(Substance::aluminium),
                     {water, (of(Substance::cortical_bone) - cortex * water) / (cortex - soft), of(Substance::titanium),
                      of(Substance::iron)}});
  }
  return lines;
}

void require_within(const char* name, double value, double least, double most) {
  if (!(value >= least && value <= most))
    throw InputError(fmt::format("{} must be from {} to {}, and is {}", name, least, most, value));
}

/// By Kramers' law the energy in each keV falls in a straight line towards the peak. A detector sums that energy.
void fill_spectrum(Beam& beam, double kvp, double filter_mm) {
  constexpr double kAnodeAsAluminiumMm = 1.3;
  static const std::vector<Line> lines = make_lines();
  require_within("kvp", kvp, kLeastKvp, kMostKvp);
  require_within("filter_mm", filter_mm, 0, 50);
  float total = 0;
  for (const Line& line : lines) {
    if (line.kev >= kvp) break;
    const auto energy =
        static_cast<float>((kvp - line.kev) * std::exp(-line.aluminium * (filter_mm + kAnodeAsAluminiumMm)));
    const auto bin = static_cast<int>(kEnergyBins * (line.kev - kTableKev[0]) / (kvp - kTableKev[0]));
    total += energy;
    beam.shares.at(bin) += energy;
    for (int matter = 0; matter < kMatters; ++matter)
      beam.per_mm.at(bin)[matter] += energy * static_cast<float>(line.per_mm[matter]);
  }
  for (int bin = 0; bin < kEnergyBins; ++bin) {
    for (float& per_mm : beam.per_mm[bin]) per_mm = beam.shares[bin] > 0 ? per_mm / beam.shares[bin] : 0;
    beam.shares[bin] /= total;
  }
}

}  // namespace

double linear_attenuation(Substance substance, double kev) {
  const Coefficients& table = kCoefficients.at(static_cast<std::size_t>(substance));
  const auto above = std::upper_bound(kTableKev.begin() + 1, kTableKev.end() - 1, kev) - kTableKev.begin();
  const double along = std::log(kev / kTableKev[above - 1]) / std::log(kTableKev[above] / kTableKev[above - 1]);
  const double below = table.mass_attenuation[above - 1];
  return table.density / 10 * below * std::pow(table.mass_attenuation[above] / below, along);
}

Beam make_beam(const Exposure& exposure, int width, int height, std::uint64_t seed) {
  require_within("photons", exposure.photons, 0, 1e12);
  require_within("scatter", exposure.scatter, 0, 20);
  require_within("blur_pixels", exposure.blur_pixels, 0, 20);
  for (const double share : exposure.collimation) require_within("collimation", share, 0, 0.45);
  const auto covered = [&](int side) {
    return static_cast<int>(std::lround(exposure.collimation.at(side) * (side % 2 == 0 ? width : height)));
  };
  Beam beam{.photons = static_cast<float>(exposure.photons),
            .scatter = static_cast<float>(exposure.scatter),
            .blur_pixels = static_cast<float>(exposure.blur_pixels),
            .open = {covered(0), covered(1), width - covered(0) - covered(2), height - covered(1) - covered(3)},
            .seed = seed};
  if (exposure.kvp) {
    fill_spectrum(beam, *exposure.kvp, exposure.filter_mm);
  } else {
    // About 50 and 90 keV. It passes metal as a hard beam does, and shows bone as a soft one does.
    beam.shares = {0.5F, 0.5F};
    beam.per_mm = {{{0.023F, 0.025F, 0.513F, 1.54F}, {0.017F, 0.004F, 0.162F, 0.36F}}};
  }
  return beam;
}

}  // namespace rayfit
