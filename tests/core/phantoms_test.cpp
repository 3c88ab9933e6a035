#include <complex>

#include "core/base/filters.h"
#include "core/calibration/cube.h"
#include "core/image/undistortion.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/formats/distortion_file.h"
#include "core/io/formats/framespec.h"
#include "tests/core/phantom_pictures.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// Root mean square over the lit field, but for the shift, turn and scale that a plate leaves free.
double error_of(const Distortion& found, int side) {
  std::vector<std::complex<double>> ideal;
  std::vector<std::complex<double>> corrected;
  for (int i = 0; i < 41 * 41; ++i) {
    const Vec2 place = Vec2(i % 41, i / 41) / 20 - Vec2(1, 1);
    if (place.norm() > 0.92 || std::abs(place.x() + 0.15 * place.y()) > 0.75) continue;
    const Vec2 pixel = (place + Vec2(1, 1)) * side / 2;
    ideal.emplace_back(through_intensifier(pixel, side).x(), through_intensifier(pixel, side).y());
    corrected.emplace_back(found.corrected(pixel).x(), found.corrected(pixel).y());
  }
  Eigen::VectorXcd from = Eigen::VectorXcd::Map(ideal.data(), std::ssize(ideal));
  Eigen::VectorXcd to = Eigen::VectorXcd::Map(corrected.data(), std::ssize(ideal));
  from.array() -= from.mean();
  to.array() -= to.mean();
  return (to - from.dot(to) / from.squaredNorm() * from).norm() / std::sqrt(ideal.size());
}

TEST(Plate, ThousandsOfHolesInACutAndFadingFieldGiveTheDistortion) {
  const PlateFit fit = fit_plate(plate_picture({.side = 1024}));
  std::cout << fit.residuals.size() << " holes, " << fit.uncorrected_pixels << " pixels off before and "
            << error_of(fit.distortion, 1024) << " after\n";
  EXPECT_GT(fit.residuals.size(), 2800);
  EXPECT_LT(error_of(fit.distortion, 1024), 0.1);
  EXPECT_GT(error_of({1024, 1024}, 1024), 2);
}

TEST(Plate, DarkBeadsOnASquareLatticeServeToo) {
  EXPECT_LT(
      error_of(fit_plate(plate_picture({.pitch = 27, .is_hexagonal = false, .has_holes = false})).distortion, 512),
      0.3);
}

TEST(Plate, ItsCorrectedPictureShowsNoDistortion) {
  const Image stored = plate_picture({});
  const PlateFit fit = fit_plate(stored);
  const Distortion read_back = parse_distortion(format_json(distortion_json(fit.distortion)));
  EXPECT_GT(fit.uncorrected_pixels, 1);
  EXPECT_LT(fit_plate(Undistortion(read_back).apply(stored)).uncorrected_pixels, 0.3);
}

TEST(Plate, NoiseABlankAndABoneAreRefused) {
  const std::unique_ptr<Device> cpu = open_device("cpu").device;
  const Image blank(300, 300, 900);
  for (const Image& image :
       {blank, with_blur_and_noise(blank), Image(2, 2), *KnownScene(*cpu, PhantomKind::spine).scene.views[0].image})
    expect_refusal([&] { fit_plate(image); }, "no plate");
}

TEST(Cube, FourRoughClicksGiveTheCameraOfEitherHand) {
  for (const auto& [angles, is_mirrored] :
       {std::pair{Vec3(12, 20, 5), false}, {Vec3(-30, 140, 70), true}, {Vec3(8, -11, 200), false}}) {
    const CubeShot shot(angles, is_mirrored);
    const Camera found = fit_cube(shot.image, shot.beads, shot.clicks).camera;
    std::cout << "off by " << shot.error_of(found) << " pixels at most\n";
    EXPECT_LT(shot.error_of(found), 0.3);
    EXPECT_LT(shot.error_of(parse_calibration(format_mayacam(found), {})({800, 800}).camera), 0.3);
    EXPECT_LT((found.source() - shot.camera.source()).norm(), 5);
  }
}

