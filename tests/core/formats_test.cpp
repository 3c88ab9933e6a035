#include "core/case/view_camera.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/formats/html.h"
#include "core/io/formats/landmark_file.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/table.h"
#include "core/io/text.h"
#include "core/workflow/batch/batch_cases.h"
#include "core/workflow/shard.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

TEST(PoseFormats, RoundTripAtAwkwardAngles) {
  for (const Vec3& angles : {Vec3(0, 0, 180), Vec3(30, 90, 0), Vec3(-170, -90, 134.8), Vec3(12, 34, 56)}) {
    const Rigid pose = motion_about(Vec3::Zero(), rotation_from_angles(angles), {-400.25, 3, 1000});
    EXPECT_TRUE(is_near(parse_tfm(format_tfm(pose)), pose, 1e-6, 1e-5));
    const TraPoses tra = parse_tra(format_tra_line({std::nullopt, pose}))[0];
    EXPECT_FALSE(tra[0]);
    EXPECT_TRUE(is_near(tra[1].value(), pose, 1e-6, 1e-5));
    const PoseRow row =
        parse_pose_table(pose_table_header() + format_pose_row({7, "a,\"b\"", {Verdict::doubtful, true, pose}}))[0];
    EXPECT_EQ(row.frame, 7);
    EXPECT_EQ(row.object, "a,\"b\"");
    EXPECT_TRUE(is_near(row.point.pose.value(), pose, 1e-6, 1e-5));
  }
}

TEST(PoseFormats, DamagedFilesAreRefused) {
  EXPECT_THROW(parse_tra("1,0,0,0,0,1,0"), InputError);
  EXPECT_THROW(parse_tfm(format_tfm(Rigid::Identity()).substr(0, 100)), InputError);
  EXPECT_THROW(parse_pose_table("frame,m00\n0,1\n"), InputError);
}

TEST(Landmarks, ReadAlikeInEveryDialect) {
  const char* fcsv =
      "# Markups fiducial file version = 4.10\n# CoordinateSystem = 0\n# columns = "
      "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\nn,-1.5,-2,3,0,0,0,1,1,1,0,A,,\n";
  for (
      const char* text :
      {"label,x,y,z\nA,1.5,2,3\n", "\xEF\xBB\xBFLabel;X;Y;Z\r\n\r\nA;1,5;2;3\r\n", "label\tx\ty\tz\n\"A\"\t1.5\t2\t3",
       fcsv,
       R"({"markups": [{"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": [{"label": "A", "position": [1.5, 2, 3]}]}]})"}) {
    EXPECT_EQ(parse_landmarks(decode_text(text)).points.at("A"), Vec3(1.5, 2, 3)) << text;
  }
}

TEST(Calibration, MayaCamIsCheckedAgainstTheImage) {
  const std::string text =
      "image size\n97,64\n\ncamera "
      "matrix\n1000,0,40\n0,900,30\n0,0,1\n\nrotation\n0,1,0\n-1,0,0\n0,0,1\n\ntranslation\n1\n2\n500\n";
  EXPECT_TRUE(parse_calibration(text, {})({97, 64}).camera.project({7, 4, 0}).isApprox(Vec2(50, 21)));
  expect_refusal([&] { parse_calibration(text, {})({64, 97}); }, "image size");
  expect_refusal([&] { parse_calibration(text.substr(0, 80), {})({97, 64}); }, "cut short");
}

TEST(Text, NamesStayTextInTablesAndPages) {
  EXPECT_EQ(csv_text("=1+1"), "\"'=1+1\"");
  for (const std::string name : {"=1+1", "-L5", " pad ", "'", "'-x", "#3", "a|b", "say \"no\"", "two\nlines"})
    EXPECT_EQ(parse_table("a,b\n" + csv_text(name) + ",x")[1].cell(0), name);
  EXPECT_EQ(printable("M\xC3\xBC \x1B[2J \xC2\x9B \xFC"), "M\xC3\xBC ?[2J ? ?");
  EXPECT_EQ(bytes_of_name(parse_json(Json(name_as_text("M\xFC \xC3\xBC")).dump()).get<std::string>()),
            "M\xFC \xC3\xBC");
  EXPECT_THAT(escape_markup("<b a=\"x\">&"), testing::Not(testing::ContainsRegex("[<>\"]")));
}

TEST(Text, EveryEncodingGivesTheSameText) {
  using namespace std::string_literals;
  const std::string prose = "the one that is in the middle of the other and then there is ";
  for (const std::string& bytes : {"M\xC3\xBCller,1"s, "\xEF\xBB\xBFM\xC3\xBCller,1"s, "M\xFCller,1"s,
                                   "\xFF\xFEM\0\xFC\0l\0l\0\x65\0r\0,\0\x31\0"s, "M\0\xFC\0l\0l\0\x65\0r\0,\0\x31\0"s,
                                   "\0M\0\xFC\0l\0l\0\x65\0r\0,\0\x31"s})
    EXPECT_EQ(decode_text(bytes), "M\xC3\xBCller,1");
  EXPECT_EQ(decode_text(prose + "\xC3\xBC"), prose + "\xC3\xBC");
}

