#include "core/backend/tensor_device.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class Physics : public OnDevice {
 protected:
  static constexpr int kSide = 128;
  static constexpr Exposure kClean{.photons = 0, .scatter = 0, .blur_pixels = 0, .kvp = 90, .filter_mm = 3};

  /// Of even slabs.
  Image exposed(const Exposure& exposure, const std::array<float, kMatters>& mm, std::uint64_t seed = 1) {
    const auto tensors = open_tensor_device(device().name());
    Image image(kSide, kSide);
    TensorBuffer<Beam> beam;
    std::array<TensorBuffer<float>, kMatters + 2> rooms;
    Exposures one{
        beam.holding(*tensors, std::array{make_beam(exposure, kSide, kSide, seed)}, nullptr), {}, 1, kSide, kSide};
    for (int i = 0; i < kMatters; ++i)
      one.paths[i] = {rooms[i].holding(*tensors, Image(kSide, kSide, mm[i]).pixels, nullptr)};
    one.scratch = rooms[kMatters].room_for(*tensors, one.scratch_floats());
    one.images = rooms.back().room_for(*tensors, image.pixels.size());
    tensors->expose(one, nullptr);
    tensors->copy(image.pixels.data(), one.images, image.pixels.size() * sizeof(float), nullptr);
    return image;
  }

  double exponent(double kvp, const std::array<float, kMatters>& mm) {
    Exposure exposure = kClean;
    exposure.kvp = kvp;
    return -std::log(exposed(exposure, mm)(5, 5));
  }
};
RAYFIT_ON_BOTH_DEVICES(Physics);

TEST(Attenuation, BetweenTheTablesEnergiesItIsElams) {
  // Elam, Ravel and Sieber (2002) at 35 and 70 keV, for each mm.
  const std::map<Substance, std::array<double, 2>> published{{Substance::water, {0.03075, 0.01929}},
                                                             {Substance::cortical_bone, {0.174, 0.04935}},
                                                             {Substance::aluminium, {0.2077, 0.06211}},
                                                             {Substance::titanium, {1.458, 0.2434}},
                                                             {Substance::iron, {4.162, 0.6428}}};
  for (const auto& [substance, values] : published) {
    EXPECT_NEAR(linear_attenuation(substance, 35) / values[0], 1, 0.025);
    EXPECT_NEAR(linear_attenuation(substance, 70) / values[1], 1, 0.025);
  }
}

TEST_P(Physics, TheBeamHardensAsSpekPysDoes) {
  // SpekPy 2's tungsten anode at 12 degrees, behind 3 mm of aluminium, by energy. The columns are the kVp, and the
  // exponents of 50 and 200 mm of water, 20 mm of cortical bone, 5 mm of titanium and 2 mm of iron.
  const std::vector<std::array<double, 6>> expected{{50, 1.627, 5.875, 3.072, 5.116, 5.624},
                                                    {80, 1.255, 4.641, 1.759, 2.421, 2.572},
                                                    {120, 1.083, 4.090, 1.267, 1.525, 1.571}};
  for (const auto& [kvp, thin, thick, bone, titanium, iron] : expected) {
    EXPECT_NEAR(exponent(kvp, {50}) / thin, 1, 0.02);
    EXPECT_NEAR(exponent(kvp, {200}) / thick, 1, 0.02);
    // Cortical bone is at 1560 HU.
    EXPECT_NEAR(exponent(kvp, {20 * 2.56F, 20 * 1.46F}) / bone, 1, 0.04);
    EXPECT_NEAR(exponent(kvp, {0, 0, 5}) / titanium, 1, 0.05);
    EXPECT_NEAR(exponent(kvp, {0, 0, 0, 2}) / iron, 1, 0.05);
    EXPECT_LT(exponent(kvp, {200}), 0.97 * 4 * exponent(kvp, {50}));
  }
}

TEST_P(Physics, NoiseIsPoissonsAndFollowsTheSeed) {
  for (const double photons : {0.5, 12.0, 5000.0}) {
    Exposure exposure = kClean;
    exposure.photons = photons;
    const Image image = exposed(exposure, {});
    const Eigen::ArrayXd counts =
        photons * Eigen::ArrayXf::Map(image.pixels.data(), std::ssize(image.pixels)).cast<double>();
    EXPECT_NEAR(counts.mean(), photons, 4 * std::sqrt(photons) / kSide);
    EXPECT_NEAR((counts - photons).square().mean() / photons, 1, 0.06);
    EXPECT_GE(counts.minCoeff(), 0);
    EXPECT_EQ(exposed(exposure, {}).pixels, image.pixels);
    EXPECT_NE(exposed(exposure, {}, 2).pixels, image.pixels);
  }
}

TEST_P(Physics, ScatterHasItsRatioAndACollimatorLowersIt) {
  Exposure exposure = kClean;
  exposure.filter_mm = 6;
  const float primary = exposed(exposure, {150})(64, 64);
  exposure.scatter = 0.5;
  EXPECT_NEAR(exposed(exposure, {150})(64, 64) / primary, 1.5, 0.02);
  exposure.collimation = {0.4, 0.25, 0.4, 0};
  const Image narrow = exposed(exposure, {150});
  EXPECT_THAT(narrow(64, 64) / primary, testing::AllOf(testing::Gt(1.1), testing::Lt(1.35)));
  EXPECT_LT(narrow(64, 31), 0.3 * primary);
  EXPECT_GT(narrow(64, 32), primary);
  EXPECT_GT(narrow(64, 127), primary);
}

TEST_P(Physics, AnEdgeIsBlurredByTheStatedSigma) {
  Exposure exposure = kClean;
  exposure.collimation = {0.25};
  exposure.blur_pixels = 2;
  const Image image = exposed(exposure, {});
  for (int x = 26; x < 38; ++x) EXPECT_NEAR(image(x, 60), 0.5 * std::erfc((31.5 - x) / (2 * std::sqrt(2.0))), 0.005);
  exposure.kvp = 6000;
  expect_refusal([&] { exposed(exposure, {}); }, "kvp must be from 40 to 150");
}

}  // namespace
}  // namespace rayfit