TEST(Cube, MisnamedBeadsAndPicturesWithoutOneAreRefused) {
  CubeShot shot({12, 20, 5});
  for (const Image& image :
       {with_blur_and_noise(Image(800, 800, 2000)), plate_picture({.side = 800, .pitch = 22, .has_holes = false})})
    expect_refusal([&] { fit_cube(image, shot.beads, shot.clicks); }, "no cube");
  std::swap(shot.clicks[21], shot.clicks[43]);
  expect_refusal([&] { fit_cube(shot.image, shot.beads, shot.clicks); }, "no cube");
}

TEST(Framespec, ScalesNamesAndReferencesAreRead) {
  Framespec cube = parse_framespec("s2,s3,s4,name\n0,0,0,a\n1,1,1.5,Tip\n0,0,2,\n");
  add_references("3 circle\n", cube);
  EXPECT_EQ(cube.beads.at(1), Vec3(2, 3, 6));
  EXPECT_EQ(cube.find("tip"), 1);
  EXPECT_EQ(cube.find("circle"), cube.find("3"));
  EXPECT_EQ(parse_framespec("x y z\n1,2,3\n").beads.at(0), Vec3(1, 2, 3));
  expect_refusal([&] { static_cast<void>(cube.find("4")); }, "no bead");
  expect_refusal([] { parse_framespec("1,2,3\n4,5,6\n"); }, "header");
  EXPECT_EQ(parse_framespec("x y z\n#Cube A, 2024!\n1,2,3\n").beads.size(), 1);
  for (const char* error : {"#DIV/0!", "#N/A", "#NAME?"})
    expect_refusal([=] { parse_framespec(fmt::format("x y z\n1,2,3\n{},5,6\n7,8,9\n", error)); }, "bead 2");
  expect_refusal([] { parse_framespec("x,y,z\n1,2\n"); }, "bead 1");
}

TEST(Dlt, EachOriginAndColumnGivesItsPixel) {
  // The second camera shows (1, 2, 100) at (30, 25) of its own counting.
  const std::string text = "1,20\n0,0\n0,0\n0,40\n0,0\n1,10\n0,0\n0,30\n0,0\n0,0\n1,0.01\n";
  const auto pixel = [&](std::optional<DltOrigin> origin) {
    return parse_calibration(text, 1, origin)({97, 64}).camera.project({1, 2, 100});
  };
  EXPECT_TRUE(pixel(std::nullopt).isApprox(Vec2(29, 39)));
  EXPECT_TRUE(pixel(DltOrigin::bottom_left).isApprox(Vec2(30, 38)));
  EXPECT_TRUE(pixel(DltOrigin::top_left).isApprox(Vec2(30, 25)));
  EXPECT_TRUE(pixel(DltOrigin::top_left_from_1).isApprox(Vec2(29, 24)));
  EXPECT_TRUE(pixel(DltOrigin::bottom_left_from_1).isApprox(Vec2(29, 39)));
  expect_refusal([&] { parse_calibration(text, {})({97, 64}); }, "of 2 cameras");
  expect_refusal([] { parse_calibration("20,0,0,40,0,10,0,30,0,0,0.01", {})({97, 64}); }, "cut short");
}

TEST(LookupTable, TellsWhereEachCorrectedPixelIsStored) {
  std::string text;
  for (int i = 0; i < 2 * 8 * 9; ++i)
    text += fmt::format("{}{}",
                        i == 0   ? -1
                        : i < 72 ? i % 9 + 0.5
                                 : std::floor(i / 9.0) - 8 - 0.25,
                        i % 9 == 8 ? "\n\n" : ",");
  const Distortion table = parse_distortion(text);
  EXPECT_TRUE(table.stored({3, 4}).isApprox(Vec2(3.5, 3.75)));
  EXPECT_TRUE(table.corrected({3.5, 3.75}).isApprox(Vec2(3, 4), 1e-4));
  EXPECT_EQ(Undistortion(table).coverage(nullptr)(0, 0), 0);
  EXPECT_EQ(Undistortion(table).coverage(nullptr)(3, 4), 1);
  expect_refusal([&] { parse_distortion(text.substr(0, text.size() - 9)); }, "row 16");
}

}  // namespace

}  // namespace rayfit