TEST(Text, OnlyANearWordIsSuggested) {
  const std::vector<std::string> known{"rayfit_case", "objects", "views"};
  EXPECT_EQ(suggestion_for("Veiws", known), R"(did you mean "views"?)");
  EXPECT_EQ(suggestion_for("frame_rate", known), "the known ones are rayfit_case, objects, views.");
}

TEST(Text, ARowThatStartsLikeACommentIsMentioned) {
  Warnings warnings;
  EXPECT_EQ(parse_table("# by hand, in May\nname,case\n#12,a.json\n\"#13\",b.json\n", &warnings).size(), 2);
  EXPECT_THAT(texts_of(warnings), testing::ElementsAre(testing::HasSubstr("line 3 (#12)")));
}

TEST(Landmarks, ColumnsAndUnplacedPointsAreHonoured) {
  EXPECT_EQ(parse_landmarks("# columns = label,x,y,z,sel\np,1,2,3,1\n").points.at("p"), Vec3(-1, -2, 3));
  for (const char* text : {"# Markups fiducial file\n1,1,2,3,0,0,0,1,1,1,0,a,,,2,0\n2,0,0,0,0,0,0,1,1,1,0,b,,,0,0\n",
                           "label,r,a,s,defined\na,1,2,3,1\nb,0,0,0,0\n"}) {
    const LandmarkSet set = parse_landmarks(text);
    EXPECT_THAT(set.points, testing::ElementsAre(testing::Pair("a", Vec3(-1, -2, 3))));
    EXPECT_THAT(texts_of(set.warnings), testing::ElementsAre(testing::HasSubstr("'b'")));
  }
  expect_refusal([] { parse_landmarks("1.5,2,3\n"); }, "needs a label");
}

TEST(Calibration, ABadCellIsPointedAt) {
  expect_refusal([] { parse_calibration("1,0,0,0\n0,1,#REF!,0\n0,0,1,9\n", {})({9, 9}); }, "line 2: '#REF!'");
}

TEST(Calibration, PlastimatchAddsItsPrincipalPoint) {
  const Camera camera =
      parse_calibration("40 30\n0 0.25 0 0\n0 0 -0.25 0\n-0.001 0 0 0.8\n800\n1000\n1 0 0\n", {})({97, 64}).camera;
  EXPECT_TRUE(camera.source().isApprox(Vec3(800, 0, 0)));
  EXPECT_TRUE(camera.project({0, 32, 16}).isApprox(Vec2(50, 25)));
}

TEST(Calibration, RtkGivesEachFrameItsProjection) {
  const Calibrator rtk = parse_calibration(R"(<RTKThreeDCircularGeometry version="3">
      <SourceToIsocenterDistance>800</SourceToIsocenterDistance><SourceToDetectorDistance>1200</SourceToDetectorDistance>
      <Projection><GantryAngle>0</GantryAngle></Projection>
      <Projection><GantryAngle>90</GantryAngle><ProjectionOffsetX>6</ProjectionOffsetX></Projection>
    </RTKThreeDCircularGeometry>)",
                                           {});
  const Camera camera =
      rtk({.width = 101, .height = 61, .frame = 1, .frames = 2, .pixel_spacing_mm = Vec2(2, 3)}).camera;
  EXPECT_TRUE(camera.source().isApprox(Vec3(800, 0, 0)));
  EXPECT_TRUE(camera.project({0, 10, -20}).isApprox(Vec2(50 + (30 - 6) / 2.0, 30 + 15 / 3.0)));
  expect_refusal([&] { rtk({.width = 101, .height = 61, .pixel_spacing_mm = Vec2(2, 3)}); }, "it holds 2 projections");
}

TEST(Calibration, NanodrrLooksFromTheFrontWithTheHeadUp) {
  const NanodrrCamera nanodrr{1000, {2, 2}, {4, 0}, Vec3::Zero(), {0, 800, 0}, {1, 2, 3}};
  const Camera camera = ViewCamera({.camera = nanodrr}).calibration(nullptr, {101, 61}).camera;
  EXPECT_TRUE(camera.source().isApprox(Vec3(-1, -802, 3)));
  EXPECT_TRUE(camera.project({-1 + 8, -2, 3 + 16}).isApprox(Vec2(52 + 5, 30 - 10)));
}

TEST(Text, FramesSortByTheirNumbers) {
  EXPECT_TRUE(natural_less("frame2.png", "frame10.png"));
  EXPECT_FALSE(natural_less("frame10.png", "frame0002.png"));
}

TEST(Json, RepeatedKeysAndDeepNestingAreRefused) {
  EXPECT_THROW(parse_json(R"({"a": 1, "a": 2})"), InputError);
  EXPECT_THROW(parse_json(std::string(100'000, '[')), InputError);
}

TEST(Shards, CoverEveryCaseOnce) {
  const std::vector<BatchCase> cases(10);
  const BatchCase* next = cases.data();
  for (const char* text : {"1/3", "2/3", "3/3"}) {
    EXPECT_EQ(Shard::parse(text).of(cases).data(), next);
    next += Shard::parse(text).of(cases).size();
  }
  EXPECT_EQ(next, cases.data() + cases.size());
  EXPECT_THROW(Shard::parse("0/3"), InputError);
}

}  // namespace
}  // namespace rayfit
