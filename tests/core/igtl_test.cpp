#include "core/io/igtl/reader.h"
#include "tests/core/support.h"

namespace rayfit::igtl {
namespace {

/// What a reader makes of bytes that come `step` at a time, and the most room that it offered.
std::pair<std::vector<Reader::Event>, std::size_t> read_all(std::string_view bytes, std::size_t step,
                                                            const Expected& expected = {{{"ap", {3, 2}}}}) {
  Reader reader(expected);
  std::vector<Reader::Event> events;
  std::size_t most = 0;
  while (!bytes.empty()) {
    const std::span<char> room = reader.room();
    most = std::max(most, room.size());
    const std::size_t count = bytes.copy(room.data(), std::min(step, room.size()));
    bytes.remove_prefix(count);
    if (Reader::Event event = reader.took(count); event.index() > 0) events.push_back(std::move(event));
  }
  return {events, most};
}

TEST(Igtl, TheChecksumIsEcma182) { EXPECT_EQ(checksum_of("123456789"), 0x6C40DF5F0B497347); }

TEST(Igtl, AnImageComesOutHoweverItsBytesAreCutAndAChangedOneDoesNot) {
  ColourImage image(3, 2, {10, 10, 10});
  image(2, 0) = {90, 90, 90};
  std::string bytes = string_message("ap", 0, "no image") + image_message("ap", stamp_of(12.5), image);
  for (const std::size_t step : {1, 7, 1000}) {
    const auto events = read_all(bytes, step).first;
    ASSERT_EQ(events.size(), 2);
    EXPECT_THAT(std::get<Refused>(events[0]).why.text(), testing::HasSubstr("STRING message 'ap'"));
    EXPECT_EQ(seconds_of(std::get<ImageMessage>(events[1]).stamp), 12.5);
    EXPECT_THAT(std::get<ImageMessage>(events[1]).image.pixels,
                testing::Pointwise(testing::FloatNear(0.01F), {10, 10, 90, 10, 10, 10}));
  }
  ++bytes.back();
  EXPECT_EQ(std::get<Refused>(read_all(bytes, 9).first[1]).why.code, Code::wrong_checksum);
}

TEST(Igtl, AHeaderGetsNoMemoryOnItsWord) {
  std::string bytes = image_message("ap", 0, ColourImage(3, 2));
  bytes[46] = 0x08;  // 128 MiB more
  EXPECT_LE(read_all(bytes, 1000, {{{"ap", {4096, 4096}}}}).second, 1 << 16);
  EXPECT_FALSE(std::get<Refused>(read_all(bytes, 1000).first.at(0)).ends_connection);
  bytes[45] = 1;
  EXPECT_TRUE(std::get<Refused>(read_all(bytes, 1000).first.at(0)).ends_connection);
}

TEST(Igtl, ALongNameIsNotCutWithinACharacter) {
  const std::string name = std::string(62, 'a') + "ö";
  const std::string bytes = point_message("points", 0, std::array{Point{name, "", Vec3::Zero()}});
  EXPECT_EQ(bytes.size(), kHeaderBytes + 136);
  EXPECT_EQ(bytes.substr(kHeaderBytes + 61, 3), std::string("a\0\0", 3));
}

}  // namespace
}  // namespace rayfit::igtl
