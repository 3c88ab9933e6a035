#include "core/results/figure.h"

#include "core/image/marks.h"
#include "core/io/formats/html.h"
#include "core/io/pixels/writers.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// As DICOM has them: the main one first, and a second if the way is oblique.
std::string letters_of(const Vec3& way) {
  constexpr double kOblique = 0.45;
  Vec3 left = way.normalized();
  std::string letters;
  for (Eigen::Index axis = 0; letters.size() < 2 && left.cwiseAbs().maxCoeff(&axis) > kOblique; left[axis] = 0)
    letters += (left[axis] > 0 ? "LPH" : "RAF")[axis];
  return letters;
}

}  // namespace

void Figure::add_label_clear(Label label) {
  const Vec2 room(canvas.width / 6.0, canvas.width / 30.0);
  while (std::ranges::any_of(labels, [&](const Label& other) {
    return other.anchor == label.anchor && ((other.pixel - label.pixel).array().abs() < room.array()).all();
  }))
    label.pixel.y() += room.y() / 4;
  labels.push_back(std::move(label));
}

void Figure::add_scale_bar(double mm_per_pixel) {
  const double mm = round_step(mm_per_pixel * canvas.width / 4);
  const Vec2 start(canvas.width / 40.0, canvas.height - 1 - canvas.width / 40.0);
  const int thickness = 1 + canvas.width / 200;
  for (int row = -1; row <= thickness; ++row) {
    draw_line(canvas, start + Vec2(0, row), start + Vec2(mm / mm_per_pixel - 1, row),
              row < 0 || row == thickness ? Rgb{} : kWhite);
  }
  labels.push_back({start - Vec2(0, 2), fmt::format("{:g} mm", mm), kWhite, {0, 1}});
}

void Figure::add_orientation(const Vec3& rightwards, const Vec3& downwards) {
  const Vec2 size(canvas.width, canvas.height);
  for (const Vec2& way : {Vec2(1, 0), Vec2(-1, 0), Vec2(0, 1), Vec2(0, -1)}) {
    const Vec2 anchor = (way.array() + 1) / 2;
    labels.push_back({anchor.cwiseProduct(size) - size.x() / 80 * way,
                      letters_of(way.x() * rightwards + way.y() * downwards), kWhite, anchor});
  }
}

ColourImage Figure::flattened() const {
  ColourImage picture = canvas;
  for (const Label& label : labels) draw_text(picture, label.pixel, in_ascii(label.text), label.colour, label.anchor);
  return picture;
}

std::string Figure::html(std::string_view caption) const {
  std::string words;
  for (const auto& [pixel, text, colour, anchor] : labels) {
    const Vec2 share = pixel.cwiseQuotient(Vec2(canvas.width, canvas.height));
    if (!(share.minCoeff() >= 0 && share.maxCoeff() <= 1)) continue;
    // Words near an edge run inwards.
    const Vec2 inwards = (share.array() > 0.85).select(1, (share.array() < 0.15).select(0, anchor.array()));
    words += fmt::format(
        R"html(<span style="left:{:.1f}%;top:{:.1f}%;translate:{:.0f}% {:.0f}%;color:rgb({},{},{})">{}</span>)html",
        100 * share.x(), 100 * share.y(), -100 * inwards.x(), -100 * inwards.y(), colour.red, colour.green, colour.blue,
        escape_markup(text));
  }
  return html_image(encode_png(canvas), caption, words);
}

}  // namespace rayfit
