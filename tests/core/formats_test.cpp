#include "core/io/formats/autoscoper.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/formats/landmark_file.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/results/html.h"
#include "core/io/table.h"
#include "core/io/text.h"
#include "core/studies/jobs.h"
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
        parse_pose_table(pose_table_header() + format_pose_row({7, "a,\"b\"", Verdict::doubtful, pose}))[0];
    EXPECT_EQ(row.frame, 7);
    EXPECT_EQ(row.object, "a,\"b\"");
    EXPECT_TRUE(is_near(row.world_from_volume.value(), pose, 1e-6, 1e-5));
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
  EXPECT_EQ(parse_table("a,b\n" + csv_text("=1+1") + ",x")[1].cell(0), "'=1+1");
  EXPECT_THAT(escape_markup("<b a=\"x\">&"), testing::Not(testing::ContainsRegex("[<>\"]")));
}

TEST(Text, FramesSortByTheirNumbers) {
  EXPECT_TRUE(natural_less("frame2.png", "frame10.png"));
  EXPECT_FALSE(natural_less("frame10.png", "frame0002.png"));
}

TEST(Json, RepeatedKeysAndDeepNestingAreRefused) {
  EXPECT_THROW(parse_json(R"({"a": 1, "a": 2})"), InputError);
  EXPECT_THROW(parse_json(std::string(100'000, '[')), InputError);
}

TEST(Shards, CoverEveryJobOnce) {
  const std::vector<Job> jobs(10);
  const Job* next = jobs.data();
  for (const char* text : {"1/3", "2/3", "3/3"}) {
    EXPECT_EQ(Shard::parse(text).of(jobs).data(), next);
    next += Shard::parse(text).of(jobs).size();
  }
  EXPECT_EQ(next, jobs.data() + jobs.size());
  EXPECT_THROW(Shard::parse("0/3"), InputError);
}

}  // namespace
}  // namespace rayfit
